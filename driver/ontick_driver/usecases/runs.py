"""Starting, finding and cancelling runs."""

import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from ontick_driver import lifecycle
from ontick_driver.accounting import record_declaration
from ontick_driver.consent import is_approved
from ontick_driver.ledger.runs import RunFilter
from ontick_driver.records import Role, Run, Status, Trigger
from ontick_driver.usecases.views import Instant, RunView, StepView, instant, slot_time
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import NotFound, OntickError, quoted
from ontick_registry.schedules.build import build_job, fitted
from ontick_registry.schedules.draft import edited
from ontick_registry.schedules.fields import read_fields
from ontick_registry.text import printable
from ontick_registry.workflows.job import Job


class InFlight(OntickError):
    """Run now was refused because the schedule already has a run going."""


def run_now(space: Workspace, wanted: str, *, alongside: bool = False, slot: int | None = None) -> Run:
    """Queue a run of a schedule as a tick would, but by hand: it moves no clock and works while paused."""
    ledger = space.ledger
    with ledger.transaction():
        schedule = space.find_approved(wanted)
        in_flight = ledger.runs.in_flight(schedule.id)
        if in_flight and not alongside:
            listed = ", ".join(f"{run.id} ({run.status}, {run.trigger})" for run in in_flight[:10])
            raise InFlight(f"{schedule.id} has a run in flight: {listed}. Wait, cancel it, or add --alongside.")
        if ledger.cursors.get(schedule.id) is None:
            record_declaration(ledger, schedule, space.moment())  # Its counters live on the cursor.
        run = lifecycle.run_of(space.queue, schedule, trigger=Trigger.MANUAL, now=space.clock())
        run.scheduled_for = slot
        ledger.runs.add(run)
    ledger.wake_drivers()
    return run


def run_source(space: Workspace, fields: Mapping[str, object]) -> Run:
    """Queue a run that belongs to no schedule. `fields` are a schedule file's, less the cadence."""
    read = read_fields(edited({}, fields, space.header_of))
    job = build_job(read)
    header = space.header_of(job)
    if header is None or not is_approved(space.ledger, job):
        raise OntickError(f"{job.source} has not been approved at this commit.")
    return _queue(space, fitted(job, header), workflow=header.id, tags=(*read.get("tags", ()), *header.tags))


def run_again(space: Workspace, wanted: str) -> Run:
    """A schedule's run is repeated as the schedule now stands, for the same slot; any other exactly as it was."""
    old = get_run(space, wanted)
    if old.schedule_id is not None:
        if space.catalog.refresh(old.schedule_id) is None:
            raise NotFound(f"The schedule {old.schedule_id} has been removed.")
        return run_now(space, old.schedule_id, slot=old.scheduled_for)
    tags = [tag for tag in old.tag_list if not tag.startswith("trigger:")]
    return _queue(space, lifecycle.job_of(old), workflow=old.workflow, tags=tags)


def _queue(space: Workspace, job: Job, *, workflow: str, tags: Iterable[str]) -> Run:
    run = lifecycle.new_run(space.queue, job, workflow=workflow, tags=tags, trigger=Trigger.MANUAL, now=space.clock())
    with space.ledger.transaction():
        space.ledger.runs.add(run)
    space.ledger.wake_drivers()
    return run


def get_run(space: Workspace, wanted: str) -> Run:
    prefix = printable(wanted).strip().lower()
    matches = space.ledger.runs.starting_with(prefix, 6) if prefix else []
    if len(matches) > 1:
        raise OntickError(
            f"{quoted(wanted)} fits several runs ({', '.join(run.id for run in matches)}). Give more of the id."
        )
    if not matches:
        raise NotFound(f"There is no run {quoted(wanted)}. See `ontick runs list`.")
    return matches[0]


