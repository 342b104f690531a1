"""Putting runs in the ledger's queue, through their concurrency group and throttle."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import HELD, Event, Handler, Run, Status, Trigger, WhenState, new_id
from ontick_driver.rules.admit import Verdict, admit_to_group, throttled_until
from ontick_driver.transitions import endings, progress
from ontick_registry.errors import Invalid, OntickError
from ontick_registry.instants import NEVER
from ontick_registry.schedules.model import Overlap, Schedule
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
    runs = []
    for handler in ledger.handlers.matching(Event.TICK, schedule.id, all_tags):
        run = handler_run(ledger, handler, schedule.job.input or {}, all_tags, trigger, now, schedule.job)
        run.tick_handler = handler.name
        runs.append(run)
    runs = runs or [new_run(ledger, schedule.job, workflow=schedule.workflow, tags=all_tags, trigger=trigger, now=now)]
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


def enqueue(ledger: Ledger, run: Run, now: int) -> None:
    """A slot's run that would cancel others does so only once its condition is met; see `condition_was_met`."""
    if run.is_tick and run.concurrency_group and _would_cancel_before_asking(ledger, run):
        run.when_state = WhenState.ASK_FIRST
    if not run.asks_first:
        clear_the_way(ledger, run, now)
    ledger.runs.add(run)


def _would_cancel_before_asking(ledger: Ledger, run: Run) -> bool:
    job = run.snapshot
    cancels = job.concurrency is not None and job.concurrency.policy is Policy.CANCEL_RUNNING
    return bool(job.when and cancels and _rivals(ledger, run))


def condition_was_met(ledger: Ledger, run: Run, schedule: Schedule | None, now: int) -> None:
    """The run that asked first now replaces the others, and is queued to start once they are gone. Raises Refused."""
    cancels_its_own = schedule is not None and schedule.overlap is Overlap.CANCEL_OTHER
    in_flight = ledger.runs.in_flight(run.schedule_id or "") if cancels_its_own else []
    older = [it for it in in_flight if it.is_tick and it.seq < run.seq and it.scheduled_for != run.scheduled_for]
    clear_the_way(ledger, run, now, replacing=older)
    ledger.runs.update(run, when_state=WhenState.MET, worker=None)


def _rivals(ledger: Ledger, run: Run) -> list[Run]:
    """The members of its concurrency group, less backfills that wait their turn and runs whose driver died."""
    members = ledger.runs.in_group(run.concurrency_group or "")
    return [it for it in members if it.not_before != NEVER and it.stop is not Status.INTERRUPTED]


def clear_the_way(ledger: Ledger, run: Run, now: int, *, replacing: Sequence[Run] = ()) -> None:
    """Apply the policies of the run's gates: refuse it, or cancel those that it replaces, with any in `replacing`."""
    has_gates = run.concurrency_group or run.throttle_group
    in_its_way = _pass_gates(ledger, run, now, leaving={it.id for it in replacing}) if has_gates else []
    for older in replacing:
        endings.replace(ledger, older, now, words="a newer slot took its place")
    for member in in_its_way:
        words = f"a newer run of the group {run.concurrency_group} took its place"
        is_lost = member.is_tick and member.stop is None and member.schedule_id != run.schedule_id
        endings.replace(ledger, member, now, words=words)
        if is_lost and (cursor := ledger.cursors.get(member.schedule_id or "")):
            progress.run_was_replaced(ledger, cursor, member, words, now)


def _pass_gates(ledger: Ledger, run: Run, now: int, *, leaving: set[str]) -> list[Run]:
    """The members of its group that it replaces. Raises Refused."""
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
        members = [it for it in _rivals(ledger, run) if it.id not in leaving]
        verdict = admit_to_group(job.concurrency, len(members))
        if verdict is Verdict.SKIP:
            raise Refused(
                Reason.CONCURRENCY,
                f"Refused: run {members[0].id} holds the concurrency group {group}, and the policy is skip.",
            )
        if verdict is Verdict.SKIP_FULL:
            raise Refused(Reason.CONCURRENCY, f"Refused: the concurrency group {group} has max_queued runs waiting.")
        if verdict is Verdict.CANCEL_AND_WAIT:
            return [it for it in members if it.seq < run.seq] if run.asks_first else members
    return []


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
