"""What a form for a schedule starts from, and what saving it does."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

from ontick_driver.records import Run
from ontick_driver.usecases import declare
from ontick_driver.usecases.runs import run_source
from ontick_driver.usecases.schedules import show_schedule
from ontick_driver.usecases.secrets import set_secret, stored_secrets
from ontick_driver.usecases.views import SlotView
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import Invalid
from ontick_registry.schedules.document import lookup
from ontick_registry.schedules.draft import spelled_out
from ontick_registry.schedules.fields import CADENCES, FIELDS, read_fields
from ontick_registry.workflows.model import Header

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


def new_draft(space: Workspace) -> Draft:
    names: set[str] = set()
    with suppress(Invalid):
        names = set(stored_secrets(space))
    return Draft(space.machine_zone(), names)


def draft_of(space: Workspace, wanted: str, *, as_copy: bool = False) -> Draft:
    schedule, view, blank = space.find_runnable(wanted), show_schedule(space, wanted), new_draft(space)
    read = read_fields(view.declared)
    fields = {name: read[name] if name in _AS_READ else lookup(view.declared, name) for name in FIELDS if name in read}
    header = space.header_of(schedule.job) or Header()
    if not header.schedule_tz:
        fields["schedule_tz"] = schedule.timing.zone  # Left blank, it would become the machine's.
    given = read.get("input", {})
    if not as_copy:
        return Draft(blank.machine_zone, blank.stored_secrets, fields, given, header, view.id, view.revision, view.next)
    copied = {name: value for name, value in fields.items() if name not in _NOT_COPIED} | {
        "name": f"{view.label} (copy)"
    }
    return Draft(blank.machine_zone, blank.stored_secrets, copied, given, header)


def save(
    space: Workspace,
    draft: Draft,
    opened: Mapping[str, object],
    fields: Mapping[str, object],
    secrets: Mapping[str, str],
    *,
    overwrite: bool = False,
) -> declare.Written:
    """`opened` is what the form held at first: only what differs from it is written to an existing file."""
    whole = spelled_out(fields, space.header_of, machine_zone=space.machine_zone())
    _store(space, secrets)
    changes = {name: whole.get(name) for name in {*opened, *fields} if opened.get(name) != fields.get(name)}
    if draft.id is None:
        unshown = {name: value for name, value in draft.fields.items() if name not in {*opened, *fields, *CADENCES}}
        return declare.create(space, unshown | whole)
    if any(name in changes for name in CADENCES):
        changes |= {name: whole.get(name) for name in CADENCES}
    if "source" in changes:
        changes["resolved_sha"] = whole.get("resolved_sha")
    for name in ("input", "env"):
        before, after = opened.get(name), changes.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            changes[name] = dict.fromkeys(before) | after
    return declare.edit(space, draft.id, changes, revision=None if overwrite else draft.revision)


def try_out(space: Workspace, fields: Mapping[str, object], secrets: Mapping[str, str]) -> Run:
    _store(space, secrets)
    return run_source(space, {**fields, "retries": None, "tags": ["test"]})


def _store(space: Workspace, secrets: Mapping[str, str]) -> None:
    for name, value in secrets.items():
        set_secret(space, name, value)
