"""Putting runs in the ledger's queue, through their concurrency group and throttle."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ontick_driver import lifecycle
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.reasons import Reason
from ontick_driver.records import HELD, Event, Handler, Run, Status, Trigger, new_id
from ontick_driver.rules.admit import Verdict, admit_to_group, throttled_until
from ontick_registry.errors import Invalid, OntickError
from ontick_registry.instants import NEVER
from ontick_registry.schedules.model import Schedule
from ontick_registry.workflows.gates import Policy
from ontick_registry.workflows.job import Job, compile_graph, compile_job, with_gates


class Refused(OntickError):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def new_run(ledger: Ledger, job: Job, *, workflow: str, tags: Iterable[str], trigger: Trigger, now: int) -> Run:
    if job.graph and (graph := ledger.graphs.get(job.graph)):
        workflow, job = graph.name, replace(job, graph=f"{graph.name}@{graph.version}")
        try:
            header = compile_graph(graph.name, graph.text).header
            job, tags = with_gates(job, header), (*tags, *header.tags)
        except Invalid:
            pass  # A connector that it uses is gone. The run says so.
    tags = dict.fromkeys(tags if trigger is Trigger.SCHEDULE else (*tags, f"trigger:{trigger}"))
    snapshot = msgspec.json.encode(job).decode()
    run = Run(
        new_id(), ledger.queue, None, workflow or job.body[:200], snapshot, "\n".join(("", *tags, "")), trigger, now
    )
    run.requires = "\n".join(sorted(job.requires))
    run.concurrency_group = _indexable(job.concurrency.group) if job.concurrency else None
    if job.throttle:
        run.throttle_group = _indexable(job.throttle.group or (f"graph:{workflow}" if job.graph else job.body))
    return run


def _indexable(group: str) -> str:
    """PostgreSQL refuses a long key."""
    return group if len(group) <= 200 else f"{group[:150]}… {hashlib.sha256(group.encode()).hexdigest()[:32]}"


def runs_of(ledger: Ledger, schedule: Schedule, *, trigger: Trigger, now: int, tags: Iterable[str] = ()) -> list[Run]:
    """One run of the schedule's body, or one for each tick handler that replaces it."""
    all_tags = (f"schedule:{schedule.id}", *schedule.tags, *tags)
    runs = [
        _handler_run(ledger, handler, schedule.job.input or {}, all_tags, trigger, now, schedule.job)
        for handler in ledger.handlers.matching(Event.TICK, schedule.id, all_tags)
    ] or [new_run(ledger, schedule.job, workflow=schedule.workflow, tags=all_tags, trigger=trigger, now=now)]
    for run in runs:
        run.schedule_id = schedule.id
    return runs


def _handler_run(
    ledger: Ledger,
    handler: Handler,
    given: dict[str, object],
    tags: Sequence[str],
    trigger: Trigger,
    now: int,
    limits: Job | None = None,
) -> Run:
    job = handler.snapshot
    if job.source and not job.remote:
        with suppress(Invalid):  # Its run says what is wrong.
            job = with_gates(job, compile_job(job).header)
    if limits:
        job = replace(job, timeout=job.timeout or limits.timeout, budget=job.budget or limits.budget, when=limits.when)
    job = replace(job, input={**(job.input or {}), **given} or None)
    return new_run(
        ledger, job, workflow=handler.workflow, tags=(*tags, f"handler:{handler.name}"), trigger=trigger, now=now
    )


def announce(ledger: Ledger, ended: Run, now: int) -> None:
    """Start the handlers of a run's end. Nothing that a handler causes is handled, so none can loop."""
    if ended.handler or not (ended.status.is_failure or ended.status is Status.SUCCEEDED):
        return
    event = Event.FAILED if ended.status.is_failure else Event.SUCCEEDED
    for handler in ledger.handlers.matching(event, ended.schedule_id, ended.tag_list):
        about: dict[str, object] = {
            "event": event.value,
            "run_id": ended.id,
            "schedule_id": ended.schedule_id or "",
            "workflow": ended.workflow,
        }
        about |= {
            "status": ended.status.value,
            "reason": ended.reason or "",
            "exit_code": "" if ended.exit_code is None else ended.exit_code,
        }
        run = _handler_run(ledger, handler, about, (), Trigger.HANDLER, now)
        run.handler = handler.name
        try:
            enqueue(ledger, run, now)
        except Refused as refusal:
            run.status, run.reason, run.finished_at = Status.CANCELLED, str(refusal), now
            ledger.runs.add(run)


def enqueue(ledger: Ledger, run: Run, now: int) -> None:
    clear_the_way(ledger, run, now)
    ledger.runs.add(run)


def clear_the_way(ledger: Ledger, run: Run, now: int) -> None:
    """Apply the policies of the run's gates: refuse it, or cancel those that it replaces."""
    if not (run.concurrency_group or run.throttle_group):
        return
    job = run.snapshot
    if job.throttle and job.throttle.policy is Policy.SKIP:
        starts = ledger.runs.starts(run.throttle_group or "", job.throttle.limit, counting_queued_at=now)
        if throttled_until(job.throttle, starts, now):
            raise Refused(
                Reason.THROTTLED,
                f"Refused: its throttle has had its {job.throttle.limit} starts for now.",
            )
    if job.concurrency:
        group = job.concurrency.group
        members = [
            it for it in ledger.runs.in_group(group) if it.not_before != NEVER and it.stop is not Status.INTERRUPTED
        ]
        verdict = admit_to_group(job.concurrency, len(members))
        if verdict is Verdict.SKIP:
            raise Refused(
                Reason.CONCURRENCY,
                f"Refused: run {members[0].id} holds the concurrency group {group}, and the policy is skip.",
            )
        if verdict is Verdict.SKIP_FULL:
            raise Refused(Reason.CONCURRENCY, f"Refused: the concurrency group {group} has max_queued runs waiting.")
        for member in members if verdict is Verdict.CANCEL_AND_WAIT else ():
            lifecycle.cancel(ledger, member, now, words=f"a newer run of the group {group} took its place")


def may_start(ledger: Ledger, run: Run, now: int) -> bool:
    """If not, the run is put off until its turn. Once admitted, it keeps its place through retries and sleeps."""
    if run.admitted_at is not None or not (run.concurrency_group or run.throttle_group):
        return True
    members = ledger.runs.in_group(run.concurrency_group) if run.concurrency_group else []
    # In a pool, one ahead may be waiting for a host that is down. The pool's queue keeps the others in order.
    ahead = [it for it in members if it.seq < run.seq and it.not_before != NEVER and not ledger.is_pooled]
    is_held = any(it.admitted_at is not None for it in members)
    if is_held or any(not it.requires or ledger.is_served(it.requires.split()) for it in ahead):
        ledger.runs.update(run, not_before=HELD, reason=f"waiting for the concurrency group {run.concurrency_group}")
        return False
    throttle = run.snapshot.throttle
    if throttle and (
        until := throttled_until(throttle, ledger.runs.starts(run.throttle_group or "", throttle.limit), now)
    ):
        ledger.runs.update(run, not_before=until, reason="waiting for its throttle")
        return False
    ledger.runs.update(run, admitted_at=now, reason=None)
    return True
