"""The app as its parts see it. The controller provides it."""

from collections.abc import Callable
from typing import Protocol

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

    def allow_refused_hosts(self, run_id: str) -> None: ...

    def run_now(self, schedule_id: str, *, slot: int | None = None) -> None: ...

    def tell(self, message: str, action_text: str = "", action: Callable[[], object] | None = None) -> None: ...
