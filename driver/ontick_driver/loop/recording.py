"""Recording what a driver's attempts report."""

from collections.abc import Callable, Iterable

from ontick_driver.alerts.deciding import Alerts
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.loop.announcing import announce
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import Outcome, Run, Standing, Status, StepRecord
from ontick_driver.rules.admit import retry_delay
from ontick_driver.runner.reports import Ending, Report
from ontick_driver.transitions import endings, progress
from ontick_driver.transitions.gates import Refused, condition_was_met
from ontick_registry.durations import format_duration
from ontick_registry.instants import format_instant
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.model import AfterSkip, Missed


def record_reports(
    ledger: Ledger, catalog: Catalog, alerts: Alerts, reports: Iterable[Report], now: int, note: Callable[[str], None]
) -> None:
    steps: dict[str, dict[int, StepRecord]] = {}
    endings: dict[str, Report] = {}
    for report in reports:
        of_run = steps.setdefault(report.run_id, {})
        if report.step:
            of_run[report.step.position] = report.step
        if report.ending:
            endings[report.run_id] = report
    for run_id, records in steps.items():
        run = ledger.runs.get(run_id)
        if run is None or run.finished_at is not None:
            continue
        for record in records.values():
            ledger.steps.save(record)
            run.started_at = run.started_at or record.started_at
        if (last := endings.get(run_id)) and last.ending and last.ending.status is Status.SKIPPED:
            _take_back(ledger, catalog, run, last.ending.reason, now)
        elif last and last.ending and last.ending.status is Status.QUEUED:
            _replace_others(ledger, catalog, run, now)
        elif last and last.ending:
            _add_cost(ledger, run, last.cost)
            _end_attempt(ledger, catalog, run, last.ending, last.at, now)
            if run.finished_at is not None:
                announce(ledger, alerts, run, now)
            note(
                f"{run.schedule_id or run.workflow}: run {run.id} {run.status}"
                + (f": {run.reason}" if run.reason else "")
            )
        elif run.status is not Status.RUNNING:
            ledger.runs.update(
                run, status=Status.RUNNING, started_at=run.started_at, reason=run.reason if run.stop else None
            )


def _take_back(ledger: Ledger, catalog: Catalog, run: Run, answer: str | None, now: int) -> None:
    """Its `when` said no, so the slot has not fired and there was no run."""
    schedule_id, schedule = run.schedule_id or "", catalog.own_schedule(run.schedule_id or "")
    line = ledger.history.fired(schedule_id, run.scheduled_for or 0)
    is_newest = line is not None and ledger.history.newest(schedule_id, 1)[0].seq == line.seq
    asks_again = is_newest and schedule is not None and schedule.missed is Missed.CATCH_UP_ONCE
    outcome = Outcome.WAITING if asks_again else Outcome.SKIPPED
    endings.drop(ledger, run, outcome, Reason.WHEN, now)
    ledger.runs.delete(run)
    cursor = ledger.cursors.get(schedule_id)
    if cursor is None or line is None or ledger.history.fired(schedule_id, line.last_slot):
        return  # Another tick handler still stands for the slot.
    ledger.history.update(line, outcome=outcome, reason=Reason.WHEN, run_id=None, detail=answer)
    if cursor.ticks == run.tick:
        ledger.cursors.update(cursor, ticks=run.tick - 1)
    if cursor.standing is not Standing.REMOVED:
        progress.slot_came_to_nothing(ledger, cursor, line, now)


def _replace_others(ledger: Ledger, catalog: Catalog, run: Run, now: int) -> None:
    """Its `when`, which it asked first, said yes. It may have been cancelled or paused in the meantime."""
    schedule = catalog.own_schedule(run.schedule_id or "")
    if run.stop:
        endings.drop(ledger, run, Outcome.SKIPPED, Reason.CANCELLED, now, words=run.reason)
    elif schedule is None:
        endings.drop(ledger, run, Outcome.SKIPPED, Reason.REMOVED, now)
    elif max(schedule.paused_until, ledger.marks.standstill()[1]) > now:
        endings.drop(ledger, run, Outcome.SKIPPED, Reason.PAUSED, now)
    else:
        try:
            condition_was_met(ledger, run, schedule, now)
        except Refused as refusal:
            endings.drop(ledger, run, Outcome.SKIPPED, refusal.reason, now)
            if cursor := ledger.cursors.get(schedule.id):
                progress.run_was_replaced(ledger, cursor, run, refusal.reason.words, now)


def _add_cost(ledger: Ledger, run: Run, total: int) -> None:
    if total > run.cost:
        if run.schedule_id and (cursor := ledger.cursors.get(run.schedule_id)):
            ledger.cursors.update(cursor, cost=cursor.cost + total - run.cost)
        ledger.runs.update(run, cost=total)


def _end_attempt(ledger: Ledger, catalog: Catalog, run: Run, ending: Ending, at: int, now: int) -> None:
    for step in ledger.steps.of(run.id) if run.stop is Status.INTERRUPTED else ():
        if step.finished_at is None:
            ledger.steps.update(step, status=ending.status, finished_at=at)
    if ending.status is Status.SLEEPING:
        if run.stop is not Status.CANCELLED:
            _put_off(
                ledger,
                run,
                at + ending.sleep,
                now,
                status=Status.SLEEPING,
                reason=f"sleeping until {format_instant(at + ending.sleep)}",
            )
            return
        ending = Ending(Status.CANCELLED, run.reason)
    if ending.status is Status.CANCELLED and run.started_at is None:
        endings.drop(ledger, run, Outcome.SKIPPED, Reason.CANCELLED, at, words=ending.reason)
        return
    may_retry = ending.status.is_failure and not (run.stop or ending.is_final) and not _was_removed(ledger, run)
    if may_retry and (delay := retry_delay(run.snapshot, run.failures + 1, ending.status)) is not None:
        reason = f"attempt {run.attempt} {ending.status} ({ending.reason}); retrying after {format_duration(delay)}"
        afresh = {"failures": run.failures + 1, "resumes_from": run.attempt + 1, "exit_code": ending.exit_code}
        _put_off(
            ledger, run, at + delay, now, status=Status.QUEUED, reason=reason, last_failure=ending.reason, **afresh
        )
        return
    endings.finish(ledger, run, ending.status, at, reason=ending.reason, exit_code=ending.exit_code)
    schedule = catalog.own_schedule(run.schedule_id) if run.is_tick and run.schedule_id else None
    if schedule and schedule.after_skip is AfterSkip.ON_COMPLETION:
        endings.restart_interval(ledger, schedule.id, now)


def _was_removed(ledger: Ledger, run: Run) -> bool:
    cursor = ledger.cursors.get(run.schedule_id) if run.schedule_id else None
    return cursor is not None and cursor.standing is Standing.REMOVED


def _put_off(ledger: Ledger, run: Run, until: int, now: int, **changes: object) -> None:
    ledger.runs.update(
        run, started_at=run.started_at, attempt=run.attempt + 1, worker=None, stop=None, not_before=until, **changes
    )
    if run.schedule_id and (cursor := ledger.cursors.get(run.schedule_id)):
        progress.attempt_came_to_an_end(ledger, cursor, run, now)
