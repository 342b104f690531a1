"""What the pages have in common."""

from collections.abc import Callable
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QWidget

from ontick_app.gui.backend import Backend


class Shell(Protocol):
    """What a page or the tray can ask of the app around it."""

    backend: Backend

    def open_schedule(self, schedule_id: str) -> None: ...

    def open_run(self, run_id: str) -> None: ...

    def open_item(self, item_id: str | None = None) -> None: ...

    def open_file(self, path: str) -> None: ...

    def new_schedule(self, source: str | None = None) -> None: ...

    def edit_schedule(self, schedule_id: str, *, as_copy: bool = False) -> None: ...

    def run_now(self, schedule_id: str, *, slot: int | None = None) -> None: ...

    def tell(self, message: str, action_text: str = "", action: Callable[[], object] | None = None) -> None: ...


class Page(QWidget):
    """A page queries only while it is on screen."""

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell, self.backend = shell, shell.backend
        self.backend.changed.connect(self.refresh_if_shown)

    def refresh(self) -> None:
        raise NotImplementedError

    def refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def focus_search(self) -> None:
        """For pages that have one."""

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()


def split(first: QWidget, second: QWidget, sizes: tuple[int, int], *, across: bool = False) -> QSplitter:
    splitter = QSplitter(Qt.Orientation.Horizontal if across else Qt.Orientation.Vertical)
    splitter.setChildrenCollapsible(False)
    splitter.setHandleWidth(14)
    splitter.addWidget(first)
    splitter.addWidget(second)
    splitter.setSizes(sizes)
    return splitter
