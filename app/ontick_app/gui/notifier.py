"""Notifications: of a new inbox item, which includes a failure, and of a recovery."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QSystemTrayIcon

from ontick_app.gui import theme
from ontick_app.gui.shell import Shell
from ontick_app.phrases import item_title
from ontick_driver.usecases.pulse import Named, Pulse, recoveries
from ontick_registry.host.notifications import NotificationService
from ontick_registry.text import one_line

_SEPARATELY = 3
_REMEMBERED = 100


class Notifier(QObject):
    shown = Signal(str, str)
    _clicked = Signal(int)

    def __init__(self, shell: Shell, tray: QSystemTrayIcon) -> None:
        super().__init__(tray)
        self._shell, self._tray = shell, tray
        self._service = NotificationService(self._clicked.emit)
        self._known: set[str] | None = None
        self._actions: dict[int | None, Callable[[], object]] = {}  # None is the tray's own balloon.
        self._clicked.connect(self._act, Qt.ConnectionType.QueuedConnection)
        tray.messageClicked.connect(lambda: self._act(None))

    def present(self, pulse: Pulse) -> None:
        """What was open before the app started is in the icon, not announced again."""
        known, self._known = self._known, {notice.id for notice in pulse.notices}
        if known is None:
            return
        new = [notice for notice in pulse.notices if notice.id not in known]
        if len(new) > _SEPARATELY:
            self.notify(
                f"{pulse.inbox:,} items need your attention",
                ", ".join(it.label for it in new[:10]),
                self._shell.open_item,
            )
        else:
            for notice in new:
                self.notify(
                    item_title(notice.kind, notice.label), notice.summary, partial(self._shell.open_item, notice.id)
                )
        if closed := known - self._known:
            self._shell.backend.read(self, lambda space: recoveries(space, closed), self._announce_recoveries)

    def notify(self, title: str, body: str, on_click: Callable[[], object], *, icon: str = "attention") -> None:
        title, body, service = one_line(title)[:120], one_line(body)[:400], self._service

        def sent(number: int | None) -> None:
            self._actions = dict(list(self._actions.items())[-_REMEMBERED:]) | {number: on_click}
            if number is None:
                self._tray.showMessage(title, body, theme.icon(icon))
            self.shown.emit(title, body)

        self._shell.backend.read(self, lambda _: service.show(title, body, theme.icon_path(icon)), sent, slow=True)

    def close(self) -> None:
        self._service.close()

    def _announce_recoveries(self, schedules: list[Named]) -> None:
        if schedules:
            title = (
                f"{schedules[0].label} is working again"
                if len(schedules) == 1
                else f"{len(schedules)} schedules are working again"
            )
            self.notify(
                title, "The last run succeeded.", partial(self._shell.open_schedule, schedules[0].id), icon="idle"
            )

    def _act(self, number: int | None) -> None:
        if action := self._actions.get(number):
            action()
