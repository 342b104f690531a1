"""The workflow's parameters and secrets, as a form made from its manifest."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit

from ontick_app.gui.widgets.basics import button, choices, choose, line_edit, row
from ontick_app.gui.widgets.form import Form
from ontick_registry import values
from ontick_registry.values import as_text
from ontick_registry.workflows.model import Parameter, ParameterType


class ParameterForm(Form):
    def __init__(self) -> None:
        super().__init__()
        self._readers: dict[str, Callable[[], object]] = {}
        self._given: dict[str, object] = {}
        self.hide()

    def load(self, given: Mapping[str, object]) -> None:
        self._given, self._readers = dict(given), {}

    def ask_for(self, parameters: Sequence[Parameter]) -> None:
        """Values carry over to parameters of the same name, and to nothing else."""
        self._given, self._readers = (self.input() if parameters or not self._readers else {}), {}
        self.clear()
        for parameter in parameters:
            self._readers[parameter.name] = self._add(parameter, self._given.get(parameter.name))
        self.setVisible(bool(parameters))

    def input(self) -> dict[str, object]:
        """What is left at its default is left out. A workflow without parameters keeps the input it was given."""
        if not self._readers:
            return self._given
        return {name: value for name, read in self._readers.items() if (value := read()) not in (None, "")}

    def _add(self, parameter: Parameter, given: object) -> Callable[[], object]:
        name, default = parameter.name, parameter.default
        title = name + (" *" if parameter.required and default is None else "")
        field = f"input.{name}"
        if parameter.type is ParameterType.BOOLEAN:
            box = QCheckBox()
            box.setAccessibleName(name)
            box.setChecked(bool(default) if given is None else values.boolean(given))
            self.add(title, box, field, hint=parameter.description)
            return lambda: (
                None
                if given is None and box.isChecked() == bool(default) and not (parameter.required and default is None)
                else box.isChecked()
            )
        if parameter.type is ParameterType.ENUM:
            picker = choices(
                name, [("" if default is None else f"{default} (default)", ""), *((it, it) for it in parameter.values)]
            )
            choose(picker, next((it for it in parameter.values if it.casefold() == as_text(given).casefold()), ""))
            self.add(title, picker, field, hint=parameter.description)
            return picker.currentData
        box_of_text = line_edit(name, "" if default is None else as_text(default))
        box_of_text.setText("" if given is None else as_text(given))
        if parameter.type is not ParameterType.PATH:
            self.add(title, box_of_text, field, hint=parameter.description)
            return box_of_text.text
        browse = button(
            "Folder…",
            lambda: box_of_text.setText(QFileDialog.getExistingDirectory(self) or box_of_text.text()),
            name=f"Choose {name}",
        )
        self.add(title, row(box_of_text, browse), field, hint=parameter.description)
        return lambda: box_of_text.text().strip() and values.path(box_of_text.text())


class SecretForm(Form):
    def __init__(self) -> None:
        super().__init__()
        self._boxes: dict[str, QLineEdit] = {}
        self.hide()

    def ask_for(self, names: Sequence[str], stored: set[str]) -> None:
        typed, self._boxes = self.typed(), {}
        self.clear()
        for name in names:
            box = self._boxes[name] = line_edit(
                f"Value of {name}", "Stored. Type to replace it" if name in stored else "Not stored yet"
            )
            box.setEchoMode(QLineEdit.EchoMode.Password)
            box.setText(typed.get(name, ""))
            self.add(name, box, hint="A secret: its runs get it, and it is kept out of the schedule file.")
        self.setVisible(bool(names))

    def typed(self) -> dict[str, str]:
        return {name: box.text() for name, box in self._boxes.items() if box.text()}
