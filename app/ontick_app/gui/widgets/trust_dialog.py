"""Reviewing the commit of a git ref that was typed into the editor."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from ontick_app.gui.backend import Backend, Latest
from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.access_review import AccessPanel
from ontick_app.gui.widgets.controls import Label, button, code_view
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, column, order_tabs, row
from ontick_app.gui.widgets.review import DiffColours, add_fact, at_a_glance, in_full, show_code
from ontick_app.phrases import capability_rows, commit_line
from ontick_driver.usecases.inbox.trust import Offer, with_choices
from ontick_driver.usecases.screens.reviews import accept_offer
from ontick_registry.errors import OntickError
from ontick_registry.workflows.access import Access


class TrustDialog(QDialog):
    trusted = Signal(Offer)

    def __init__(
        self, parent: QWidget, backend: Backend, offer: Offer, *, access: Access | None, own_secrets: list[str]
    ) -> None:
        """`access` is what the person has chosen in the editor, if anything."""
        super().__init__(parent)
        self.setWindowTitle("Trust this workflow? – Ontick")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._backend = backend
        self._offer = offer
        self._previews = Latest(backend, self)
        self.access = AccessPanel()
        self._notes = Label(tone=Tone.WARN)
        self._problem = Label(tone=Tone.BAD)
        self._files = code_view("Files")
        self._colours = DiffColours(self._files)
        commit = [("source", offer.source), ("commit", offer.commit.sha), ("message", commit_line(offer.commit))]
        self._rows = [*commit, *capability_rows(offer.contents.capabilities)]
        facts = Form(95, spacing=0)
        for title, text in self._rows:
            add_fact(facts, title, at_a_glance(text))
        cancel = button("Cancel", self.reject)
        cancel.setDefault(True)
        self._trust = button("Trust this commit", self._accept_offer, primary=True)
        parts = self.access, facts, self._notes, self._files, self._problem, row(STRETCH, cancel, self._trust)
        self.setLayout(column(Label("Trust this workflow?", scale=1.3), *parts, margin=16, grow=self._files))
        self.access.begin(offer.access, may_choose=True, secrets=offer.header.secrets, own=own_secrets)
        self._present(offer)
        self.access.changed.connect(self._preview)
        if access:
            self.access.editor.load(access)
        order_tabs(self)
        self.resize(760, 680)
        cancel.setFocus()

    def _present(self, offer: Offer) -> None:
        self.access.present(offer.access)
        self._notes.say("\n".join(map(at_a_glance, offer.notes)))
        long_texts = self.access.cut_texts + in_full([*offer.notes, *(text for _, text in self._rows)])
        names = "\n".join(f" {name}" for name in offer.contents.files)
        show_code(self._files, f"{long_texts}{names}\n\n{offer.diff}")
        self._trust.setEnabled(not offer.access.must_choose)

    def _preview(self) -> None:
        """Nothing can be trusted until the words on the screen are about what is chosen."""
        self._trust.setEnabled(False)
        self._previews.forget()
        self._problem.say("")
        offer = self._offer
        try:
            choices = self.access.choices()
        except OntickError as error:
            self._show_error(error)
            return
        self._previews.ask(lambda space: with_choices(space, offer, choices), self._present, self._show_error)

    def _accept_offer(self) -> None:
        offer = self._offer
        choices = self.access.choices()
        self.access.setEnabled(False)
        self._trust.setEnabled(False)
        self._backend.write(self, lambda space: accept_offer(space, offer, choices), self._accepted, self._refused)

    def _accepted(self, offer: Offer) -> None:
        if self.isVisible():
            self.accept()
            self.trusted.emit(offer)

    def _refused(self, error: OntickError) -> None:
        self.access.setEnabled(True)
        self._trust.setEnabled(True)
        self._show_error(error)

    def _show_error(self, error: OntickError) -> None:
        self.access.editor.clear_errors()
        if not self.access.editor.show_error(error):
            self._problem.say(str(error))
