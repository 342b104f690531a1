"""One inbox item, and the answers to it."""

from PySide6.QtWidgets import QWidget

from ontick_app.gui.backend import Latest
from ontick_app.gui.editor.inputs import ParameterForm, SecretForm
from ontick_app.gui.shell import Shell
from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.access_review import AccessPanel
from ontick_app.gui.widgets.controls import Label, button, code_view
from ontick_app.gui.widgets.form import Form
from ontick_app.gui.widgets.layout import STRETCH, boxed, column, order_tabs, row
from ontick_app.gui.widgets.log_view import LogView
from ontick_app.gui.widgets.review import DiffColours, add_fact, at_a_glance, in_full, show_code
from ontick_app.phrases import capability_rows, commit_line, gone_on_from_now, short_time
from ontick_driver.model.inbox import Answer
from ontick_driver.usecases.admin.secrets import set_secret
from ontick_driver.usecases.inbox import decide, proposals
from ontick_driver.usecases.inbox.items import ItemView
from ontick_driver.usecases.screens.reviews import ItemReview, review_item
from ontick_registry.errors import OntickError
from ontick_registry.gitref import short


class ItemDetail(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._backend = shell.backend
        self._query = Latest(shell.backend, self, slow=True)
        self.item: ItemView | None = None
        self.is_answering = False
        self._title = Label(scale=1.2)
        self._summary = Label()
        self._access = AccessPanel()
        self._notes = Label(tone=Tone.WARN)
        self.problem = Label(tone=Tone.BAD)
        self._facts = Form(95, spacing=0)
        self._parameters = ParameterForm()
        self._secrets = SecretForm()
        self.diff = code_view("Commits and diff")
        self._colours = DiffColours(self.diff)
        self._filler = QWidget()
        self._run_log = LogView(self._backend, searchable=False)
        self._approve = button("Approve", self._approve_item, primary=True)
        self._keep = button("Keep current version", lambda: self._decline_item(keep_running=True))
        self._decline = button("Decline", self._decline_item)
        self._dismiss = button("Dismiss", self._decline_item)
        self._keep.setToolTip("Go on running the approved commit, and do not ask about this one again.")
        self._log = button("Show the run", self._open_run)
        self._run = button("Run now", self._run_now)
        self._schedule = button("Show the schedule", self._open_schedule)
        self._store = button("Store secret", self._store_secret, primary=True)
        self._go_on = button("Go on from now", self._accept_the_clock, primary=True)
        self._others = boxed(
            row(self._store, self._go_on, self._log, self._run, self._schedule, self._dismiss, STRETCH)
        )
        self._answers = boxed(row(STRETCH, self._decline, self._keep, self._approve))
        layout = column(
            self._title,
            self._access,
            self._summary,
            self._notes,
            self._facts,
            self.diff,
            self._parameters,
            self._secrets,
            self.problem,
            self._others,
            self._answers,
            self._run_log,
            self._filler,
            grow=self.diff,
        )
        layout.setStretchFactor(self._filler, 1)
        layout.setStretchFactor(self._run_log, 1)
        self.setLayout(layout)
        self._present(None)
        self._access.changed.connect(self._preview)
        self._parameters.path_changed.connect(self._preview)

    def show_item(self, item: ItemView | None) -> None:
        self._query.forget()
        self._present(item)
        if item and item.needs_review:
            self._query.ask(lambda space: review_item(space, item.id), self._begin_review, self._show_error)

    def say(self, message: str) -> None:
        self._notes.say(message)

    def _present(self, item: ItemView | None) -> None:
        self.item = item
        self.is_answering = False
        review = item.review if item else None
        self._title.say(item.title if item else None)
        self._summary.say(item.summary if item else None)
        self._notes.say(None)
        self._access.begin(None, may_choose=False)
        self._secrets.ask_for((), set())  # What was typed for another item goes.
        self._secrets.ask_for([item.label] if item and item.answer is Answer.SET_SECRET else (), set())
        self.problem.say(item.problem if item else None)
        self._run_log.follow(item.run_id if item else None)
        self._facts.clear()
        self._parameters.load({})
        self._parameters.ask_for(review.parameters_wanted if review else ())
        self._arrange(item)

    def _begin_review(self, shown: ItemReview) -> None:
        item = shown.item
        self._present(item)
        may_choose = item.review is not None and item.can_be_approved
        asked = item.capabilities.get("secrets", ())
        self._access.begin(item.access, may_choose=may_choose, secrets=asked, own=shown.own_secrets)
        self._show_review(shown)
        order_tabs(self.window())

    def _show_review(self, shown: ItemReview) -> None:
        """All that depends on the person's choices."""
        item = shown.item
        self._access.present(None if item.problem else item.access)
        self._notes.say("\n".join(map(at_a_glance, item.notes)))
        self._secrets.ask_for(shown.unset_secrets, set())
        self.problem.say(item.problem)
        long_texts = self._access.cut_texts + in_full(item.notes)
        if item.proposal:
            show_code(self.diff, long_texts + item.proposal.text)
        elif item.review:
            long_texts += in_full(self._show_capabilities(item))
            log = "\n".join(f"{short(commit.sha)}  {commit_line(commit)}" for commit in item.review.log)
            show_code(self.diff, f"{long_texts}{log}\n\n{item.review.diff}")
        self._approve.setEnabled(item.can_be_approved and not item.must_choose_access)

    def _preview(self) -> None:
        """Nothing can be approved until the words on the screen are about what is chosen."""
        item = self.item
        if item is None:
            return
        self._approve.setEnabled(False)
        self._query.forget()
        try:
            choices = self._access.choices()
            inputs = self._parameters.input()
        except OntickError as error:
            self._show_error(error)
            return
        self._query.ask(
            lambda space: review_item(space, item.id, choices=choices, inputs=inputs),
            self._show_review,
            self._show_error,
        )

    def _show_capabilities(self, item: ItemView) -> list[str]:
        """Returns the text of each row."""
        self._facts.clear()
        added = item.capabilities_added if item.old_sha else {}
        rows = capability_rows(item.capabilities, added, item.capabilities_removed)
        for kind, (title, text) in zip(item.capabilities, rows, strict=True):
            if text != "none":
                add_fact(self._facts, title, at_a_glance(text), Tone.WARN if kind in added else None)
        return [text for _, text in rows]

    def _arrange(self, item: ItemView | None) -> None:
        is_code = item is not None and item.needs_review
        has_text = bool(item and item.code_to_review)
        has_run = bool(item and item.run_id)
        has_schedule = item is not None and item.is_about_a_schedule
        shown = {
            self.diff: has_text,
            self._run_log: has_run,
            self._filler: not (has_text or has_run),
            self._answers: is_code,
            self._others: item is not None and not is_code,
            self._keep: bool(item and item.old_sha),
            self._store: bool(item and item.answer is Answer.SET_SECRET),
            self._go_on: bool(item and item.answer is Answer.ACCEPT_CLOCK),
            self._log: has_run,
            self._run: bool(item and item.can_run_its_schedule),
            self._schedule: has_schedule,
        }
        for control, visible in shown.items():
            control.setVisible(visible)
        self._answers.setEnabled(True)
        self._approve.setEnabled(False)
        self._decline.setToolTip("Do not create it." if item and item.proposal else "Do not run it, and stay paused.")

    def _open_run(self) -> None:
        if self.item:
            self._shell.open_run(self.item.run_id or "")

    def _run_now(self) -> None:
        if self.item:
            self._shell.run_now(self.item.schedule_id)

    def _open_schedule(self) -> None:
        if self.item:
            self._shell.open_schedule(self.item.schedule_id)

    def _approve_item(self) -> None:
        item = self.item
        if item and item.answer is Answer.CREATE_SCHEDULE:
            self._approve_proposal(item)
        elif item and item.new_sha:
            self._approve_commit(item, item.new_sha)

    def _approve_proposal(self, item: ItemView) -> None:
        secrets = self._secrets.typed()
        self._begin_answer()
        self._backend.write(
            self,
            lambda space: proposals.approve(space, item.id, secrets=secrets),
            lambda written: self._shell.open_schedule(written.id),
            self._show_error,
        )

    def _approve_commit(self, item: ItemView, sha: str) -> None:
        inputs = self._parameters.input()
        secrets = self._secrets.typed()
        choices = self._access.choices()
        shell = self._shell

        def approved(outcome: decide.Approved) -> None:
            message = f"Approved {short(sha)} for “{item.label}”."
            slot = outcome.held_slot
            if slot is None:
                shell.tell(message)
            else:
                held = f"{message} One run was held: {short_time(slot, self._backend.clock())}."
                shell.tell(held, "Run it now", lambda: shell.run_now(item.schedule_id, slot=slot))

        self._begin_answer()
        self._backend.write(
            self,
            lambda space: decide.approve(space, item.id, sha=sha, inputs=inputs, secrets=secrets, choices=choices),
            approved,
            self._show_error,
        )

    def _store_secret(self) -> None:
        if item := self.item:
            value = self._secrets.typed().get(item.label, "")
            self._begin_answer()
            self._backend.write(self, lambda space: set_secret(space, item.label, value), None, self._show_error)

    def _accept_the_clock(self) -> None:
        if item := self.item:
            self._begin_answer()
            self._backend.write(
                self,
                lambda space: decide.accept_the_clock(space, item.id),
                lambda moved: self._shell.tell(gone_on_from_now(moved)),
                self._show_error,
            )

    def _decline_item(self, *, keep_running: bool = False) -> None:
        if item := self.item:
            self._begin_answer()
            self._backend.write(
                self, lambda space: decide.decline(space, item.id, keep_running=keep_running), None, self._show_error
            )

    def _begin_answer(self) -> None:
        self.is_answering = True
        self._answers.setEnabled(False)
        self._parameters.clear_errors()

    def _show_error(self, error: OntickError) -> None:
        self.is_answering = False
        self._answers.setEnabled(True)
        self._access.editor.clear_errors()
        if not (self._parameters.show_error(error) or self._access.editor.show_error(error)):
            self.problem.say(str(error))
