"""The changes that a run goes through in the ledger. Each is made inside the caller's transaction."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import HELD, Cursor, Line, Outcome, Run, Standing, Status, Trigger
from ontick_driver.transitions import inbox, progress
from ontick_registry.cadence.timing import Kind, Timing
from ontick_registry.instants import NEVER, next_whole_second


def finish(
    ledger: Ledger, run: Run, status: Status, now: int, *, reason: str | None, exit_code: int | None = None
) -> None:
    """The one way in which a run ends. A failure stays marked until a driver has announced it."""
    ledger.runs.update(
        run,
        status=status,
        reason=reason,
        exit_code=exit_code,
        started_at=run.started_at,
        finished_at=now,
        stop=None,
        announced=0 if status.is_failure else 1,
    )
    members = ledger.runs.in_group(run.concurrency_group) if run.concurrency_group else []
    for held in (member for member in members if member.not_before == HELD):
        ledger.runs.update(held, not_before=now, reason=None)
        if not (held.requires or ledger.is_pooled):  # One that no driver can take must not hold up the next.
            break
    if run.trigger is Trigger.HANDLER:
        inbox.handler_ended(ledger, run, now)
    if run.lane:
        for head in ledger.runs.in_lane(run.lane, 1):
            if head.not_before == NEVER:
                ledger.runs.update(head, not_before=now)
    if run.schedule_id is not None and not run.is_backfill and (cursor := ledger.cursors.get(run.schedule_id)):
        _count_result(ledger, cursor, run, now)
        if cursor.standing is not Standing.REMOVED:
            inbox.run_ended(ledger, cursor, run, now)
        if not run.never_started or status.is_result:
            progress.attempt_came_to_an_end(ledger, cursor, run, now)


def _count_result(ledger: Ledger, cursor: Cursor, run: Run, now: int) -> None:
    if not run.status.is_result:
        return
    progress.run_had_a_result(ledger, cursor.schedule_id, cursor.slots_since_result, now)
    if run.status.is_failure:
        ledger.cursors.update(
            cursor, failed=cursor.failed + 1, failures_in_a_row=cursor.failures_in_a_row + 1, slots_since_result=0
        )
        return
    # An older run may end later. Only a time in the future, which a wrong clock stamped, gives way to an earlier one.
    earlier = cursor.last_success if cursor.last_success and cursor.last_success <= now else 0
    ledger.cursors.update(
        cursor,
        succeeded=cursor.succeeded + 1,
        failures_in_a_row=0,
        last_success=max(earlier, run.started_at or now),
        slots_since_result=0,
    )


def restart_interval(ledger: Ledger, schedule_id: str, now: int) -> None:
    """For `after_skip: on_completion`, when the run that caused a skip has ended."""
    cursor = ledger.cursors.get(schedule_id)
    if cursor and cursor.skips_in_a_row and Timing.from_key(cursor.timing).kind is Kind.EVERY:
        ledger.cursors.update(cursor, anchor=next_whole_second(now))


def drop(ledger: Ledger, run: Run, outcome: Outcome, reason: Reason, now: int, *, words: str | None = None) -> None:
    """End a run that has no process. If it never had one, its slot did not fire after all."""
    is_called_off_by_hand = reason is Reason.CANCELLED and not run.is_replaced
    has_failed = run.status is Status.QUEUED and run.last_failure is not None
    if run.attempt > 1 and not is_called_off_by_hand and (has_failed or not run.is_replaced):
        given_up = "; ".join(filter(None, (run.last_failure, f"not retried: {words or reason.words}")))
        finish(ledger, run, Status.FAILED, now, reason=given_up, exit_code=run.exit_code)
        return
    finish(
        ledger, run, Status.CANCELLED, now, reason=words or f"never started: {reason.words}", exit_code=run.exit_code
    )
    if run.attempt == 1 and run.is_tick and run.schedule_id is not None and run.scheduled_for is not None:
        line = ledger.history.fired(run.schedule_id, run.scheduled_for)
        if run.tick_handler and (others := ledger.runs.others_for_its_slot(run)):
            if line:
                ledger.history.update(line, run_id=others[0].id)
            return
        if line:
            resolve(ledger, line, outcome, reason, now)
        if cursor := ledger.cursors.get(run.schedule_id):
            _uncount_fire(ledger, cursor, now)


def _uncount_fire(ledger: Ledger, cursor: Cursor, now: int) -> None:
    """If that run was its last under `max_runs`, the schedule goes on from now."""
    ledger.cursors.update(cursor, fired=max(0, cursor.fired - 1))
    if cursor.standing is Standing.FINISHED:
        position = max(cursor.position, now - Timing.from_key(cursor.timing).jitter)
        ledger.cursors.update(cursor, standing=Standing.LIVE, position=position)


def resolve(ledger: Ledger, line: Line, outcome: Outcome, reason: Reason, now: int) -> None:
    ledger.history.update(line, outcome=outcome, reason=reason, decided_at=now)
    if outcome is Outcome.MISSED and (cursor := ledger.cursors.get(line.schedule_id)):
        inbox.slots_lost(ledger, line, Timing.from_key(cursor.timing), now)


def cancel(ledger: Ledger, run: Run, now: int, *, words: str) -> None:
    """End a run now if no driver has it, else ask that driver to."""
    if run.worker is None:
        drop(ledger, run, Outcome.SKIPPED, Reason.CANCELLED, now, words=words)
    elif run.stop is None:
        ledger.runs.update(run, stop=Status.CANCELLED, reason=words)


def replace(ledger: Ledger, run: Run, now: int, *, words: str) -> None:
    """Cancel a run to make way for a newer one."""
    if run.stop is None:
        ledger.runs.update(run, is_replaced=1)
        cancel(ledger, run, now, words=words)


def withdraw(ledger: Ledger, schedule_id: str, reason: Reason, now: int) -> None:
    """A paused or removed schedule gives up the slots that have not started."""
    for line in ledger.history.waiting(schedule_id):
        resolve(ledger, line, Outcome.SKIPPED, reason, now)
    for run in ledger.runs.in_flight(schedule_id):
        if run.worker is None and (
            run.awaits_its_schedule or (reason is Reason.REMOVED and run.status is Status.QUEUED)
        ):
            drop(ledger, run, Outcome.SKIPPED, reason, now)
