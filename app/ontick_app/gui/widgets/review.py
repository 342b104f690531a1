"""Showing code for approval."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QFont, QSyntaxHighlighter, QTextCharFormat
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label, button, code_view
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, column, row
from ontick_app.phrases import capability_rows, commit_line, sentence
from ontick_driver.usecases.inbox.trust import FULL_RIGHTS, Offer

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


def at_a_glance(text: str) -> str:
    return text if len(text) <= _GLANCE else f"{text[:_GLANCE]}… (in full below)"


def in_full(texts: Iterable[str]) -> str:
    """Those that `at_a_glance` cuts, to go above the code."""
    return "".join(f" {text}\n\n" for text in texts if len(text) > _GLANCE)


def add_fact(form: Form, title: str, text: str, tone: Tone | None = None) -> None:
    label = Label(text, tone)
    label.setContentsMargins(0, 5, 0, 0)
    form.add(sentence(title), label)


class TrustDialog(QDialog):
    def __init__(self, parent: QWidget, offer: Offer, trust: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Trust this workflow? – Ontick")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        facts = Form(spacing=0)
        files = code_view("Files")
        commit = [("source", offer.source), ("commit", offer.commit.sha), ("message", commit_line(offer.commit))]
        rows = [*commit, *capability_rows(offer.contents.capabilities)]
        for title, text in rows:
            add_fact(facts, title, at_a_glance(text))
        long_texts = in_full([*offer.notes, *(text for _, text in rows)])
        self._colours = DiffColours(files)
        files.setPlainText(long_texts + "\n".join(f" {name}" for name in offer.contents.files) + f"\n\n{offer.diff}")
        cancel = button("Cancel", self.reject)
        cancel.setDefault(True)
        self.accepted.connect(trust)
        buttons = row(STRETCH, cancel, button("Trust this commit", self.accept, primary=True))
        self.setLayout(
            column(
                Label("Trust this workflow?", scale=1.3),
                facts,
                Label("\n".join(map(at_a_glance, offer.notes)), Tone.WARN),
                files,
                Label(FULL_RIGHTS, Tone.WARN),
                buttons,
                margin=16,
                grow=files,
            )
        )
        self.resize(640, 580)
        cancel.setFocus()
