"""The line of a schedule's page that leads to what comes before and after it, and to its webhook."""

from functools import partial

from PySide6.QtWidgets import QWidget

from ontick_app.gui.shell import Shell
from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label, link
from ontick_app.gui.widgets.layout import STRETCH, boxed, row
from ontick_app.gui.widgets.webhook import WebhookDialog
from ontick_driver.usecases.screens.event_names import Chain, Neighbours


class ScheduleLinks(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._shown: tuple[Chain, str | None] | None = None
        self._line = QWidget()
        self._layout = row(self._line)
        self.setLayout(self._layout)

    def present(self, chain: Chain, *, webhook_of: str | None) -> None:
        if self._shown == (chain, webhook_of):
            return  # Making the links anew would take the focus off one.
        self._shown = chain, webhook_of
        parts = [*self._links("Comes after", chain.before), *self._links("Followed by", chain.after)]
        if webhook_of:
            parts.append(Label("Webhook", Tone.MUTED, wrap=False))
            parts.append(link("Address and token…", partial(self._show_webhook, webhook_of)))
        self._line.hide()
        self._line.deleteLater()
        self._line = boxed(row(*parts, STRETCH))
        self._line.setMinimumWidth(60)  # Or long names would widen the whole window.
        self._layout.addWidget(self._line)
        self.setVisible(bool(parts))

    def _links(self, title: str, neighbours: Neighbours) -> list[QWidget]:
        if not neighbours.labels:
            return []
        parts: list[QWidget] = [Label(title, Tone.MUTED, wrap=False)]
        parts += [link(label, partial(self._shell.open_schedule, it)) for it, label in neighbours.labels.items()]
        if neighbours.left_out:
            parts.append(Label(f"and {neighbours.left_out:,} more", Tone.MUTED, wrap=False))
        return parts

    def _show_webhook(self, schedule_id: str) -> None:
        WebhookDialog(self, self._shell.backend, schedule_id).open()
