"""What a form for a schedule starts from, and what saving it does."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ontick_driver.model.runs import Run
from ontick_driver.secrets.loans import Loan
from ontick_driver.usecases.admin.secrets import require_unshared, set_secret, stored_secrets
from ontick_driver.usecases.runs.starting import run_source
from ontick_driver.usecases.schedules import declare
from ontick_driver.usecases.schedules.listing import show_schedule
from ontick_driver.usecases.views import SlotView
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.cadence.cron_expression import parse_cron
from ontick_registry.errors import Invalid, OntickError
from ontick_registry.instants import parse_instant, to_datetime
from ontick_registry.schedules.build import build_job, build_timing
from ontick_registry.schedules.document import lookup
from ontick_registry.schedules.draft import spelled_out
from ontick_registry.schedules.fields import CADENCES, FIELDS, read_fields
from ontick_registry.workflows.model import Header
from ontick_registry.zones import zone_info

_AS_READ = ("schedule_tz", "manual", "overlap", "after_skip", "missed", "dst_gap", "on_move")
_NOT_COPIED = ("identity", "enabled", "pause_reason", "pause_until")


class Draft(Struct, frozen=True):
    machine_zone: str
    stored_secrets: set[str]
    fields: dict[str, object] = {}
    input: dict[str, object] = {}
    header: Header = Header()
    id: str | None = None  # None for a schedule that is yet to be made.
    revision: str | None = None
    next: list[SlotView] = []
    problem: str | None = None


class TrialRun(NamedTuple):
    run: Run
    loan: Loan | None  # Of the secrets that were typed.

    def end_loan(self) -> None:
        """For when the run is over."""
        if self.loan:
            self.loan.end()


def new_draft(space: Workspace) -> Draft:
    names: set[str] = set()
    with suppress(Invalid):
        names = set(stored_secrets(space))
    return Draft(space.machine_zone(), names)


def draft_of(space: Workspace, wanted: str, *, as_copy: bool = False) -> Draft:
    """A schedule that is invalid only because of its source can be opened too, to be mended."""
    entry, view, blank = space.find_own(wanted), show_schedule(space, wanted), new_draft(space)
    try:
        read, header = read_fields(view.declared), Header()
        with suppress(Invalid):
            header = space.header_of(build_job(read)) or Header()
        timing = build_timing(read, header) if header.schedule or any(map(read.get, CADENCES)) else None
    except Invalid:
        raise OntickError(f"Open the file to mend it. {entry.error}") from None
    if not view.declared:
        raise OntickError(f"Open the file to mend it. {entry.error}")
    fields = {name: read[name] if name in _AS_READ else lookup(view.declared, name) for name in FIELDS if name in read}
    if timing and timing.zone != _zone_left_to(header, read):
        fields["schedule_tz"] = timing.zone  # Left blank, it would become the machine's.
    if timing and "at" in read:
        zone = zone_info(timing.zone)
        fields["at"] = f"{to_datetime(parse_instant(read['at'], zone), zone):%Y-%m-%d %H:%M:%S}"
    draft = replace(blank, fields=fields, input=read.get("input", {}), header=header)
    if as_copy:
        copied = {name: value for name, value in fields.items() if name not in _NOT_COPIED}
        return replace(draft, fields=copied | {"name": f"{view.label} (copy)"})
    problem = entry.error.without_file() if entry.error else None
    return replace(draft, id=view.id, revision=view.revision, next=view.next, problem=problem)


def _zone_left_to(header: Header, read: Mapping[str, object]) -> str | None:
    """The zone that the workflow gives a schedule which names none."""
    if header.schedule and not any(name in read for name in CADENCES):
        return parse_cron(header.schedule)[1] or header.schedule_tz
    return header.schedule_tz


def save(
    space: Workspace,
    draft: Draft,
    opened: Mapping[str, object],
    fields: Mapping[str, object],
    secrets: Mapping[str, str],
    *,
    overwrite: bool = False,
    replace_shared: bool = False,
) -> declare.Written:
    """`opened` is what the form held at first: only what differs from it is written to an existing file.

    A secret that others use is replaced only with `replace_shared`.
    """
    whole = spelled_out(fields, space.header_of, machine_zone=space.machine_zone(), follow_workflow=True)
    changes = {name: whole.get(name) for name in {*opened, *fields} if (opened.get(name) or None) != fields.get(name)}
    if (
        "at" in whole
        and ("at" in changes or draft.id is None)
        and parse_instant(whole["at"], zone_info(str(whole["schedule_tz"]))) <= space.clock()
    ):
        raise Invalid("that time has passed", "Choose a later one", field="at")
    if draft.id and not overwrite:
        declare.read_at_revision(space, draft.id, draft.revision)  # Before a secret is replaced.
    if not replace_shared:
        require_unshared(space, secrets, besides=draft.id)
    for name, value in secrets.items():
        set_secret(space, name, value)
    if draft.id is None:
        unshown = {name: value for name, value in draft.fields.items() if name not in {*opened, *fields, *CADENCES}}
        return declare.create(space, unshown | whole, follow_workflow=True)
    if any(name in changes for name in (*CADENCES, "schedule_tz")):
        changes |= {name: whole.get(name) for name in (*CADENCES, "schedule_tz")}
    if "source" in changes:
        changes["resolved_sha"] = whole.get("resolved_sha")
    for name in ("input", "env"):
        before, after, written = opened.get(name, {}), fields.get(name), changes.get(name)
        if isinstance(before, dict) and isinstance(after, dict) and isinstance(written, dict):
            changes[name] = {key: written.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}
    return declare.edit(space, draft.id, changes, revision=None if overwrite else draft.revision)


def try_out(space: Workspace, fields: Mapping[str, object], secrets: Mapping[str, str]) -> TrialRun:
    """Nothing is stored: the secrets that were typed are lent to this one run."""
    with space.ledger.transaction():  # So that no driver sees the run before its loan.
        run = run_source(space, {**fields, "retries": None, "tags": ["test"]})
        loan = Loan(space.home, run.id, secrets) if secrets else None
    space.ledger.wake_drivers()
    return TrialRun(run, loan)
