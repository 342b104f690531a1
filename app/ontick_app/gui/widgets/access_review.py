"""The part of a review that says what a workflow would get, and takes the person's choices about it."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.access_editor import AccessEditor
from ontick_app.gui.widgets.controls import Label, choices, choose
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, column, row
from ontick_app.gui.widgets.review import at_a_glance, in_full
from ontick_driver.usecases.inbox.access_review import AccessReview
from ontick_driver.usecases.inbox.terms import Choices
from ontick_driver.usecases.views import AccessOrigin
from ontick_registry.workflows.access import parse_access

_GLANCE = 400  # Characters, for each of the labels.


class AccessPanel(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._asks_for_more = Label(tone=Tone.WARN)
        self._summary = Label(scale=1.05)
        self._widenings = Label(tone=Tone.WARN)
        self._warnings = Label(tone=Tone.BAD)
        self._notes = Label(tone=Tone.MUTED)
        self.cut_texts = ""  # In full, to go above the code.
        self.editor = AccessEditor(side_by_side=True)
        self._choice = Form(95)
        self._choice.add("Access", self.editor)
        self._secrets = Form(95, spacing=4)
        self._pickers: dict[str, QComboBox] = {}
        words = self._asks_for_more, self._summary, self._widenings, self._warnings, self._notes
        layout = column(*words, self._choice, self._secrets)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.editor.changed.connect(self.changed)

    def begin(
        self, review: AccessReview | None, *, may_choose: bool, secrets: Sequence[str] = (), own: Sequence[str] = ()
    ) -> None:
        """Forget all choices. `secrets` are those that the workflow asks for, and `own` the person's."""
        self.blockSignals(True)
        self.editor.load(None)
        self.editor.starting_point = parse_access(review.granted) if review and review.granted else None
        self.editor.name_the_default(_default_option(review))
        self._choice.setVisible(may_choose)
        self._offer_secrets(review, secrets if may_choose else (), own)
        self.blockSignals(False)
        self.present(review)

    def present(self, review: AccessReview | None) -> None:
        self.setVisible(review is not None)
        self.editor.clear_errors()
        if review is None:
            self.cut_texts = ""
            return
        texts = {
            self._asks_for_more: review.asks_for_more or "",
            self._summary: review.summary,
            self._widenings: "\n".join(f"+ Wider than now: {widening}" for widening in review.widenings),
            self._warnings: "\n".join(review.warnings),
            self._notes: "\n".join(review.notes),
        }
        for label, text in texts.items():
            label.say(at_a_glance(text, _GLANCE))
        if review.is_full:
            self._summary.say(review.summary, Tone.BAD)
        self.cut_texts = in_full(texts.values(), _GLANCE)

    def choices(self) -> Choices:
        """Raises Invalid for a line that is no grant."""
        return Choices(self.editor.chosen(), {name: picker.currentData() for name, picker in self._pickers.items()})

    def _offer_secrets(self, review: AccessReview | None, secrets: Sequence[str], own: Sequence[str]) -> None:
        self._pickers = {}
        self._secrets.clear()
        for name in secrets:
            current = review.secrets_as.get(name, name) if review else name
            names = list(dict.fromkeys((name, current, *own)))
            if len(names) > 1:
                picker = choices(f"Secret for {name}", [(f"Your {it}", it) for it in names])
                choose(picker, current)
                picker.currentIndexChanged.connect(self.changed)
                self._pickers[name] = picker
                self._secrets.add("Secret", row(Label(f"As {name}, it gets", wrap=False), picker, STRETCH))
        self._secrets.setVisible(bool(self._pickers))


def _default_option(review: AccessReview | None) -> str:
    if review is None or review.must_choose:
        return "Choose…"
    if review.origin is AccessOrigin.SCHEDULE:
        return "As the schedule's file says"
    return "As the workflow asks" if review.origin is AccessOrigin.WORKFLOW else "As you chose before"
