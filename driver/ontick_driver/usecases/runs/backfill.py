"""Running a schedule for slots that are past, one at a time and in order."""

from datetime import datetime, timedelta, tzinfo
from itertools import takewhile

from msgspec import Struct

from ontick_driver.model.records import new_id
from ontick_driver.model.runs import Hold, Run, Trigger
from ontick_driver.transitions.new_runs import runs_of
from ontick_driver.transitions.slots import plan_without_writing
from ontick_driver.usecases.runs.starting import require_capable_driver
from ontick_driver.usecases.views import SlotView
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.cadence.slots import slots_after
from ontick_registry.errors import Invalid
from ontick_registry.instants import parse_written_time, to_instant
from ontick_registry.schedules.model import DstGap, Schedule
from ontick_registry.zones import zone_info

MAX_SLOTS = 10_000


class Backfill(Struct, frozen=True):
    schedule_id: str
    zone: str
    again: bool
    slots: list[SlotView]
    already_run: list[SlotView]


def preview_backfill(space: Workspace, wanted: str, *, start: str, end: str, again: bool = False) -> Backfill:
    """The past slots from `start` to `end`, both included; a bare date as `end` means all of that day."""
    schedule = space.find_approved(wanted)
    moment = space.moment()
    cursor = plan_without_writing(space.ledger, schedule, space.ledger.cursors.get(schedule.id), moment).cursor
    zone = zone_info(cursor.zone)
    first = _first_instant(start, zone)
    last = _last_instant(end, zone)
    if first > last:
        raise Invalid("it is after --to", "Swap them", field="--from")
    last = min(last, cursor.position if schedule.timing.jitter else moment.now, moment.now)
    cadence = schedule.timing.cadence(zone=cursor.zone, anchor=cursor.anchor)
    if (count := cadence.count(first - 1, last)) > MAX_SLOTS:
        raise Invalid(f"the range holds {count:,} slots", f"Backfill at most {MAX_SLOTS:,} at a time", field="--from")
    slots = list(takewhile(lambda slot: slot.at <= last, slots_after(cadence, first - 1)))
    done = _slots_to_leave_out(space, schedule, {slot.at for slot in slots}, again=again)
    result = Backfill(schedule.id, zone=cursor.zone, again=again, slots=[], already_run=[])
    for slot in slots:
        if slot.shifted and schedule.dst_gap is DstGap.SKIP:
            continue
        if slot.at in done:
            result.already_run.append(SlotView.of(slot, zone))
        else:
            result.slots.append(SlotView.of(slot, zone))
    return result


def start_backfill(space: Workspace, backfill: Backfill) -> list[Run]:
    schedule = space.find_approved(backfill.schedule_id)
    backfill_id = f"backfill:{new_id()}"
    with space.ledger.transaction():
        wanted = {int(slot.scheduled_for) for slot in backfill.slots}
        taken = _slots_to_leave_out(space, schedule, wanted, again=backfill.again)
        runs = [
            run
            for slot in backfill.slots
            if slot.scheduled_for not in taken
            for run in _runs_for(space, schedule, slot, backfill_id)
        ]
        for run in runs[1:]:
            run.held_by = Hold.BACKFILL
        for run in runs:
            space.ledger.runs.add(run)
    space.ledger.wake_drivers()
    return runs


def _slots_to_leave_out(space: Workspace, schedule: Schedule, wanted: set[int], *, again: bool) -> set[int]:
    """The slots that a driver is still going to fire and, unless `again`, those that have had a run."""
    ledger = space.ledger
    owed = plan_without_writing(ledger, schedule, ledger.cursors.get(schedule.id), space.moment()).fire
    slots = {line.last_slot for line in (*ledger.history.waiting(schedule.id), owed) if line}
    if wanted and not again:
        slots |= ledger.runs.slots_run(schedule.id, min(wanted), max(wanted))
        slots |= ledger.past_slots.among(schedule.id, wanted)
    return slots


def _runs_for(space: Workspace, schedule: Schedule, slot: SlotView, backfill_id: str) -> list[Run]:
    """They wait their turn in a concurrency group, whatever its policy."""
    runs = runs_of(space.ledger, schedule, trigger=Trigger.MANUAL, now=space.clock(), tags=["backfill"])
    for run in runs:
        run.scheduled_for = int(slot.scheduled_for)
        run.backfill_id = backfill_id
        run.is_backfill = 1
        require_capable_driver(space, run)
    return runs


def _first_instant(written: str, zone: tzinfo) -> int:
    return to_instant(_parse(written, flag="--from"), zone)


def _last_instant(written: str, zone: tzinfo) -> int:
    when = _parse(written, flag="--to")
    is_a_bare_date = ":" not in written
    if is_a_bare_date:
        return to_instant(when + timedelta(days=1), zone) - 1
    return to_instant(when, zone)


def _parse(written: str, *, flag: str) -> datetime:
    try:
        return parse_written_time(written)
    except Invalid as error:
        raise error.at(field=flag) from None
