"""Pausing one schedule, with a reason and an end."""

from PySide6.QtCore import QDateTime, Qt, QTime
from PySide6.QtWidgets import QCheckBox, QDateTimeEdit, QDialog, QWidget

from ontick_app.gui.backend import Backend
from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label, button, line_edit
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, column, row
from ontick_driver.usecases.schedules import declare
from ontick_driver.usecases.views import ScheduleView
from ontick_registry.errors import OntickError
from ontick_registry.instants import format_instant


class PauseDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend, view: ScheduleView) -> None:
        super().__init__(parent)
        self._backend = backend
        self._id = view.id
        self.setWindowTitle("Pause – Ontick")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._reason = line_edit("Reason", "Optional")
        self._ends = QCheckBox("Resume by itself at")
        self._until = QDateTimeEdit(
            QDateTime(QDateTime.fromMSecsSinceEpoch(backend.clock()).date().addDays(1), QTime(0, 0))
        )
        self._ends.setAccessibleName("Resume by itself")
        self._until.setAccessibleName("Until")
        self._until.setDisplayFormat("yyyy-MM-dd HH:mm")
        self._until.setCalendarPopup(True)
        self._until.setEnabled(False)
        self._ends.toggled.connect(self._until.setEnabled)
        self._form = Form(70)
        self._problem = Label(tone=Tone.BAD)
        self._form.add("Reason", self._reason, "pause_reason")
        self._form.add("Until", row(self._ends, self._until, STRETCH), "pause_until")
        pause = button("Pause", self._pause, primary=True)
        pause.setDefault(True)
        buttons = row(STRETCH, button("Cancel", self.reject), pause)
        self.setLayout(
            column(
                Label(f"Pause “{view.label[:80]}”", scale=1.2), self._form, self._problem, STRETCH, buttons, margin=16
            )
        )
        self.resize(460, 190)

    def _pause(self) -> None:
        schedule_id = self._id
        reason = self._reason.text()
        until = format_instant(self._until.dateTime().toMSecsSinceEpoch()) if self._ends.isChecked() else None
        self._backend.write(
            self,
            lambda space: declare.pause(space, schedule_id, reason=reason, until=until),
            lambda _: self.accept(),
            self._show_error,
        )

    def _show_error(self, error: OntickError) -> None:
        is_beside_a_field = self._form.show_error(error) is not None
        self._problem.say(None if is_beside_a_field else str(error))
