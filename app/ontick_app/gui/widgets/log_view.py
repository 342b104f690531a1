"""A run's log, followed while it is written, with a search."""

import re
from codecs import getincrementaldecoder

from PySide6.QtCore import QTimer
from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QWidget

from ontick_app.gui.backend import Backend, Latest
from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label, button, code_view, line_edit
from ontick_app.gui.widgets.layout import column, row
from ontick_app.phrases import log_text
from ontick_driver.runner.logs import RunLog
from ontick_driver.usecases.runs.lookup import get_run, log_of
from ontick_driver.usecases.workspace import Workspace

_LONG_LINE = re.compile(r"[^\n]{2000}")  # Qt lays a line out in time that grows faster than its length.


class _Follower:
    def __init__(self, run_id: str, step_id: str | None = None) -> None:
        self._step_id = step_id
        self._run_id = run_id
        self._decoder = getincrementaldecoder("utf-8")("replace")
        self._log: RunLog | None = None

    def read(self, space: Workspace) -> tuple[str, bool]:
        """One more piece, and whether that was all."""
        run = get_run(space, self._run_id)
        self._log = self._log or log_of(space, run, self._step_id)
        piece = next(self._log.read(run.attempt), b"")
        text = _LONG_LINE.sub("\\g<0>\n", log_text(self._decoder.decode(piece)))
        return text, not piece and run.finished_at is not None


class LogView(QWidget):
    def __init__(self, backend: Backend, *, searchable: bool = True) -> None:
        super().__init__()
        self._reader = Latest(backend, self)
        self._follower = _Follower("")
        self.text = code_view("Log")
        self._search = line_edit("Search the log", "Search the log")
        self._search_result = Label(tone=Tone.MUTED, wrap=False)
        self._search.textEdited.connect(lambda: self._find(again=False))
        self._search.returnPressed.connect(self._find)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._read)
        finders = (
            button("Previous", lambda: self._find(back=True), name="Previous match"),
            button("Next", self._find, name="Next match"),
        )
        layout = column(self.text)
        if searchable:
            layout.insertLayout(0, row(self._search, self._search_result, *finders, grow=self._search))
        self.setLayout(layout)

    def follow(self, run_id: str | None, step_id: str | None = None) -> None:
        self._reader.forget()
        self._timer.stop()
        self.text.clear()
        self.text.setPlaceholderText("")
        if run_id:
            self._follower = _Follower(run_id, step_id)
            self._read()

    def _read(self) -> None:
        self._reader.ask(self._follower.read, self._append, lambda error: self.text.setPlaceholderText(str(error)))

    def _append(self, outcome: tuple[str, bool]) -> None:
        piece, ended = outcome
        bar = self.text.verticalScrollBar()
        at_end = bar.value() == bar.maximum()
        cursor = QTextCursor(self.text.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.insertText(piece)
        if at_end:
            bar.setValue(bar.maximum())
        self.text.setPlaceholderText("It printed nothing." if ended else "Nothing printed yet.")
        if not ended:
            self._timer.start(0 if piece else 250)

    def _find(self, *, back: bool = False, again: bool = True) -> None:
        wanted = self._search.text()
        flags = QTextDocument.FindFlag.FindBackward if back else QTextDocument.FindFlag(0)
        found = again and self.text.find(wanted, flags)
        if not found:
            self.text.moveCursor(QTextCursor.MoveOperation.End if back else QTextCursor.MoveOperation.Start)
            found = self.text.find(wanted, flags)
        self._search_result.say("" if found or not wanted else "No match")
