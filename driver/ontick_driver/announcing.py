"""Starting the handlers of runs that have ended. However a run ends, a driver does this once, beside its alerts."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.queueing import Refused, enqueue, handler_run
from ontick_driver.records import Event, Run, Status, Trigger


def announce_ended(ledger: Ledger, just_ended: list[Run], now: int) -> list[Run]:
    """Returns the runs to alert of: those just recorded, after the failures that anything else has left."""
    recorded = {run.id for run in just_ended}
    unannounced = ledger.runs.take_unannounced()
    ended = [run for run in unannounced if run.id not in recorded] + just_ended
    for run in ended:
        _start_handlers(ledger, run, now)
    return ended


def _start_handlers(ledger: Ledger, ended: Run, now: int) -> None:
    """Nothing that a handler causes is handled, so none can loop."""
    if ended.handler or not ended.status.is_result:
        return
    event = Event.FAILED if ended.status.is_failure else Event.SUCCEEDED
    for handler in ledger.handlers.matching(event, ended.schedule_id, ended.tag_list):
        about: dict[str, object] = {
            "event": event.value,
            "run_id": ended.id,
            "schedule_id": ended.schedule_id or "",
            "workflow": ended.workflow,
            "status": ended.status.value,
            "reason": ended.reason or "",
            "exit_code": "" if ended.exit_code is None else ended.exit_code,
        }
        run = handler_run(ledger, handler, about, (), Trigger.HANDLER, now)
        run.handler = handler.name
        try:
            enqueue(ledger, run, now)
        except Refused as refusal:
            run.status = Status.CANCELLED
            run.reason = str(refusal)
            run.finished_at = now
            ledger.runs.add(run)
