"""Controls that are always named for screen readers, and always show text as plain text."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise

from PySide6.QtCore import QEvent, QObject, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QDropEvent, QFontDatabase
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from ontick_app.gui.theme import Tone
from ontick_registry.text import one_line, printable

STRETCH = None


class Label(QLabel):
    """Hidden while it has nothing to say."""

    def __init__(self, text: str = "", tone: Tone | None = None, *, scale: float = 1, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(60)  # Or one long path would widen the whole window.
        if scale != 1:
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * scale)
            font.setBold(True)
            self.setFont(font)
        self._tone = tone
        self.say(text)

    def say(self, text: str | None, tone: Tone | None = None) -> None:
        text, name = printable(text or ""), (tone or self._tone or Tone.LINE).name
        self.setText(text if len(text) <= 1500 else text[:1500] + "…")
        if self.property("tone") != name:
            self.setProperty("tone", name)
            self.style().polish(self)
        if not text or self.parentWidget():
            self.setVisible(bool(text))


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so it is always given HTML."""
    return f'<p style="white-space:pre-wrap">{html.escape(printable(text[:1500]))}</p>' if text else ""


def menu_text(text: str) -> str:
    line = one_line(text)
    return (line if len(line) <= 48 else line[:47] + "…").replace("&", "&&")


def button(text: str, action: Callable[[], object], *, primary: bool = False, name: str | None = None) -> QPushButton:
    control = QPushButton(text)
    control.setAccessibleName(name or text.replace("&", "").rstrip("…"))
    control.setAutoDefault(False)
    control.setProperty("primary", primary)
    control.clicked.connect(lambda: action())
    return control


def line_edit(name: str, placeholder: str = "") -> QLineEdit:
    control = QLineEdit()
    control.setAccessibleName(name)
    control.setPlaceholderText(one_line(placeholder))
    control.setMaxLength(1_000_000)
    control.setAcceptDrops(False)
    return control


def choices(name: str, options: Iterable[tuple[str, object]]) -> QComboBox:
    control = QComboBox()
    control.setAccessibleName(name)
    for text, value in options:
        control.addItem(one_line(text), value)
    return control


def choose(control: QComboBox, value: object) -> None:
    control.setCurrentIndex(max(0, control.findData(value)))


def code_view(name: str, *, editable: bool = False) -> QPlainTextEdit:
    control = QPlainTextEdit()
    control.setAccessibleName(name)
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(control.font().pointSizeF())
    control.setFont(font)
    control.setTabChangesFocus(True)
    control.setAcceptDrops(False)
    if not editable:
        control.setReadOnly(True)
        control.setUndoRedoEnabled(False)
        control.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
    return control


def _filled(
    layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None], margin: int, grow: QWidget | None
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(8)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(part is grow))
    return layout


def row(*parts: QWidget | QLayout | None, margin: int = 0, grow: QWidget | None = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, grow)


def column(*parts: QWidget | QLayout | None, margin: int = 0, grow: QWidget | None = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, grow)


def boxed(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def ask(
    parent: QWidget | None,
    question: str,
    detail: str,
    answers: Mapping[str, Callable[[], object]],
    *,
    refusal: str = "Cancel",
) -> QMessageBox:
    """Returns at once; the answer chosen is called later."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Ontick", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(printable(f"{question}\n\n{detail}".strip()))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for text, action in answers.items():
        box.addButton(text, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda _=False, action=action: action())
    box.setEscapeButton(box.addButton(refusal, QMessageBox.ButtonRole.RejectRole))
    box.open()
    return box


def open_path(path: str) -> bool:
    return QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def dropped_path(event: QDropEvent) -> str | None:
    return next((url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()), None)


def order_tabs(root: QWidget) -> None:
    """Make Tab follow the layout. Qt's own order is that in which controls happened to get their parent."""
    for earlier, later in pairwise(_focusable(root)):
        QWidget.setTabOrder(earlier, later)


def _focusable(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        for item in map(part.itemAt, range(part.count())):
            yield from _focusable(item.widget() or item.layout())
    elif isinstance(part, QScrollArea):
        yield from _focusable(part.widget())
    elif isinstance(part, QSplitter):
        for number in range(part.count()):
            yield from _focusable(part.widget(number))
    elif part and (isinstance(part, QAbstractButton) or part.focusPolicy() & Qt.FocusPolicy.TabFocus):
        yield part
    elif part:
        yield from _focusable(part.layout())


class WheelGuard(QObject):
    """In a form that scrolls, the wheel scrolls the form. It does not change whatever passes under the pointer."""

    def guard(self, root: QWidget) -> None:
        controls: list[QWidget] = [*root.findChildren(QComboBox), *root.findChildren(QAbstractSpinBox)]
        for control in controls:
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            control.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.Wheel:
            event.ignore()
        return event.type() is QEvent.Type.Wheel
