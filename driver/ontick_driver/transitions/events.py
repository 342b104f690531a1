"""Recording an event. A driver's claim then decides what becomes of it."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.events import ScheduleEvent
from ontick_driver.model.reasons import Reason
from ontick_driver.model.runs import Trigger
from ontick_driver.model.slots import HistoryLine, Outcome
from ontick_registry.text import printable


def record_event(
    ledger: Ledger,
    schedule_id: str,
    trigger: Trigger,
    now: int,
    *,
    subject: str,
    body: bytes = b"",
    after_run_id: str | None = None,
    home: str | None = None,
) -> ScheduleEvent:
    """Call it in the transaction that notes its cause as seen, so that no cause gives two events, or none.

    Afterwards, wake the drivers.
    """
    event = ScheduleEvent(ledger.identity, schedule_id, trigger, now, printable(subject), after_run_id, home=home)
    ledger.events.add(event, body)
    line = HistoryLine(ledger.identity, schedule_id, now, now, 1, Outcome.WAITING, Reason.ITS_TURN, now)
    line.event_id = event.seq
    if now < ledger.identity_state.pause_of_all().until:  # By the time a driver is up, it may be over.
        line.outcome = Outcome.SKIPPED
        line.reason = Reason.ALL_PAUSED
    ledger.history.add(line)
    return event
