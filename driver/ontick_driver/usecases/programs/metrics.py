"""Figures for a monitor."""

from msgspec import Struct

from ontick_driver.ledger.runs import RunFilter
from ontick_driver.model.records import Cursor, Role, Standing, Trigger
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
    lateness: list[int]  # Of recent fires, in milliseconds, least first.


def measure(space: Workspace) -> Measures:
    ledger, now = space.ledger, space.clock()
    lateness = []
    for run in ledger.runs.search(RunFilter(trigger=Trigger.SCHEDULE, queue=space.queue), RECENT_RUNS):
        if run.started_at and run.scheduled_for and run.schedule_id:
            entry = space.catalog.refresh(run.schedule_id)
            jitter = entry.schedule.timing.jitter if entry and entry.schedule else 0
            lateness.append(max(0, run.started_at - run.scheduled_for - jitter))
    return Measures(
        now,
        sum(it.role is Role.ONLINE and ledger.liveness.is_alive(it.id) for it in ledger.workers.of_queue()),
        len(ledger.inbox.all_open()),
        len(ledger.runs.taken_briefly()),
        len(ledger.runs.queued()),
        [cursor for cursor in ledger.cursors.all() if cursor.standing is not Standing.REMOVED],
        ledger.history.outcomes_since(now - DAY),
        sorted(lateness),
    )
