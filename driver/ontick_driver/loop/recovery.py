"""Picking up after drivers that died, after an outage, and after a wrong clock."""

import os
from collections import defaultdict

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import HELD, Line, Outcome, Role, Run, Status, Trigger, Worker
from ontick_driver.rules.plan import GRACE, may_start_late
from ontick_driver.runner.logs import log_path
from ontick_driver.transitions import endings
from ontick_registry.durations import DAY
from ontick_registry.home import Home
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.model import Missed


def dead_peers(ledger: Ledger, me: Worker) -> list[Worker]:
    return [peer for peer in ledger.workers.of_queue() if peer.id != me.id and not ledger.liveness.is_alive(peer.id)]


def adopt_runs(ledger: Ledger, home: Home, dead: Worker, me: Worker, now: int) -> list[Run]:
    """Requeue a dead driver's runs that never had a process. Returns the others, whose survivors must be ended."""
    adopted = []
    for run in ledger.runs.taken():
        if run.worker != dead.id:
            continue
        marked = _marked_at(log_path(home, run.id, run.attempt))
        # The marker is not synced, so its absence proves nothing about an earlier boot, or another host.
        if (
            marked
            or ledger.is_pooled
            or run.status is Status.RUNNING
            or run.stop is Status.INTERRUPTED
            or dead.boot != me.boot
        ):
            started_at = run.started_at or min(max(marked or 0, run.created_at), now)
            ledger.runs.update(run, worker=me.id, stop=Status.INTERRUPTED, started_at=started_at)
            adopted.append(run)
        else:
            give_back(ledger, run, now)
    ledger.workers.delete(dead)
    ledger.liveness.end(dead.id)
    return adopted


def give_back(ledger: Ledger, run: Run, now: int) -> None:
    """A taken run that never had a process is queued again, unless it was cancelled meanwhile."""
    if run.stop:
        endings.drop(ledger, run, Outcome.SKIPPED, Reason.CANCELLED, now, words=run.reason)
    else:
        ledger.runs.update(run, worker=None)


def _marked_at(marker: str) -> int | None:
    try:
        return os.stat(marker).st_mtime_ns // 1_000_000
    except FileNotFoundError:
        return None


def apply_missed_rule(ledger: Ledger, catalog: Catalog, now: int, *, sparing: str | None) -> None:
    """After an outage, of each schedule's unstarted slots at most the newest still runs."""
    unstarted: dict[str, list[tuple[int, Run | Line]]] = defaultdict(list)
    for schedule_id in ledger.history.ids_waiting():
        unstarted[schedule_id] += [(line.last_slot, line) for line in ledger.history.waiting(schedule_id)]
    # A command that is waiting for its own runs is their driver.
    attended = any(it.role is Role.SOLO and ledger.liveness.is_alive(it.id) for it in ledger.workers.of_queue())
    for run in ledger.runs.queued():
        if (sparing and sparing in (run.id, run.lane)) or (attended and not run.is_tick):
            continue
        if run.status is Status.SLEEPING or run.trigger is Trigger.HANDLER:  # Word of a failure is better late.
            continue
        if run.is_tick and run.attempt == 1:
            unstarted[run.schedule_id or ""].append((run.scheduled_for or 0, run))
        elif run.lane or (now - _ready_since(run) > GRACE and not _catches_up(catalog, run)):
            endings.drop(ledger, run, Outcome.MISSED, Reason.OFFLINE, now)

    for schedule_id, slots in unstarted.items():
        catalog.refresh(schedule_id)
        schedule = catalog.own_schedule(schedule_id)
        slots.sort(key=lambda pair: pair[0])
        newest = slots[-1][0]
        if schedule and may_start_late(schedule, newest, now):
            slots = [pair for pair in slots if pair[0] != newest]  # Tick handlers give a slot several runs.
        for _, left in slots:
            if isinstance(left, Run):
                endings.drop(ledger, left, Outcome.MISSED, Reason.OFFLINE, now)
            else:
                endings.resolve(ledger, left, Outcome.MISSED, Reason.OFFLINE, now)


def _ready_since(run: Run) -> int:
    return max(0 if run.not_before >= HELD else run.not_before, run.retried_at or run.created_at)


def _catches_up(catalog: Catalog, run: Run) -> bool:
    entry = catalog.refresh(run.schedule_id) if run.is_tick and run.schedule_id else None
    return bool(entry and entry.schedule and entry.schedule.missed is Missed.CATCH_UP_ONCE)


def pull_back_delays(ledger: Ledger, now: int) -> None:
    """No delay is longer than a day, so one that ends later than that was set by a wrong clock."""
    for run in ledger.runs.delayed_beyond(now + DAY):
        ledger.runs.update(run, not_before=now)
