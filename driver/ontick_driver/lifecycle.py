"""The changes that a run goes through in the ledger. Each is made inside the caller's transaction."""

from ontick_driver import attention
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.reasons import Reason
from ontick_driver.records import HELD, Line, Outcome, Run, Standing, Status, Trigger
from ontick_registry.cadence.timing import Kind, Timing
from ontick_registry.instants import NEVER, next_whole_second


def finish(
    ledger: Ledger, run: Run, status: Status, now: int, *, reason: str | None, exit_code: int | None = None
) -> None:
    ledger.runs.update(
        run, status=status, reason=reason, exit_code=exit_code, started_at=run.started_at, finished_at=now, stop=None
    )
    members = ledger.runs.in_group(run.concurrency_group) if run.concurrency_group else []
    for held in (member for member in members if member.not_before == HELD):
        ledger.runs.update(held, not_before=0, reason=None)
        if not (held.requires or ledger.is_pooled):  # One that no driver can take must not hold up the next.
            break
    if run.trigger is Trigger.HANDLER:
        attention.handler_ended(ledger, run, now)
    if run.lane:
        for head in ledger.runs.in_lane(run.lane, 1):
            if head.not_before == NEVER:
                ledger.runs.update(head, not_before=0)
    elif run.schedule_id is not None and (cursor := ledger.cursors.get(run.schedule_id)):
        if status is Status.SUCCEEDED:
            ledger.cursors.update(
                cursor, succeeded=cursor.succeeded + 1, failures_in_a_row=0, last_success=run.started_at
            )
        elif status.is_failure:
            ledger.cursors.update(cursor, failed=cursor.failed + 1, failures_in_a_row=cursor.failures_in_a_row + 1)
        if cursor.standing is not Standing.REMOVED:
            attention.run_ended(ledger, cursor, run, now)


def restart_interval(ledger: Ledger, schedule_id: str, now: int) -> None:
    """For `after_skip: on_completion`, when the run that caused a skip has ended."""
    cursor = ledger.cursors.get(schedule_id)
    if cursor and cursor.skips_in_a_row and Timing.from_key(cursor.timing).kind is Kind.EVERY:
        ledger.cursors.update(cursor, anchor=next_whole_second(now))


def drop(ledger: Ledger, run: Run, outcome: Outcome, reason: Reason, now: int, *, words: str | None = None) -> None:
    """End a run that has no process. If it never had one, its slot did not fire after all."""
    if run.attempt > 1 and reason is not Reason.CANCELLED:
        finish(ledger, run, Status.FAILED, now, reason=f"not retried: {reason.words}", exit_code=run.exit_code)
        return
    finish(
        ledger, run, Status.CANCELLED, now, reason=words or f"never started: {reason.words}", exit_code=run.exit_code
    )
    if run.attempt == 1 and run.is_tick and run.schedule_id is not None and run.scheduled_for is not None:
        if "\nhandler:" in run.tags and ledger.runs.slots_run(run.schedule_id, run.scheduled_for, run.scheduled_for):
            return  # Another tick handler ran for it.
        if line := ledger.history.fired(run.schedule_id, run.scheduled_for):
            resolve(ledger, line, outcome, reason, now)
        if cursor := ledger.cursors.get(run.schedule_id):
            ledger.cursors.update(cursor, fired=max(0, cursor.fired - 1))


def resolve(ledger: Ledger, line: Line, outcome: Outcome, reason: Reason, now: int) -> None:
    ledger.history.update(line, outcome=outcome, reason=reason, decided_at=now)
    if outcome is Outcome.MISSED and (cursor := ledger.cursors.get(line.schedule_id)):
        attention.slots_lost(ledger, line, Timing.from_key(cursor.timing), now)


def cancel(ledger: Ledger, run: Run, now: int, *, words: str) -> None:
    """End a run now if no driver has it, else ask that driver to."""
    if run.worker is None:
        drop(ledger, run, Outcome.SKIPPED, Reason.CANCELLED, now, words=words)
    elif run.stop is None:
        ledger.runs.update(run, stop=Status.CANCELLED, reason=words)


def withdraw(ledger: Ledger, schedule_id: str, reason: Reason, now: int) -> None:
    """A paused or removed schedule gives up the slots that have not started."""
    for line in ledger.history.waiting(schedule_id):
        resolve(ledger, line, Outcome.SKIPPED, reason, now)
    for run in ledger.runs.in_flight(schedule_id):
        if run.worker is None and (
            run.awaits_its_schedule or (reason is Reason.REMOVED and run.status is Status.QUEUED)
        ):
            drop(ledger, run, Outcome.SKIPPED, reason, now)
