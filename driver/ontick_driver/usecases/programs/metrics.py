"""Figures for a monitor."""

from msgspec import Struct

from ontick_driver.ledger.runs import RunFilter
from ontick_driver.model.records import Role
from ontick_driver.model.runs import Trigger
from ontick_driver.model.slots import Cursor, FileState
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.durations import DAY

RECENT_RUNS = 200


class Measures(Struct, frozen=True):
    now: int
    drivers: int
    open_items: int
    running: int
    queued: int
    schedules: list[Cursor]
    slots_of_last_day: list[tuple[str, str | None, int]]  # Outcome, reason and count.
    events_of_last_day: list[tuple[str, str, str | None, int]]  # Trigger, outcome, reason and count.
    events_waiting: dict[str, int]  # By schedule.
    lateness: list[int]  # Of recent fires, in milliseconds, least first.


def measure(space: Workspace) -> Measures:
    ledger = space.ledger
    now = space.clock()
    lateness = []
    for run in ledger.runs.search(RunFilter(trigger=Trigger.SCHEDULE, identity=space.identity), RECENT_RUNS):
        if run.started_at and run.scheduled_for and run.schedule_id:
            entry = space.catalog.refresh(run.schedule_id)
            jitter = entry.schedule.timing.jitter if entry and entry.schedule else 0
            lateness.append(max(0, run.started_at - run.scheduled_for - jitter))
    online = [it for it in ledger.drivers.of_identity() if it.role is Role.ONLINE and ledger.liveness.is_alive(it.id)]
    return Measures(
        now=now,
        drivers=len(online),
        open_items=len(ledger.inbox.all_open()),
        running=len(ledger.runs.active_summaries()),
        queued=len(ledger.runs.queued()),
        schedules=[cursor for cursor in ledger.cursors.all() if cursor.file_state is not FileState.REMOVED],
        slots_of_last_day=ledger.history.outcomes_since(now - DAY),
        events_of_last_day=ledger.events.outcomes_since(now - DAY),
        events_waiting={it: ledger.history.count_waiting_events(it) for it in ledger.history.ids_with_waiting_events()},
        lateness=sorted(lateness),
    )
