"""What a run is told of the event that started it."""

import os

from ontick_driver.model.runs import Trigger
from ontick_driver.runner.output import output_folder
from ontick_driver.runner.reports import Start
from ontick_registry.home import Home


def event_variables(start: Start, home: Home) -> dict[str, str]:
    event = start.event
    if event is None:
        return {}
    if event.after_run_id:
        return {
            "ONTICK_AFTER_RUN_ID": event.after_run_id,
            "ONTICK_AFTER_OUTPUT_DIR": output_folder(home, event.after_run_id),
        }
    if event.trigger is Trigger.FILE:
        return {"ONTICK_FILE": os.fsdecode(start.event_body.partition(b"\0")[0])}
    return {}


def standard_input(start: Start, text: str | None) -> bytes:
    """A webhook's body takes the place of the job's own text."""
    if start.event and start.event.trigger is Trigger.WEBHOOK:
        return start.event_body
    return (text or "").encode()
