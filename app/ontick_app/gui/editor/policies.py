"""The options that most schedules leave alone."""

from collections.abc import Mapping

from PySide6.QtCore import Signal

from ontick_app.gui.widgets.controls import choices, choose, code_view, line_edit
from ontick_app.gui.widgets.form import Form
from ontick_registry import values
from ontick_registry.errors import Invalid, quoted
from ontick_registry.values import as_text

# The first of each is the default, which is not written.
_CHOICES = {
    "overlap": (
        "If still running",
        [
            ("Skip the new run", "skip"),
            ("Run both", "allow"),
            ("Run the newest afterwards", "buffer_one"),
            ("Run each afterwards, in order", "queue"),
            ("Cancel the old run", "cancel_other"),
        ],
    ),
    "after_skip": (
        "After a skip",
        [("Keep to the same times", "next_slot"), ("Restart the interval when it ends", "on_completion")],
    ),
    "dst_gap": (
        "Daylight saving",
        [("Run a skipped time just after the change", "shift"), ("Leave a skipped time out", "skip")],
    ),
    "on_move": (
        "If upstream moves",
        [("Pause until I review it", "pause"), ("Keep running the approved commit", "keep-running")],
    ),
}
_TEXTS = {
    "timeout": ("Time limit", "None. For example 30m"),
    "retries": ("Retries", "0"),
    "retry_delay": ("First retry after", "30s"),
    "jitter": ("Delay by up to", "None. For example 10m"),
    "max_runs": ("Stop after", "Any number of runs"),
    "max_cost_usd": ("Budget a run, in $", "None"),
    "requires": ("Driver must have", "Capabilities, separated by commas"),
    "when": ("Only if", "A shell line that must succeed"),
    "expect_success_within": ("Expect success in", "Never. For example 26h"),
    "cwd": ("Working folder", "The workflow's own, or your home"),
    "tags": ("Tags", "Separated by commas"),
    "secrets": ("Secrets", "Names, separated by commas"),
}


class PolicyForm(Form):
    secrets_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._pickers = {name: choices(title, options) for name, (title, options) in _CHOICES.items()}
        self._boxes = {name: line_edit(*words) for name, words in _TEXTS.items()}
        self._rows = {
            name: self.add(control.accessibleName(), control, name)
            for name, control in (self._pickers | self._boxes).items()
        }
        self._env, self._loaded_env = code_view("Variables", editable=True), dict[str, object]()
        self._env.setPlaceholderText("NAME=value, one a line")
        self._env.setFixedHeight(3 * self._env.fontMetrics().lineSpacing() + 12)
        self.add("Variables", self._env, "env")
        self._boxes["secrets"].editingFinished.connect(self.secrets_changed)
        self._unused: set[str] = set()

    def fit(self, *, is_interval: bool, is_remote: bool) -> None:
        applies = {"after_skip": is_interval, "dst_gap": not is_interval, "on_move": is_remote}
        self._unused = {name for name in applies if not applies[name]}
        for name in self._pickers:
            self.set_row_visible(self._rows[name], name not in self._unused)

    def load(self, fields: Mapping[str, object]) -> None:
        for name, picker in self._pickers.items():
            choose(picker, str(fields.get(name)))
        for name, box in self._boxes.items():
            value = fields.get(name)
            box.setText("" if value is None else ", ".join(map(str, value)) if isinstance(value, list) else str(value))
        self._loaded_env = values.mapping(fields.get("env") or {}, example="")
        self._env.setPlainText(_env_text(self._loaded_env))

    @property
    def secrets(self) -> tuple[str, ...]:
        return values.labels(self._boxes["secrets"].text())

    def fields(self) -> dict[str, object]:
        picked = {name: picker.currentData() for name, picker in self._pickers.items() if picker.currentIndex()}
        typed = {name: box.text().strip() for name, box in self._boxes.items() if box.text().strip()}
        fields: dict[str, object] = {
            name: value for name, value in (picked | typed).items() if name not in self._unused
        }
        fields |= {name: list(values.labels(typed[name])) for name in ("tags", "secrets", "requires") if name in typed}
        if "cwd" in typed:
            fields["cwd"] = values.path(typed["cwd"])
        return fields | {"env": self._variables() or None}

    def _variables(self) -> dict[str, object]:
        text = self._env.toPlainText()
        if text == _env_text(self._loaded_env):
            return self._loaded_env
        known = {f"{name}={_on_one_line(value)}": value for name, value in self._loaded_env.items()}
        variables: dict[str, object] = {}
        for line in filter(str.strip, text.split("\n")):
            name, equals, value = line.partition("=")
            if not equals:
                raise Invalid(f"{quoted(line)} has no =", "Write NAME=value", field="env")
            variables[name.strip()] = known.get(line, value)
        return variables


def _on_one_line(value: object) -> str:
    return as_text(value).replace("\n", "\\n")


def _env_text(variables: Mapping[str, object]) -> str:
    return "\n".join(f"{name}={_on_one_line(value)}" for name, value in variables.items() if value is not None)
