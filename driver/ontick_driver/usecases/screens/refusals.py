"""What a failed run's page says about the hosts that it was refused, and the draft that would allow them."""

from typing import NamedTuple

from ontick_driver.model.runs import Run
from ontick_driver.usecases.runs.lookup import get_run
from ontick_driver.usecases.runs.wider_access import schedule_of, widened
from ontick_driver.usecases.screens.forms import Draft, draft_of
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.workflows.access import Access


class Refusal(NamedTuple):
    words: str
    can_be_allowed: bool  # In the editor of its schedule.


class DraftWithAccess(NamedTuple):
    draft: Draft
    access: Access | None  # None if the schedule allows them by now.


def refusal_of(space: Workspace, run: Run) -> Refusal | None:
    if not (run.refused_hosts and run.status.is_failure):
        return None
    refused = f"It was refused {', '.join(run.refused_host_list)}."
    schedule = schedule_of(space, run)
    wider = widened(space, schedule.job if schedule else run.snapshot, _refused(run))
    if wider is None:
        return Refusal(refused, can_be_allowed=False)
    grants = ", ".join(host for host in run.refused_host_list if host in wider.network)
    words = f"{refused} If it should have that, add {grants} to the hosts that it connects to."
    return Refusal(words, can_be_allowed=schedule is not None)


def draft_allowing(space: Workspace, run_id: str) -> DraftWithAccess:
    run = get_run(space, run_id)
    draft = draft_of(space.with_exact_ids(), run.schedule_id or "")
    schedule = schedule_of(space, run)
    return DraftWithAccess(draft, widened(space, schedule.job, _refused(run)) if schedule else None)


def _refused(run: Run) -> Access:
    return Access(network=tuple(run.refused_host_list))
