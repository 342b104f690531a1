"""Keeps the rows of the schedules page current, from the ledger and from the files themselves."""

from contextlib import suppress

from PySide6.QtCore import QObject, Qt, Signal

from ontick_app.gui.backend import Backend, Lane, Latest
from ontick_driver.usecases.screens.schedule_list import Row, ScheduleList, recent_lines
from ontick_driver.usecases.views import LineView
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.schedules.watch import Watcher

_FIRST_ROWS = 60


class _Reader:
    """The part that lives on the lane's thread."""

    def __init__(self, feed: "ScheduleFeed") -> None:
        self._feed = feed
        self._board: ScheduleList | None = None
        self._watcher: Watcher | None = None
        self._changed: list[set[str]] = []

    def board(self, space: Workspace) -> ScheduleList:
        if self._board is None:
            self._board, self._watcher = ScheduleList(space), Watcher(space.catalog, self._note)
            space.home.prepare()
            self._watcher.start()
        return self._board

    def rows(self, space: Workspace) -> list[Row]:
        changed: set[str] = set()
        while self._changed:  # The watcher's thread may be adding to it.
            changed |= self._changed.pop()
        return self.board(space).rows(changed)

    def stop(self, space: Workspace) -> None:
        if self._watcher:
            self._watcher.stop()

    def _note(self, schedule_ids: set[str]) -> None:
        self._changed.append(schedule_ids)
        with suppress(RuntimeError):  # The window has just closed.
            self._feed.files_touched.emit()


class ScheduleFeed(QObject):
    rows_changed = Signal()
    recent_changed = Signal()
    files_changed = Signal()
    files_touched = Signal()  # From the watcher's thread; `files_changed` repeats it on the UI's.

    def __init__(self, backend: Backend, parent: QObject) -> None:
        super().__init__(parent)
        self.lane, self._reader = Lane(backend.open_space), _Reader(self)
        self.rows: list[Row] = []
        self.is_complete = False
        self.recent: dict[str, list[LineView]] = {}
        self._rows, self._recent = Latest(backend, self, lane=self.lane), Latest(backend, self)
        self.files_touched.connect(self.files_changed, Qt.ConnectionType.QueuedConnection)
        reader = self._reader
        backend.read(self, lambda space: reader.board(space).first_rows(_FIRST_ROWS), self._show, lane=self.lane)

    def refresh(self) -> None:
        self._rows.ask(self._reader.rows, lambda rows: self._show(rows, complete=True))

    def fetch_recent(self, schedule_ids: list[str]) -> None:
        self._recent.ask(lambda space: recent_lines(space, schedule_ids), self._show_recent)

    def close(self) -> None:
        self.lane.put(self._reader.stop)
        self.lane.close()

    def _show(self, rows: list[Row], *, complete: bool = False) -> None:
        self.rows, self.is_complete = rows, complete
        self.rows_changed.emit()

    def _show_recent(self, recent: dict[str, list[LineView]]) -> None:
        self.recent = recent if len(self.recent) > 1000 else self.recent | recent
        self.recent_changed.emit()
