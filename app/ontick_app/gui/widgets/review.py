"""Showing code for approval."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QFont, QSyntaxHighlighter, QTextCharFormat
from PySide6.QtWidgets import QPlainTextEdit

from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label
from ontick_app.gui.widgets.form import Form
from ontick_app.phrases import sentence

_GLANCE = 180  # Characters. A review's notes together fit in one label.
_IN_HUNK = 0
_IN_HEADER = 1


class DiffColours(QSyntaxHighlighter):
    def __init__(self, view: QPlainTextEdit) -> None:
        super().__init__(view.document())
        view.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.StyleChange:  # Light has turned to dark, or back.
            self.rehighlight()
        return False

    def highlightBlock(self, text: str) -> None:
        style = QTextCharFormat()
        tone = {"+": Tone.GOOD, "-": Tone.BAD, "@": Tone.BUSY, "[": Tone.WARN}.get(text[:1])
        follows_header = self.previousBlockState() == _IN_HEADER
        # Within a hunk, a line that starts with +++ is an added line like any other.
        in_header = text.startswith("diff ") or (follows_header and not text.startswith(("@@", "[")))
        self.setCurrentBlockState(_IN_HEADER if in_header else _IN_HUNK)
        if text.startswith("diff "):
            style.setFontWeight(QFont.Weight.Bold)
        elif in_header:
            style.setForeground(Tone.MUTED.colour)
        elif tone:
            style.setForeground(tone.colour)
            if tone is not Tone.BUSY:
                style.setBackground(tone.tint(28))
        self.setFormat(0, 2 * len(text), style)  # Qt counts in UTF-16 units.


def at_a_glance(text: str, most: int = _GLANCE) -> str:
    return text if len(text) <= most else f"{text[:most]}… (in full below)"


def in_full(texts: Iterable[str], most: int = _GLANCE) -> str:
    """Those that `at_a_glance` cuts, to go above the code."""
    return "".join(f" {text}\n\n" for text in texts if len(text) > most)


def show_code(view: QPlainTextEdit, text: str) -> None:
    """The reader keeps their place if the text is the same."""
    if text != view.property("shown"):
        view.setProperty("shown", text)
        view.setPlainText(text)


def add_fact(form: Form, title: str, text: str, tone: Tone | None = None) -> None:
    label = Label(text, tone)
    label.setContentsMargins(0, 5, 0, 0)
    form.add(sentence(title), label)
