"""A part of When that stays out of sight until it is added."""

from collections.abc import Mapping

from PySide6.QtCore import QObject, Signal, SignalInstance
from PySide6.QtWidgets import QLayout, QWidget

from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label, button
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, boxed, column, row
from ontick_driver.usecases.screens.when_choices import Fields, kept_note


class Section(QObject):
    """Subclasses have the controls. Fields that those cannot show are given back as they were loaded."""

    changed = Signal()
    removed = Signal()

    def __init__(self, form: Form, title: str, names: tuple[str, ...], controls: QLayout) -> None:
        super().__init__(form)
        self.names = names
        self.is_open = False
        self._form = form
        self._kept: Fields = {}
        self._controls = boxed(controls)
        self._note = Label(tone=Tone.MUTED)
        self.remove_button = button("×", self._remove, name=f"Remove {title}")
        self.remove_button.setFlat(True)
        self.remove_button.setToolTip("Remove")
        content = boxed(column(self._controls, self._note))
        layout = row(content, column(self.remove_button, STRETCH), grow=content)
        layout.setSpacing(2)
        self.row: QWidget = form.add(title, layout, *names)
        form.set_row_visible(self.row, False)

    def open(self) -> None:
        if not self.is_open:
            self.is_open = True
            self._form.set_row_visible(self.row, True)
            self._on_open()

    def close(self) -> None:
        self.is_open = False
        self._keep({})
        self._form.set_row_visible(self.row, False)

    def focus(self) -> None:
        self._controls.setFocus()

    def load(self, fields: Mapping[str, object]) -> None:
        own = {name: fields[name] for name in self.names if fields.get(name)}
        if own:
            self._keep({} if self._show(own) else own)
            self.open()

    def fields(self) -> Fields:
        if not self.is_open:
            return {}
        return self._kept or self._chosen()

    def _start_at(self, control: QWidget) -> None:
        self._controls.setFocusProxy(control)

    def _follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(lambda *_: self.changed.emit())

    def _keep(self, fields: Fields) -> None:
        self._kept = fields
        self._controls.setVisible(not fields)
        self._note.say(kept_note(fields) if fields else "")

    def _remove(self) -> None:
        self.close()
        self.removed.emit()

    def _on_open(self) -> None:
        """Where a list that is slow to make is asked for."""

    def _show(self, fields: Fields) -> bool:
        """Put the fields in the controls, if they can hold them."""
        raise NotImplementedError

    def _chosen(self) -> Fields:
        raise NotImplementedError
