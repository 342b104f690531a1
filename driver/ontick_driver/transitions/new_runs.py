"""Making the record of a run from a job, a schedule or a handler. `gates.enqueue` then stores it."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.records import Event, Handler, new_id
from ontick_driver.model.runs import Run, Trigger
from ontick_driver.transitions.access import granted_inputs
from ontick_registry.errors import Invalid
from ontick_registry.schedules.model import Schedule
from ontick_registry.workflows.job import Job, compile_graph, compile_job, with_gates, with_request
from ontick_registry.workflows.model import Header

_LONGEST_KEY = 200


def new_run(ledger: Ledger, job: Job, *, workflow: str, tags: Iterable[str], trigger: Trigger, now: int) -> Run:
    if job.graph and (graph := ledger.graphs.get(job.graph)):
        workflow = graph.name
        job = replace(job, graph=f"{graph.name}@{graph.version}")
        with suppress(Invalid):  # A connector that it uses is gone. The run says so.
            header = compile_graph(graph.name, graph.text).header
            job = with_gates(job, header)
            tags = (*tags, *header.tags)
    if job.remote and (approval := ledger.trust.get(job.remote, job.commit)):
        job = with_request(job, approval.granted)
    if trigger is not Trigger.SCHEDULE:
        tags = (*tags, f"trigger:{trigger}")
    run = Run(
        id=new_id(),
        identity=ledger.identity,
        schedule_id=None,
        workflow=workflow or job.body[:200],
        job=msgspec.json.encode(job).decode(),
        tags="\n".join(("", *dict.fromkeys(tags), "")),
        trigger=trigger,
        created_at=now,
        requires="\n".join(sorted(job.requires)),
    )
    if job.concurrency:
        run.concurrency_group = _indexable(job.concurrency.group)
    if job.throttle:
        run.throttle_group = _indexable(job.throttle.group or (f"graph:{workflow}" if job.graph else job.body))
    return run


def runs_of(ledger: Ledger, schedule: Schedule, *, trigger: Trigger, now: int, tags: Iterable[str] = ()) -> list[Run]:
    """One run of the schedule's body, or one for each tick handler that replaces it."""
    all_tags = (f"schedule:{schedule.id}", *schedule.tags, *tags)
    runs = []
    for handler in ledger.handlers.matching(Event.TICK, schedule.id, all_tags):
        run = handler_run(ledger, handler, schedule.job.input or {}, all_tags, trigger, now, schedule.job)
        run.tick_handler = handler.name
        runs.append(run)
    if not runs:
        runs.append(new_run(ledger, schedule.job, workflow=schedule.workflow, tags=all_tags, trigger=trigger, now=now))
    for run in runs:
        run.schedule_id = schedule.id
    return runs


def handler_run(
    ledger: Ledger,
    handler: Handler,
    given: dict[str, object],
    tags: Sequence[str],
    trigger: Trigger,
    now: int,
    limits: Job | None = None,
) -> Run:
    """`given` is added to its input, less the parameters that decide its access.

    `limits` is the job whose condition, timeout and budget it takes on.
    """
    job = handler.snapshot
    header = _header_of_handler(ledger, job)
    if header and job.source:
        job = with_gates(job, header)
    granted = {*granted_inputs(ledger, job, header or Header()), *handler.granted_inputs.splitlines()}
    given = {name: value for name, value in given.items() if name not in granted}
    if limits:
        job = replace(job, timeout=job.timeout or limits.timeout, budget=job.budget or limits.budget, when=limits.when)
    job = replace(job, input={**(job.input or {}), **given} or None)
    tags = (*tags, f"handler:{handler.name}")  # For people to filter by. No code reads it back.
    return new_run(ledger, job, workflow=handler.workflow, tags=tags, trigger=trigger, now=now)


def _header_of_handler(ledger: Ledger, job: Job) -> Header | None:
    """As its workflow or graph is now. A commit cannot have changed, so it is not read again."""
    with suppress(Invalid):  # Its run says what is wrong.
        if job.source and not job.remote:
            return compile_job(job).header
        if job.graph and (graph := ledger.graphs.get(job.graph)):
            return compile_graph(graph.name, graph.text).header
    return None


def _indexable(group: str) -> str:
    """PostgreSQL refuses a long key."""
    if len(group) <= _LONGEST_KEY:
        return group
    return f"{group[:150]}… {hashlib.sha256(group.encode()).hexdigest()[:32]}"
