"""The access that a schedule's runs have, and where it comes from."""

from ontick_driver.transitions.access import access_in_force
from ontick_driver.usecases.views import AccessOrigin, AccessView
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import Invalid
from ontick_registry.workflows.access import access_document, with_input
from ontick_registry.workflows.access_words import describe
from ontick_registry.workflows.job import Job
from ontick_registry.workflows.model import Header


def access_view(space: Workspace, job: Job) -> AccessView | None:
    """None if it waits for an approval, or if only a workflow that is not on this host could tell."""
    try:
        header = space.header_of(job) or Header()
    except Invalid:
        if not (job.access or job.remote):
            return None
        header = Header()
    access = access_in_force(space.ledger, job, header)
    if access is None:
        return None
    defaults = {parameter.name: parameter.default for parameter in header.parameters}
    granted = with_input(access, defaults | (job.input or {}))
    return AccessView(summary=describe(granted), origin=origin_of(space, job, header), granted=access_document(granted))


def origin_of(space: Workspace, job: Job, header: Header) -> AccessOrigin:
    if job.access:
        return AccessOrigin.SCHEDULE
    approval = space.ledger.trust.get(job.remote, job.commit) if job.remote else None
    if approval is None:
        return AccessOrigin.WORKFLOW if header.access else AccessOrigin.DEFAULT
    if approval.access is None:
        return AccessOrigin.EARLIER_RELEASE
    return AccessOrigin.WORKFLOW if approval.granted == header.access else AccessOrigin.APPROVAL
