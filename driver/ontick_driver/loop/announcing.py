"""Announcing a run's end with handlers and alerts. However it ends, a driver does this once."""

from ontick_driver.alerts.deciding import Alerts
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.records import Event
from ontick_driver.model.runs import Run, Status, Trigger
from ontick_driver.transitions import runs
from ontick_driver.transitions.gates import Refused, enqueue
from ontick_driver.transitions.new_runs import handler_run


def announce(ledger: Ledger, alerts: Alerts, run: Run, now: int) -> None:
    """Before the next run's end is recorded, so that a success cannot hide the failure before it."""
    if not run.announced:
        runs.mark_announced(ledger, run)
    _start_handlers(ledger, run, now)
    alerts.of_runs([run])


def announce_the_rest(ledger: Ledger, alerts: Alerts, now: int) -> bool:
    """The failures that no attempt reported, such as a retry that was called off. Returns whether there were any."""
    unannounced = ledger.runs.unannounced()
    for run in unannounced:
        announce(ledger, alerts, run, now)
    return bool(unannounced)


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
