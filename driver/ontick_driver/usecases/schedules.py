"""Looking at schedules: their status, coming slots and history."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ontick_driver import consent
from ontick_driver.records import Cause, Cursor, Line, Outcome, Reason, Standing
from ontick_driver.rules.plan import Moment, cadence_of, is_spent, plan
from ontick_driver.usecases.views import Counts, LineView, ScheduleStatus, ScheduleView, SlotView, instant, slot_time
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.cadence.slots import slots_after
from ontick_registry.cadence.timing import Kind
from ontick_registry.cadence.words import describe
from ontick_registry.errors import Invalid
from ontick_registry.instants import NEVER, next_whole_second
from ontick_registry.schedules.catalog import Entry
from ontick_registry.schedules.document import Document, lookup, parse_document, revision_of
from ontick_registry.schedules.fields import CADENCES
from ontick_registry.schedules.model import DstGap, Schedule
from ontick_registry.text import read_bytes
from ontick_registry.zones import zone_info

SLOTS_SHOWN = 8


def list_schedules(space: Workspace, *, slots: int = 1) -> list[ScheduleView]:
    moment = space.moment()
    return [view_of(space, entry, moment, slots=slots) for _, entry in sorted(space.catalog.load().items())]


def show_schedule(space: Workspace, wanted: str) -> ScheduleView:
    return view_of(space, space.find(wanted), space.moment(), slots=SLOTS_SHOWN)


def schedule_history(space: Workspace, wanted: str, *, limit: int) -> list[LineView]:
    """Newest first."""
    return [_line_view(space, line) for line in space.ledger.history.newest(space.find_id(wanted), limit)]


def declaration_in(space: Workspace, wanted: str, shown: Document) -> tuple[Document, str | None]:
    """The file's own keys out of what `show` printed, and the revision that it was printed at."""
    if "revision" not in shown:
        return shown, None
    view = show_schedule(space, wanted)
    for key, field in (("zone", "schedule_tz"), ("body", "source or command"), ("cadence", "schedule, every or at")):
        if shown["revision"] == view.revision and shown.get(key, getattr(view, key)) != getattr(view, key):
            raise Invalid("this key only reports", f"Change {field} instead", field=key)
    declared = {key: value for key, value in shown.items() if key not in ScheduleView.__struct_fields__}
    # Keys that the view's own hid go back as they were, and a name that the manifest gave is not copied in.
    hidden = {
        key: value for key, value in view.declared.items() if key.strip().lower() in ScheduleView.__struct_fields__
    }
    if shown.get("name") != view.name:
        hidden = {key: value for key, value in hidden.items() if key.strip().lower() != "name"}
        hidden |= {"name": shown["name"]} if shown.get("name") else {}
    merged = declared | hidden
    return {key: merged[key] for key in (*view.declared, *merged) if key in merged}, str(shown["revision"] or "")


def view_of(space: Workspace, entry: Entry, moment: Moment, *, slots: int) -> ScheduleView:
    path, ledger = space.catalog.path_of(entry.id), space.ledger.for_queue(entry.queue or space.queue)
    view = ScheduleView(entry.id, entry.name, ScheduleStatus.INVALID, path, entry.queue)
    view.error = str(entry.error) if entry.error else None
    with suppress(Invalid, OSError):
        content = read_bytes(path)
        view.revision = revision_of(content)
        view.declared = parse_document(content)
    view.body = next(
        (body for name in ("source", "command") if isinstance(body := lookup(view.declared, name), str)), None
    )
    view.in_flight = [run.id for run in ledger.runs.in_flight(entry.id)]
    view.last_decision = next((_line_view(space, line) for line in ledger.history.newest(entry.id, 1)), None)
    cursor = ledger.cursors.get(entry.id)
    if cursor and cursor.standing is not Standing.REMOVED:
        view.counts = Counts(cursor.fired, cursor.succeeded, cursor.failed, cursor.failures_in_a_row)
        view.last_success = instant(cursor.last_success)
    if schedule := entry.schedule:
        planned = plan(ledger.queue, schedule, cursor, moment, consent.blocked(ledger, schedule))
        cursor = planned.cursor
        view.overdue = sum(line.slots for line in planned.lines if line.outcome is Outcome.MISSED)
        view.overdue += bool(planned.fire and planned.fire.reason)
        view.cadence, view.zone = describe(schedule.timing), cursor.zone
        view.next = list(islice(coming_slots(schedule, cursor), slots))
        view.status, view.pause_note = (
            ScheduleStatus.ACTIVE if planned.fire else status_of(schedule, cursor),
            schedule.pause_reason if cursor.paused_until else None,
        )
        view.paused_until = slot_time(cursor.paused_until) if 0 < cursor.paused_until < NEVER else None
        if cursor.blocked is Reason.UPSTREAM_MOVED and not cursor.paused_until:
            asking = any(item.cause is Cause.CHANGED for item in ledger.inbox.open_for(entry.id))
            view.pause_note = (
                f"upstream moved; {'review it in the inbox' if asking else 'you declined, so resume to go on'}"
            )
        if schedule.job.remote:
            view.upstream_error = consent.upstream_error(ledger, schedule.job.remote)
            if cursor.blocked is Reason.CONSENT_REQUIRED:
                view.error = view.upstream_error
                view.cadence = (
                    view.cadence if any(lookup(view.declared, name) for name in CADENCES) else "As its manifest says"
                )
    if entry.queue not in (None, space.queue):
        view.status = ScheduleStatus.FOREIGN
    return view


def status_of(schedule: Schedule, cursor: Cursor) -> ScheduleStatus:
    if cursor.blocked is Reason.CONSENT_REQUIRED:
        return ScheduleStatus.CONSENT_REQUIRED
    has_slots = schedule.timing.kind is not Kind.AT or cadence_of(schedule.timing, cursor).after(cursor.position)
    if is_spent(schedule, cursor) or not has_slots:
        return ScheduleStatus.FINISHED
    return ScheduleStatus.PAUSED if cursor.paused_until or cursor.blocked else ScheduleStatus.ACTIVE


def coming_slots(schedule: Schedule, cursor: Cursor) -> Iterator[SlotView]:
    """The slots that will fire if nothing changes, from a cursor that `plan` has brought up to date."""
    timing, after = schedule.timing, cursor.position
    if cursor.paused_until == NEVER or cursor.blocked:
        return iter(())
    cadence = cadence_of(timing, cursor)
    if cursor.paused_until:
        anchor = next_whole_second(cursor.paused_until)
        cadence = timing.cadence(zone=cursor.zone, anchor=anchor)
        after = max(after, anchor if timing.kind is Kind.EVERY else cursor.paused_until - 1)
    zone = zone_info(cursor.zone)
    slots = slots_after(cadence, after)
    if schedule.dst_gap is DstGap.SKIP:
        slots = (slot for slot in slots if not slot.shifted)
    remaining = None if schedule.max_runs is None else max(0, schedule.max_runs - cursor.fired)
    return (SlotView.of(slot, zone, timing.jitter) for slot in islice(slots, remaining))


def _line_view(space: Workspace, line: Line) -> LineView:
    run = space.ledger.runs.get(line.run_id) if line.run_id else None
    return LineView.of(line, run.status, run.reason) if run else LineView.of(line)
