"""Picking up after drivers that died, after an outage, and after a wrong clock."""

import os
from collections import defaultdict

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.runs import ChosenRuns
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import DriverRecord, Role
from ontick_driver.model.runs import Run, Status, Trigger
from ontick_driver.model.slots import HistoryLine, Outcome
from ontick_driver.rules.plan import GRACE, may_start_late
from ontick_driver.runner.logs import log_path
from ontick_driver.transitions import endings, runs
from ontick_registry.durations import DAY
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.model import Missed


def dead_drivers(ledger: Ledger, me: DriverRecord) -> list[DriverRecord]:
    others = (driver for driver in ledger.drivers.of_identity() if driver.id != me.id)
    return [driver for driver in others if not ledger.liveness.is_alive(driver.id)]


def adopt_runs(ledger: Ledger, dead: DriverRecord, me: DriverRecord, now: int) -> list[Run]:
    """Give back a dead driver's runs that never had a process. Returns the others, whose survivors must be ended."""
    # The marker is not synced, so its absence proves nothing about an earlier boot, or another host.
    can_trust_markers = not ledger.is_pooled and dead.boot == me.boot
    adopted = []
    for run in ledger.runs.active():
        if run.driver_id != dead.id:
            continue
        marked_at = _marked_at(log_path(ledger.home, run.id, run.attempt))
        had_a_process = marked_at or run.status is Status.RUNNING or run.stop is Status.INTERRUPTED
        if had_a_process or not can_trust_markers:
            runs.adopt(ledger, run, me.id, started_at=min(max(marked_at or 0, run.created_at), now))
            adopted.append(run)
        else:
            endings.give_back_or_drop(ledger, run, now)
    ledger.drivers.delete(dead)
    ledger.liveness.end(dead.id)
    return adopted


def _marked_at(marker: str) -> int | None:
    try:
        return os.stat(marker).st_mtime_ns // 1_000_000
    except FileNotFoundError:
        return None


def apply_missed_rule(ledger: Ledger, catalog: Catalog, now: int, *, sparing: ChosenRuns | None) -> None:
    """After an outage, of each schedule's unstarted slots at most the newest still runs. A held one waits on."""
    unstarted: dict[str, list[Run | HistoryLine]] = defaultdict(list)
    for schedule_id in ledger.history.ids_waiting():
        if queued := [line for line in ledger.history.waiting(schedule_id) if not line.is_held]:
            unstarted[schedule_id] += queued
    # A command that is waiting for its own runs is their driver.
    solos = (driver for driver in ledger.drivers.of_identity() if driver.role is Role.SOLO)
    is_a_command_waiting = any(ledger.liveness.is_alive(driver.id) for driver in solos)
    for run in ledger.runs.queued():
        if (sparing and sparing.includes(run)) or (is_a_command_waiting and not run.is_for_a_slot):
            continue
        if run.status is Status.SLEEPING or run.trigger is Trigger.HANDLER:  # Word of a failure is better late.
            continue
        if run.event_id and run.is_automatic:  # No later event would make up for it.
            continue
        if run.is_for_a_slot and run.attempt == 1:
            unstarted[run.schedule_id or ""].append(run)
        elif run.backfill_id or (now - _ready_since(run) > GRACE and not _catches_up(catalog, run)):
            endings.drop(ledger, run, Outcome.MISSED, Reason.OFFLINE, now)
    for schedule_id, left in unstarted.items():
        _miss_all_but_the_newest(ledger, catalog, schedule_id, left, now)


def _miss_all_but_the_newest(
    ledger: Ledger, catalog: Catalog, schedule_id: str, left: list[Run | HistoryLine], now: int
) -> None:
    catalog.refresh(schedule_id)
    schedule = catalog.own_schedule(schedule_id)
    newest = max(map(_slot_of, left))
    if schedule and may_start_late(schedule, newest, now):
        left = [it for it in left if _slot_of(it) != newest]  # Tick handlers give a slot several runs.
    for it in sorted(left, key=_slot_of):
        if isinstance(it, Run):
            endings.drop(ledger, it, Outcome.MISSED, Reason.OFFLINE, now)
        else:
            endings.settle_line(ledger, it, Outcome.MISSED, Reason.OFFLINE, now)


def _slot_of(it: Run | HistoryLine) -> int:
    return it.last_slot if isinstance(it, HistoryLine) else it.scheduled_for or 0


def _ready_since(run: Run) -> int:
    return max(0 if run.held_by else run.not_before, run.retried_at or run.created_at)


def _catches_up(catalog: Catalog, run: Run) -> bool:
    entry = catalog.refresh(run.schedule_id) if run.is_for_a_slot and run.schedule_id else None
    return bool(entry and entry.schedule and entry.schedule.missed is Missed.CATCH_UP_ONCE)


def pull_back_delays(ledger: Ledger, now: int) -> None:
    """No delay is longer than a day, so one that ends later than that was set by a wrong clock."""
    for run in ledger.runs.delayed_beyond(now + DAY):
        runs.put_off(ledger, run, now)
