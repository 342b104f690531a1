"""Running a schedule for slots that are past, one at a time and in order."""

from datetime import timedelta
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
    schedule, moment = space.find_approved(wanted), space.moment()
    cursor = plan_without_writing(space.ledger, schedule, space.ledger.cursors.get(schedule.id), moment).cursor
    zone = zone_info(cursor.zone)
    first, last = _bound(start, "from", cursor.zone), _bound(end, "to", cursor.zone)
    if first > last:
        raise Invalid("it is after --to", "Swap them", field="--from")
    last = min(last, cursor.position if schedule.timing.jitter else moment.now, moment.now)
    cadence = schedule.timing.cadence(zone=cursor.zone, anchor=cursor.anchor)
    if (count := cadence.count(first - 1, last)) > MAX_SLOTS:
        raise Invalid(f"the range holds {count:,} slots", f"Backfill at most {MAX_SLOTS:,} at a time", field="--from")
    slots = list(takewhile(lambda slot: slot.at <= last, slots_after(cadence, first - 1)))
    done = _spoken_for(space, schedule, {slot.at for slot in slots}, again=again)
    result = Backfill(schedule.id, cursor.zone, again, [], [])
    for slot in slots:
        if not (slot.shifted and schedule.dst_gap is DstGap.SKIP):
            (result.already_run if slot.at in done else result.slots).append(SlotView.of(slot, zone))
    return result


def start_backfill(space: Workspace, backfill: Backfill) -> list[Run]:
    schedule, backfill_id = space.find_approved(backfill.schedule_id), f"backfill:{new_id()}"
    with space.ledger.transaction():
        taken = _spoken_for(space, schedule, {int(it.scheduled_for) for it in backfill.slots}, again=backfill.again)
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


def _spoken_for(space: Workspace, schedule: Schedule, wanted: set[int], *, again: bool) -> set[int]:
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
        run.scheduled_for, run.backfill_id = int(slot.scheduled_for), backfill_id
        run.is_backfill = 1
        require_capable_driver(space, run)
    return runs


def _bound(written: str, flag: str, zone: str) -> int:
    try:
        when = parse_written_time(written)
    except Invalid as error:
        raise error.at(field=f"--{flag}") from None
    whole_day = flag == "to" and ":" not in written
    return to_instant(when + timedelta(days=whole_day), zone_info(zone)) - whole_day