def is_abandoned(space: Workspace, run: Run) -> bool:
    """Whether an unfinished run has no driver that would move it on."""
    ledger = space.ledger.for_queue(run.queue)
    if run.worker and ledger.liveness.is_alive(run.worker):
        return False
    solos = [worker for worker in ledger.workers.of_queue() if worker.role is Role.SOLO and not run.worker]
    return not ledger.is_served() and not any(ledger.liveness.is_alive(worker.id) for worker in solos)


def list_runs(
    space: Workspace,
    *,
    limit: int,
    schedule: str | None = None,
    workflow: str | None = None,
    tags: Sequence[str] = (),
    trigger: Trigger | None = None,
    statuses: Sequence[Status] = (),
    queue: str | None = None,
) -> list[RunView]:
    """Newest first. `workflow` is a workflow's id or its source's path."""
    workflow = workflow and printable(workflow)
    wanted = RunFilter(
        schedule_id=None if schedule is None else space.find_id(schedule),
        workflow=workflow,
        source=workflow and msgspec.json.encode(os.path.abspath(os.path.expanduser(workflow))).decode(),
        tags=tuple(map(printable, tags)),
        trigger=trigger,
        statuses=tuple(statuses),
        queue=queue,
    )
    return [run_view(space, run) for run in space.ledger.runs.search(wanted, limit)]


def search_runs(
    space: Workspace,
    text: str,
    *,
    statuses: Sequence[Status],
    trigger: Trigger | None,
    limit: int,
    before_seq: int | None,
) -> list[RunView]:
    """Newest first, those with `text` in their workflow, a tag, or their schedule's id or name."""
    text = printable(text.strip())
    named = (
        [entry.id for entry in space.catalog.load().values() if text.casefold() in entry.label.casefold()]
        if text
        else []
    )
    wanted = RunFilter(
        text=text or None,
        or_schedules=tuple(named[:500]),
        statuses=tuple(statuses),
        trigger=trigger,
        before_seq=before_seq,
    )
    return [run_view(space, run) for run in space.ledger.runs.search(wanted, limit)]


def run_view(space: Workspace, run: Run) -> RunView:
    job, output = lifecycle.job_of(run), space.home.output / run.id
    steps = [
        StepView(
            step.id, step.attempt, step.status, Instant(step.started_at), instant(step.finished_at), step.exit_code
        )
        for step in space.ledger.steps.of(run.id)
    ]
    return RunView(
        id=run.id,
        schedule_id=run.schedule_id,
        workflow=run.workflow,
        label=run.workflow if run.schedule_id is None else space.label_of(run.schedule_id),
        body=job.body,
        resolved_sha=job.commit,
        trigger=run.trigger,
        status=run.status,
        reason=run.reason,
        scheduled_for=slot_time(run.scheduled_for),
        created_at=Instant(run.created_at),
        started_at=instant(run.started_at),
        finished_at=instant(run.finished_at),
        exit_code=run.exit_code,
        attempt=run.attempt,
        tick=run.tick or None,
        input=job.input or {},
        tags=run.tag_list,
        steps=steps,
        queue=run.queue,
        seq=run.seq,
        output_dir=str(output) if output.is_dir() else None,
    )


def cancel_run(space: Workspace, wanted: str) -> Run:
    """A running run is only asked to stop; its driver records the end."""
    run = get_run(space, wanted)
    if run.finished_at is not None:
        raise OntickError(f"Run {run.id} has already ended ({run.status}).")
    cancel_runs(space, [run], words="cancelled by hand")
    return get_run(space, run.id)


def cancel_runs(space: Workspace, runs: Iterable[Run], *, words: str) -> None:
    ledgers = {}
    with space.ledger.transaction():
        for run in runs:
            ledger = ledgers[run.queue] = space.ledger.for_queue(run.queue)
            current = ledger.runs.get(run.id)
            if current and current.finished_at is None:
                lifecycle.cancel(ledger, current, space.clock(), words=words)
    for ledger in ledgers.values():
        ledger.wake_drivers()
