"""Writing plans into the ledger. Drivers and commands do it the same way, inside their transaction."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import Cursor, Outcome, Standing
from ontick_driver.rules.plan import Moment, Plan, close_out, follow, plan
from ontick_driver.transitions import consent, endings, inbox
from ontick_registry.cadence.timing import Timing
from ontick_registry.schedules.model import Schedule


def foresee(ledger: Ledger, schedule: Schedule, cursor: Cursor | None, moment: Moment) -> Plan:
    """What a driver would plan now. Nothing is written."""
    return plan(ledger.queue, schedule, cursor, moment, consent.blocked(ledger, schedule))


def record_plan(ledger: Ledger, before: Cursor | None, result: Plan, now: int) -> None:
    record_lines(ledger, before, result, now)
    record_cursor(ledger, before, result, now)


def record_lines(ledger: Ledger, before: Cursor | None, result: Plan, now: int) -> None:
    is_made_up_for = result.fire is not None or result.cursor.paused_until
    for line in result.lines:
        ledger.history.add(line)
        if line.outcome is Outcome.MISSED and before and not is_made_up_for:
            inbox.slots_lost(ledger, line, Timing.from_key(before.timing), now)


def record_cursor(ledger: Ledger, before: Cursor | None, result: Plan, now: int) -> None:
    """This comes before any change to the schedule's runs, whose counts it would overwrite."""
    if result.cursor != before:
        ledger.cursors.save(result.cursor)
    if before and result.cursor.paused_until and not before.paused_until:
        endings.withdraw(ledger, before.schedule_id, Reason.PAUSED, now)
    if before and result.cursor.blocked not in (None, before.blocked):
        endings.withdraw(ledger, before.schedule_id, result.cursor.blocked or Reason.PAUSED, now)


def record_declaration(ledger: Ledger, schedule: Schedule, moment: Moment) -> None:
    """A command has just written this schedule, so its clock starts now, driver or no driver."""
    before, blocked = ledger.cursors.get(schedule.id), consent.reconcile(ledger, schedule, moment.now)
    inbox.file_is_sound(ledger, schedule.id, moment.now)
    record_plan(ledger, before, follow(ledger.queue, schedule, before, moment, blocked), moment.now)


def record_removal(ledger: Ledger, schedule_id: str, moment: Moment) -> None:
    cursor = ledger.cursors.get(schedule_id)
    if cursor and cursor.standing is not Standing.REMOVED:
        gone_since = moment.now
        if cursor.standing is Standing.ABSENT:
            gone_since, cursor.standing = min(cursor.standing_since, moment.now), Standing.LIVE
        result = Plan(cursor, [])
        close_out(result, gone_since, moment, recent=Reason.REMOVED)
        cursor.standing, cursor.standing_since = Standing.REMOVED, moment.now
        record_plan(ledger, None, result, moment.now)
    endings.withdraw(ledger, schedule_id, Reason.REMOVED, moment.now)
    inbox.schedule_is_gone(ledger, schedule_id, moment.now)
