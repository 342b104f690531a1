"""Settings, secrets and approved commits."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QLineEdit, QTabWidget, QWidget

from ontick_app.gui import login
from ontick_app.gui.backend import Backend, Latest
from ontick_app.gui.editor.inputs import ask_to_replace
from ontick_app.gui.pages.page import Page
from ontick_app.gui.shell import Shell
from ontick_app.gui.theme import Tone
from ontick_app.gui.widgets.controls import Label, ask, button, line_edit
from ontick_app.gui.widgets.form import Form, in_a_sentence
from ontick_app.gui.widgets.layout import STRETCH, column, row
from ontick_app.gui.widgets.table import Column, Table
from ontick_app.phrases import relative
from ontick_driver.usecases.admin import secrets, settings
from ontick_driver.usecases.inbox import trust
from ontick_driver.usecases.screens.forms import save_secret
from ontick_registry.config import Config
from ontick_registry.durations import format_duration
from ontick_registry.errors import OntickError
from ontick_registry.gitref import short

_DEFAULTS = Config()
_SETTINGS = {
    "max_parallel": ("Runs at once", _DEFAULTS.max_parallel),
    "path": ("PATH for runs", "As your login shell has it"),
    "upstream_poll": ("Check git repositories every", format_duration(_DEFAULTS.upstream_poll)),
    "keep_runs": ("Runs kept for each schedule", _DEFAULTS.keep_runs),
    "keep_days": ("Days that runs are kept", _DEFAULTS.keep_days),
    "keep_mib": ("All logs and outputs, in MiB", _DEFAULTS.keep_mib),
    "max_log_mib": ("Largest log, in MiB", _DEFAULTS.max_log_mib),
    "secrets_dir": ("Folder for secrets", "None: use the system keyring"),
}


class SettingsPage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Settings")
        self.general = _General(self.backend)
        self.secrets = _Secrets(self.backend)
        self.approvals = _Approvals(self.backend)
        self._parts = self.general, self.secrets, self.approvals
        for part, title in zip(self._parts, ("General", "Secrets", "Approved commits"), strict=True):
            self.tabs.addTab(part, title)
        files = QTimer(self)  # The settings and the login entry are files, which leave no trace in the ledger.
        files.timeout.connect(self._refresh_general_if_shown)
        files.start(800)
        self.tabs.currentChanged.connect(self.refresh)
        self.setLayout(column(self.tabs, margin=16))

    def refresh(self) -> None:
        self._parts[self.tabs.currentIndex()].refresh()

    def _refresh_general_if_shown(self) -> None:
        if self.general.isVisible():
            self.general.refresh()


class _General(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._query = Latest(backend, self)
        self._form = Form(200)
        self._written: dict[str, str] = {}
        self._at_login = QCheckBox("Start Ontick in the tray when I log in")
        self._save_result = Label()
        self._at_login.setAccessibleName("Start at login")
        self._at_login.clicked.connect(
            lambda wanted: backend.write(self, lambda space: login.set_start_at_login(space, wanted))
        )
        self._boxes = {name: line_edit(title, str(default)) for name, (title, default) in _SETTINGS.items()}
        for name, box in self._boxes.items():
            self._form.add(box.accessibleName(), box, name)
            box.returnPressed.connect(self._save)
        self._form.add("", row(button("Save settings", self._save, primary=True), self._save_result, STRETCH))
        self._form.setMaximumWidth(640)
        self._unreadable = Label(tone=Tone.BAD)
        self.setLayout(column(self._at_login, self._unreadable, self._form, STRETCH, margin=16))

    def refresh(self) -> None:
        self._query.ask(
            lambda space: (settings.written_settings(space), login.starts_at_login()),
            lambda found: self._present(*found),
            lambda error: self._unreadable.say(str(error)),
        )

    def _present(self, written: dict[str, str], at_login: bool) -> None:
        self._unreadable.say("")
        for name, box in self._boxes.items():
            old = self._written.get(name, "")
            new = written.get(name, "")
            if new != old and box.text() == old:  # What is being typed stays.
                box.setText(new)
        self._written = written
        self._at_login.setChecked(at_login)

    def _save(self) -> None:
        changes = {name: box.text() for name, box in self._boxes.items() if box.text() != self._written.get(name, "")}
        self._form.clear_errors()
        self._save_result.say("")
        self._backend.write(
            self,
            lambda space: settings.change_settings(space, changes),
            lambda _: self._save_result.say("Saved.", Tone.GOOD),
            self._show_error,
        )

    def _show_error(self, error: OntickError) -> None:
        if not self._form.show_error(error):
            self._save_result.say(str(error), Tone.BAD)


class _Secrets(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._query = Latest(backend, self, slow=True)
        columns: list[Column[secrets.SecretView]] = [
            Column("Name", lambda it: it.name, 26),
            Column("Kept in", lambda it: it.kept_in, 20),
            Column("Set", lambda it: it.set_at and relative(it.set_at, backend.clock()), 12),
            Column("Granted to", lambda it: ", ".join(it.used_by)),
        ]
        self.table = Table("Secrets", columns, lambda it: it.name, empty="No secrets yet.")
        self._name = line_edit("Secret's name", "Name, like API_TOKEN")
        self._value = line_edit("Secret's value", "Value")
        self._value.setEchoMode(QLineEdit.EchoMode.Password)
        self._value.returnPressed.connect(self._store)
        self.problem = Label(tone=Tone.BAD)
        self._remove = button("Remove…", self._ask_to_remove, name="Remove the secret")
        self._remove.setEnabled(False)
        self.table.chosen.connect(lambda: self._remove.setEnabled(self.table.selected is not None))
        about = Label(
            "A run gets only the secrets that its schedule grants. Values are masked in logs, and never shown again.",
            Tone.MUTED,
        )
        entry = row(self._name, self._value, button("Store secret", self._store, primary=True), self._remove)
        self.setLayout(column(about, self.table, entry, self.problem, margin=16))

    def refresh(self) -> None:
        self._query.ask(secrets.list_secrets, self.table.present, self._show_error)

    def _store(self, *, replace_shared: bool = False) -> None:
        name = self._name.text()
        value = self._value.text()

        def refused(error: OntickError) -> None:
            if isinstance(error, secrets.SharedSecret):
                ask_to_replace(self, error, lambda: self._store(replace_shared=True))
            else:
                self._show_error(error)

        self.problem.say("")
        self._backend.write(
            self, lambda space: save_secret(space, name, value, replace_shared=replace_shared), self._clear, refused
        )

    def _clear(self, _: None) -> None:
        self._name.clear()
        self._value.clear()

    def _ask_to_remove(self) -> None:
        if secret := self.table.selected:
            answers = {
                "Remove": lambda: self._backend.write(
                    self, lambda space: secrets.remove_secret(space, secret.name), None, self._show_error
                )
            }
            ask(
                self,
                f"Remove {secret.name}?",
                "Its value cannot be brought back, and runs that need it will fail.",
                answers,
            )

    def _show_error(self, error: OntickError) -> None:
        self.problem.say(in_a_sentence(error))


class _Approvals(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._query = Latest(backend, self, slow=True)
        columns: list[Column[trust.ApprovalView]] = [
            Column("Commit", lambda it: short(it.sha), 14),
            Column("Workflow", lambda it: f"{it.repository}//{it.subfolder}".rstrip("/")),
            Column("Approved", lambda it: relative(it.approved_at, backend.clock()), 12),
            Column("Used by", lambda it: ", ".join(it.used_by), 20),
        ]
        self.table = Table(
            "Approved commits",
            columns,
            lambda it: (it.repository, it.subfolder, it.sha),
            empty="No commit has been approved.",
        )
        revoke = button("Revoke", self._revoke)
        revoke.setEnabled(False)
        self.table.chosen.connect(lambda: revoke.setEnabled(self.table.selected is not None))
        about = Label("A schedule whose commit is revoked stops until you approve it again.", Tone.MUTED)
        self.setLayout(column(about, self.table, row(STRETCH, revoke), margin=16))

    def refresh(self) -> None:
        self._query.ask(trust.list_trust, self.table.present)

    def _revoke(self) -> None:
        if it := self.table.selected:
            self._backend.write(self, lambda space: trust.revoke(space, f"{it.repository}//{it.subfolder}", sha=it.sha))
