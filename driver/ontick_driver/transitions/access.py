"""The access that a job's runs have, as the ledger stands."""

from ontick_driver.ledger.ledger import Ledger
from ontick_registry.workflows.access import Access
from ontick_registry.workflows.job import Job, access_of
from ontick_registry.workflows.model import Header


def access_in_force(ledger: Ledger, job: Job, header: Header) -> Access | None:
    """None for a remote workflow that waits for its approval."""
    approval = ledger.trust.get(job.remote, job.commit) if job.remote else None
    return access_of(job, header, approved=approval.granted if approval else None)


def granted_inputs(ledger: Ledger, job: Job, header: Header) -> tuple[str, ...]:
    """The parameters whose values decide what its runs may touch."""
    access = access_in_force(ledger, job, header)
    return access.input_names if access else ()
