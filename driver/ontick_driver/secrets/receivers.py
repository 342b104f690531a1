"""Which schedules and handlers get which secrets."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from ontick_driver.ledger.ledger import Ledger
from ontick_registry.errors import Invalid
from ontick_registry.schedules.model import Schedule
from ontick_registry.workflows.approved import header_of
from ontick_registry.workflows.job import Job


def secrets_of(ledger: Ledger, job: Job) -> list[str]:
    """What the job grants, and what its approved commit asks for, each by the name that it is stored under."""
    names = list(job.secrets)
    if job.remote and (approval := ledger.trust.get(job.remote, job.commit)):
        with suppress(Invalid):  # Its runs say what is wrong.
            header = header_of(job, ledger.home.approved)
            names += header.secrets if header else ()
        sources = approval.secret_sources
        names = [sources.get(name, name) for name in names]
    return list(dict.fromkeys(names))


def jobs_by_name(ledger: Ledger, schedules: Iterable[Schedule]) -> list[tuple[str, Job]]:
    """These schedules and the identity's handlers, each as a person would call it."""
    jobs = [(schedule.id, schedule.job) for schedule in sorted(schedules, key=lambda schedule: schedule.id)]
    return jobs + [(f"handler {handler.name}", handler.snapshot) for handler in ledger.handlers.all()]


def receivers_among(ledger: Ledger, jobs: Iterable[tuple[str, Job]]) -> dict[str, list[str]]:
    """By the secret's name."""
    receivers = defaultdict(list)
    for who, job in jobs:
        for name in secrets_of(ledger, job):
            receivers[name].append(who)
    return dict(receivers)
