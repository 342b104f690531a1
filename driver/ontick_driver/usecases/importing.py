"""Bringing schedules in from a crontab, from Cori, or from a project file. Each shows a plan before it acts."""

import hashlib
import json
import os
import re
import subprocess
import unicodedata
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from ontick_driver.usecases import declare
from ontick_driver.usecases.removal import remove
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.cadence.timing import Kind
from ontick_registry.cadence.words import describe
from ontick_registry.errors import Invalid, OntickError
from ontick_registry.host.machine import boot_id
from ontick_registry.importing import crontab
from ontick_registry.importing.cori import read_cori_schedule
from ontick_registry.importing.project import read_project
from ontick_registry.schedules.document import Document, lookup, parse_document
from ontick_registry.schedules.draft import validate
from ontick_registry.schedules.fields import read_fields
from ontick_registry.text import MAX_FILE_BYTES, decode
from ontick_registry.workflows.yaml_fields import located

STILL_IN_CRON = "Your crontab is unchanged, so cron will still fire these too. Remove them with `crontab -e`."
_ORIGIN = "_origin"  # Kept in the file, so that a schedule is known again however it has been edited.


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    UNCHANGED = "unchanged"
    REMOVE = "remove"
    ORPHANED = "orphaned"
    REFUSED = "refused"


class Change(Struct):
    action: Action
    id: str | None = None
    origin: str = ""
    cadence: str = ""
    body: str = ""
    notes: list[str] = []
    can_catch_up: bool = False
    document: Document = {}


