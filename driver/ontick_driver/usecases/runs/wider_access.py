"""Telling a person how to give a confined run what it was refused."""

import json
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ontick_driver.model.runs import Run
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import Invalid
from ontick_registry.identity import shared_flag
from ontick_registry.schedules.model import Schedule
from ontick_registry.workflows.access import MOST_GRANTS, Access, access_document
from ontick_registry.workflows.job import Job, access_of
from ontick_registry.workflows.model import Header


def access_now(space: Workspace, job: Job) -> Access | None:
    """What a run of it would get. None if that cannot be told: its workflow is unreadable, or not approved."""
    if job.access or job.remote:
        approval = space.ledger.trust.get(job.remote, job.commit) if job.remote else None
        return access_of(job, Header(), approved=approval.granted if approval else None)
    with suppress(Invalid):
        return access_of(job, space.header_of(job) or Header(), approved=None)
    return None


def about_refused_hosts(space: Workspace, run: Run) -> list[str]:
    """Lines for a run that failed after it was refused a host. None for any other."""
    if not (run.refused_hosts and run.status.is_failure):
        return []
    hosts = run.refused_host_list
    return [f"It was refused {', '.join(hosts)}.", *how_to_allow(space, run, Access(network=tuple(hosts)))]


def how_to_allow(space: Workspace, run: Run, wanted: Access) -> list[str]:
    """Lines that end with the command or flag. None if its next run has all that already, or cannot be told of."""
    schedule = schedule_of(space, run)
    wider = widened(space, schedule.job if schedule else run.snapshot, wanted)
    if wider is None:
        return []
    flag = f"--access {shlex.quote(json.dumps(access_document(wider), ensure_ascii=False))}"
    if schedule:
        command = f"ontick schedule edit {shlex.quote(schedule.id)} {flag}{shared_flag(run.identity)}"
        return ["If it should have that, allow it with:", f"  {command}"]
    if handler := run.tick_handler or run.handler:
        return [f"If it should have that, set the handler {handler} again with:", f"  {flag}"]
    return ["If it should have that, run it again with:", f"  {flag}"]


def schedule_of(space: Workspace, run: Run) -> Schedule | None:
    """The schedule whose own body it ran, as its file is now."""
    if not run.schedule_id or run.tick_handler or run.identity != space.identity:
        return None
    space.catalog.refresh(run.schedule_id)
    return space.catalog.own_schedule(run.schedule_id)


def widened(space: Workspace, job: Job, wanted: Access) -> Access | None:
    """Its access with what is wanted added. None if it has all that already, or its access cannot be told."""
    current = access_now(space, job)
    if current is None or current.is_full:
        return None
    wider = Access(
        read=_with_more(current.read, wanted.read),
        write=_with_more(current.write, wanted.write),
        network=_with_more(current.network, filter(_is_a_host, wanted.network)),
    )
    return None if wider == current else wider


def _with_more(grants: Sequence[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*grants, *more)))[:MOST_GRANTS]


def _is_a_host(entry: str) -> bool:
    """One in which a secret was masked is not."""
    from ontick_registry.workflows.hosts import parse_host

    with suppress(ValueError):
        return not parse_host(entry).is_wildcard
    return False
