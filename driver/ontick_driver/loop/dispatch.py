"""Taking queued runs for this driver to start, and recording what they report."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ontick_driver import consent, lifecycle
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.runs import Taken
from ontick_driver.loop.broken_files import SAVE_TIME
from ontick_driver.loop.claim import Claim
from ontick_driver.records import Outcome, Reason, Run, Standing, Status, StepRecord
from ontick_driver.rules.admit import free_places, retry_delay
from ontick_driver.runner.attempt import Ending, Report
from ontick_registry.durations import format_duration
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.model import AfterSkip

_RECHECK = 50


class Start(NamedTuple):
    run: Run
    last_success: int | None


def take_runs(
    ledger: Ledger,
    catalog: Catalog,
    claim: Claim,
    worker: str,
    now: int,
    *,
    taken: list[Taken],
    max_parallel: int,
    only: str | None,
) -> tuple[list[Start], bool]:
    """The runs that this driver is to start once the transaction commits, and whether there is room for more."""
    free = free_places(max_parallel, len(taken))
    being_cleared = {run.schedule_id for run in taken if run.stop == Status.INTERRUPTED} - {None}
    starts = []
    for run in ledger.runs.ready(now, free, only) if free else ():
        if run.schedule_id in being_cleared:
            ledger.runs.update(run, not_before=now + _RECHECK)
        elif not consent.is_approved(ledger, lifecycle.job_of(run)):
            lifecycle.drop(ledger, run, Outcome.SKIPPED, Reason.CONSENT_REQUIRED, now)
        elif not run.is_tick or _is_still_wanted(ledger, catalog, claim, run, now):
            ledger.runs.update(run, worker=worker)
            cursor = ledger.cursors.get(run.schedule_id) if run.schedule_id is not None else None
            starts.append(Start(run, cursor.last_success if cursor else None))
    return starts, len(starts) < free


def _is_still_wanted(ledger: Ledger, catalog: Catalog, claim: Claim, run: Run, now: int) -> bool:
    """Starting checks pause and removal again, against the file as it is now."""
    schedule_id = run.schedule_id or ""
    if schedule_id not in claim.wake_times:
        catalog.refresh(schedule_id)
    schedule = catalog.own_schedule(schedule_id)
    if (
        schedule
        and schedule.paused_until <= now
        and not claim.moment.all_paused
        and not consent.blocked(ledger, schedule)
    ):
        return True
    claim.look_at([schedule_id])
    current = ledger.runs.get(run.id)
    if current and current.finished_at is None:
        if schedule:
            lifecycle.drop(ledger, current, Outcome.SKIPPED, Reason.PAUSED, now)
        else:
            ledger.runs.update(current, not_before=now + SAVE_TIME)
    return False


def record_reports(
    ledger: Ledger, catalog: Catalog, reports: Iterable[Report], now: int, note: Callable[[str], None]
) -> None:
    steps: dict[str, dict[int, StepRecord]] = {}
    endings: dict[str, tuple[Ending, int]] = {}
    for report in reports:
        of_run = steps.setdefault(report.run_id, {})
        if report.step:
            of_run[report.step.position] = report.step
        if report.ending:
            endings[report.run_id] = report.ending, report.at
    for run_id, records in steps.items():
        run = ledger.runs.get(run_id)
        if run is None or run.finished_at is not None:
            continue
        for record in records.values():
            ledger.steps.save(record)
            run.started_at = run.started_at or record.started_at
        if run_id in endings:
            _end_attempt(ledger, catalog, run, *endings[run_id], now)
            note(
                f"{run.schedule_id or run.workflow}: run {run.id} {run.status}{f': {run.reason}' if run.reason else ''}"
            )
        elif run.status is Status.QUEUED:
            ledger.runs.update(run, status=Status.RUNNING, started_at=run.started_at)


def _end_attempt(ledger: Ledger, catalog: Catalog, run: Run, ending: Ending, at: int, now: int) -> None:
    if ending.status is Status.INTERRUPTED:
        for step in ledger.steps.of(run.id):
            if step.finished_at is None:
                ledger.steps.update(step, status=Status.INTERRUPTED, finished_at=at)
    if ending.status is Status.CANCELLED and run.started_at is None:
        lifecycle.drop(ledger, run, Outcome.SKIPPED, Reason.CANCELLED, at, words=ending.reason)
        return
    delay = (
        None
        if run.stop or not ending.status.is_failure
        else retry_delay(lifecycle.job_of(run), run.attempt, ending.status)
    )
    if delay is not None:
        ledger.runs.update(
            run,
            status=Status.QUEUED,
            reason=f"attempt {run.attempt} {ending.status} ({ending.reason}); retrying after {format_duration(delay)}",
            exit_code=ending.exit_code,
            started_at=run.started_at,
            attempt=run.attempt + 1,
            worker=None,
            not_before=at + delay,
        )
        cursor = ledger.cursors.get(run.schedule_id) if run.schedule_id else None
        if cursor and cursor.standing is Standing.REMOVED:
            lifecycle.drop(ledger, run, Outcome.SKIPPED, Reason.REMOVED, at)
        return
    lifecycle.finish(ledger, run, ending.status, at, reason=ending.reason, exit_code=ending.exit_code)
    schedule = catalog.own_schedule(run.schedule_id) if run.is_tick and run.schedule_id else None
    if schedule and schedule.after_skip is AfterSkip.ON_COMPLETION:
        lifecycle.restart_interval(ledger, schedule.id, now)