def own_crontab() -> bytes:
    try:
        done = subprocess.run(["crontab", "-l"], capture_output=True, stdin=subprocess.DEVNULL, timeout=30)
    except (FileNotFoundError, subprocess.TimeoutExpired):
        raise OntickError("There is no working `crontab` command here. Name a file instead.") from None
    if done.returncode:
        raise OntickError(f"There is no crontab to read: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def require_a_users_crontab(file: str) -> None:
    if (path := os.path.realpath(file)) == "/etc/crontab" or path.startswith("/etc/cron.d/"):
        raise OntickError("A system crontab names a user on each line. Copy your lines to a file without that column.")


def plan_crontab(space: Workspace, content: bytes) -> list[Change]:
    if len(content) > MAX_FILE_BYTES:
        raise OntickError("The crontab is over 1 MiB. Split it.")
    existing, changes, uses = _existing(space), [], Counter[str]()
    known, taken = {str(document.get(_ORIGIN)): name for name, document in existing.items()}, set(existing)
    for job in crontab.read_crontab(decode(content), machine_zone=space.machine_zone()):
        place = f"line {job.line}"
        try:
            if isinstance(job, crontab.Refusal):
                raise job.error
            meaning = json.dumps([job.fields.get(name) for name in ("schedule", "command", "stdin", "env")])
            uses[meaning] += 1
            digest = hashlib.sha256(f"{meaning}{uses[meaning]}{space.queue}".encode()).hexdigest()[:12]
            if schedule_id := known.get(f"crontab {digest}"):
                changes.append(_change(space, Action.UNCHANGED, schedule_id, place, _whole(space, job.fields)))
                continue
            slug = _slug(str(job.fields.get("name", "")))
            taken.add(schedule_id := slug if slug and slug not in taken else f"{slug}-{digest[:6]}" if slug else digest)
            document = _whole(space, job.fields) | {_ORIGIN: f"crontab {digest}"}
            changes.append(_change(space, Action.CREATE, schedule_id, place, document, job.notes))
        except Invalid as error:
            changes.append(Change(Action.REFUSED, None, place, body=job.text, notes=[str(error)]))
    gone = {known[it] for it in known if it.startswith("crontab ")} - {change.id for change in changes}
    forms = {trait: name for name in sorted(gone) for trait in _traits(existing[name])}
    return [_unless_changed_form(change, forms) for change in changes]


def _traits(document: Document) -> list[str]:
    return [f"{field} {value}" for field in ("command", "name") if (value := lookup(document, field))]


def _unless_changed_form(change: Change, earlier: Mapping[str, str]) -> Change:
    """Beside the schedule that its old line made, the job would run twice. Over it, edits made here would be lost."""
    alike = next((earlier[it] for it in _traits(change.document) if it in earlier), None)
    if change.action is not Action.CREATE or alike is None:
        return change
    note = f"It looks like {alike}, imported from a line that has changed. Edit that, or remove it and import again."
    return Change(Action.REFUSED, None, change.origin, change.cadence, change.body, [note])


def plan_cori(space: Workspace, folder: str | None) -> list[Change]:
    root = Path(folder or os.environ.get("CORI_HOME") or "~/.cori").expanduser()
    root = root / "schedules" if (root / "schedules").is_dir() else root
    if not root.is_dir():
        raise OntickError(f"There is no folder {root}. Name the one that holds Cori's schedule files.")
    existing, changes = _existing(space), []
    for file in sorted(root.glob("*.json")):
        try:
            declare.require_usable_id(file.stem)
            fields, notes = read_cori_schedule(file)
            if file.stem in existing and existing[file.stem].get(_ORIGIN) != "cori":
                raise Invalid("another schedule has this id", "Rename one of the files")
            action = Action.UNCHANGED if file.stem in existing else Action.CREATE
            changes.append(
                _change(space, action, file.stem, file.name, _whole(space, fields) | {_ORIGIN: "cori"}, notes)
            )
        except Invalid as error:
            changes.append(Change(Action.REFUSED, None, file.name, notes=[str(error)]))
    return changes


def plan_project(space: Workspace, path: str, *, prune: bool) -> list[Change]:
    """One mistake refuses the whole file, so that a typo never prunes."""
    file, existing, changes = Path(path).expanduser().resolve(), _existing(space), []
    origin, declarations = f"apply {file}", read_project(file)
    for declared in declarations:
        old = existing.get(declared.id)
        try:
            declare.require_usable_id(declared.id)
            if old is not None and old.get(_ORIGIN) != origin:
                raise Invalid(
                    f"there is a schedule {declared.id} that this file did not make", "Rename one", field="id"
                )
            document = _whole(space, _with_local_decisions(declared.fields, old or {}), base=str(file.parent)) | {
                _ORIGIN: origin
            }
        except Invalid as error:
            raise located(error, declared.written).at(file=file) from None
        differing = sorted(
            name for name in {*document, *(old or {})} if old is not None and old.get(name) != document.get(name)
        )
        action = Action.CREATE if old is None else Action.UPDATE if differing else Action.UNCHANGED
        notes = [f"Changes {', '.join(differing)}."] if differing else []
        changes.append(_change(space, action, declared.id, f"line {declared.written.line}", document, notes))
    for name in sorted(existing.keys() - {declared.id for declared in declarations}):
        if existing[name].get(_ORIGIN) == origin:
            note = "It is no longer in the file." + ("" if prune else " --prune removes it.")
            changes.append(Change(Action.REMOVE if prune else Action.ORPHANED, name, notes=[note]))
    return changes


def carry_out(space: Workspace, changes: list[Change], *, catch_up: bool = False) -> None:
    for change in changes:
        if change.id is None:
            continue
        document = change.document | ({"missed": "catch-up-once"} if catch_up and change.can_catch_up else {})
        owner = space.for_queue(read_fields(document)["identity"]) if document else _owner_of(space, change.id)
        with owner.ledger.transaction():
            if change.action is Action.CREATE:
                declare.create(owner, document, schedule_id=change.id)
                cursor = owner.ledger.cursors.get(change.id)
                if cursor and cursor.timing.startswith(Kind.REBOOT):  # This boot's run was cron's.
                    owner.ledger.cursors.update(cursor, boot=boot_id())
            elif change.action is Action.UPDATE:
                declare.replace(_owner_of(space, change.id), change.id, document)
            elif change.action is Action.REMOVE:
                remove(owner, change.id)


def _owner_of(space: Workspace, schedule_id: str) -> Workspace:
    return space.for_queue(space.find(schedule_id, exact=True).queue or space.queue)


def _with_local_decisions(fields: Mapping[str, object], old: Document) -> dict[str, object]:
    """A pause, an approval and the zone in force were decided here, and stay unless the file speaks of them."""
    kept = [] if fields.keys() & {"enabled", "pause_until"} else ["enabled", "pause_reason", "pause_until"]
    kept += ["resolved_sha"] if fields.get("source") == lookup(old, "source") else []
    kept += [] if "source" in fields or "TZ=" in str(fields.get("schedule")) else ["schedule_tz"]
    return {name: old[name] for name in kept if name in old} | dict(fields)


def _whole(space: Workspace, fields: Mapping[str, object], *, base: str | None = None) -> Document:
    """Through JSON, so that it compares equal to a file that says the same."""
    return dict(json.loads(json.dumps(declare.document_for(space, fields, base=base))))


def _change(
    space: Workspace, action: Action, schedule_id: str, origin: str, document: Document, notes: list[str] | None = None
) -> Change:
    schedule = validate(document, space.header_of)
    can_catch_up = action is Action.CREATE and schedule.timing.is_daily_or_slower and "missed" not in document
    return Change(
        action, schedule_id, origin, describe(schedule.timing), schedule.job.body, notes or [], can_catch_up, document
    )


def _existing(space: Workspace) -> dict[str, Document]:
    documents: dict[str, Document] = {}
    for schedule_id in space.catalog.list_ids():
        documents[schedule_id] = {}
        with suppress(Invalid, OSError):
            documents[schedule_id] = parse_document(space.catalog.content_of(schedule_id))
    return documents


def _slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return re.sub("[^a-z0-9]+", "-", plain)[:40].strip("-")
