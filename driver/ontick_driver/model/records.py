"""The things that the ledger keeps. Each field is a column; times are milliseconds in UTC."""

import os
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct, json

from ontick_driver.model.reasons import Reason
from ontick_registry.instants import NEVER
from ontick_registry.workflows.job import Job

HELD = NEVER - 1  # The `not_before` of a run that waits for its concurrency group; NEVER waits for its lane.
DURABLE_MARK = "↳"  # Starts the id of a step that a script made with `ontick step`.
FIRST_DURABLE_POSITION = 1_000_000

_JOB = json.Decoder(Job)


class Outcome(StrEnum):
    FIRED = "fired"
    SKIPPED = "skipped"
    MISSED = "missed"
    WAITING = "waiting"


class Standing(StrEnum):
    """How a schedule's file stood when it was last looked at."""

    LIVE = "live"
    FINISHED = "finished"
    INVALID = "invalid"
    ABSENT = "absent"
    REMOVED = "removed"


class Trigger(StrEnum):
    SCHEDULE = "schedule"
    MANUAL = "manual"
    API = "api"
    HANDLER = "handler"


class Event(StrEnum):
    TICK = "schedule.tick"
    FAILED = "run.failed"
    SUCCEEDED = "run.succeeded"


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SLEEPING = "sleeping"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"  # Only of a step.

    @property
    def is_failure(self) -> bool:
        return self in (Status.FAILED, Status.TIMED_OUT, Status.INTERRUPTED)

    @property
    def is_result(self) -> bool:
        """Whether a run that ended so says anything about how its job is doing."""
        return self.is_failure or self is Status.SUCCEEDED

    @property
    def words(self) -> str:
        return f"was {self}" if self in (Status.CANCELLED, Status.INTERRUPTED) else self.replace("_", " ")


class WhenState(StrEnum):
    """Of a run that would cancel others, and so must not until its `when` condition has said yes."""

    ASK_FIRST = "ask_first"
    MET = "met"


class Role(StrEnum):
    ONLINE = "online"
    DRAINING = "draining"
    SOLO = "solo"  # A command that is the driver for its own runs only.


class Cause(StrEnum):
    """Why an inbox item was raised."""

    CONSENT = "consent"
    CHANGED = "changed"
    INVALID = "invalid"
    FAILED = "failed"
    HUNG = "hung"
    OVERDUE = "overdue"
    MISSED = "missed"
    REQUEST = "request"
    CONFLICT = "conflict"
    DAMAGED = "damaged"
    STRANDED = "stranded"
    STARVED = "starved"
    SHORTAGE = "shortage"
    STALLED = "stalled"
    CLOCK = "clock"
    SECRET = "secret"
    DISK = "disk"

    @property
    def kind(self) -> str:
        if self is Cause.STALLED:
            return Cause.MISSED.value
        is_failing = self in (Cause.FAILED, Cause.HUNG, Cause.OVERDUE, Cause.STRANDED, Cause.STARVED, Cause.SHORTAGE)
        return "failing" if is_failing else self.value


class Resolution(StrEnum):
    APPROVED = "approved"
    DECLINED = "declined"
    KEPT = "kept"  # Declined, and the schedule has gone on at its pin.
    DISMISSED = "dismissed"
    SUPERSEDED = "superseded"
    GONE = "gone"


class Cursor(Struct, array_like=True, gc=False):
    """How far a schedule's slots are accounted for, under which timing, and its counters."""

    queue: str
    schedule_id: str
    timing: str
    zone: str  # What the timing's zone meant: they differ for `local`.
    anchor: int
    position: int
    paused_until: int = 0
    standing: Standing = Standing.LIVE
    standing_since: int = 0
    boot: str = ""
    newest_fired: int = 0
    ticks: int = 0
    fired: int = 0
    skips_in_a_row: int = 0
    succeeded: int = 0
    failed: int = 0
    failures_in_a_row: int = 0
    last_success: int | None = None
    blocked: Reason | None = None  # Why the ledger, not the file, keeps it from firing.
    next_fire: int | None = None  # As last planned, for those who show it without reading the file.
    cost: int = 0
    alerted: int = 0  # 1 from an alert of failure until the next success.
    expecting_since: int | None = None
    overruns: int = 0  # Slots in a row that found an earlier run still running.
    slots_since_result: int = 0  # Slots that have come since a run last succeeded or failed...
    no_result_since: int = 0  # ...and the first of them.


class Line(Struct, array_like=True, gc=False):
    """One line of history: `slots` slots from `first_slot` to `last_slot` that shared a fate."""

    queue: str
    schedule_id: str
    first_slot: int
    last_slot: int
    slots: int
    outcome: Outcome
    reason: Reason | None
    decided_at: int
    run_id: str | None = None
    missed_first: int | None = None  # The lost slots that this one's run is told about.
    missed_count: int = 0
    seq: int = 0
    detail: str | None = None  # What an unmet `when` condition said.

    @property
    def explanation(self) -> str | None:
        if self.reason is Reason.WHEN and self.detail:
            return f"{self.reason.words} ({self.detail})"
        return self.reason.words if self.reason else None


class SlotSeries(Struct, array_like=True, gc=False):
    """Evenly spaced slots, each of which had a run."""

    queue: str
    schedule_id: str
    first_slot: int
    last_slot: int
    step: int

    def can_take(self, slot: int) -> bool:
        is_single = self.first_slot == self.last_slot
        return slot > self.last_slot and (is_single or slot - self.last_slot == self.step)


class Run(Struct, array_like=True, gc=False):
    id: str
    queue: str
    schedule_id: str | None
    workflow: str
    job: str  # The job's snapshot, as JSON.
    tags: str  # Each tag between newlines.
    trigger: Trigger
    created_at: int
    status: Status = Status.QUEUED
    reason: str | None = None
    scheduled_for: int | None = None
    tick: int = 0
    missed_first: int | None = None
    missed_count: int = 0
    not_before: int = 0
    lane: str | None = None  # Runs that share a lane go one at a time, oldest first.
    worker: str | None = None
    stop: Status | None = None  # Set to ask its driver to end it, with this status.
    attempt: int = 1
    started_at: int | None = None
    finished_at: int | None = None
    exit_code: int | None = None
    seq: int = 0
    failures: int = 0  # Attempts also follow sleeps, so they are not the count of failures.
    resumes_from: int = 1  # The first attempt whose steps still count.
    retried_at: int | None = None  # By hand.
    cost: int = 0
    concurrency_group: str | None = None
    throttle_group: str | None = None
    admitted_at: int | None = None  # When it passed those two.
    requires: str = ""  # Sorted, one a line.
    handler: str | None = None  # The handler of a run's end that it is, or that started it.
    home: str | None = None  # In a pool, the only home where it can go on.
    announced: int = 1  # 0 from a bad end until a driver has started its handlers and alerts.
    last_failure: str | None = None  # Why its latest attempt failed, while another is to come.
    tick_handler: str | None = None  # The handler that it runs in place of its schedule's body.
    is_backfill: int = 0
    is_replaced: int = 0  # Cancelled to make way for a newer run.
    when_state: WhenState | None = None

    @property
    def owner(self) -> str:
        return owner_of(self.id, self.schedule_id, self.handler)

    @property
    def never_started(self) -> bool:
        return self.attempt == 1 and self.started_at is None

    @property
    def asks_first(self) -> bool:
        return self.when_state is WhenState.ASK_FIRST

    @property
    def snapshot(self) -> Job:
        return _JOB.decode(self.job)

    @property
    def awaits_its_schedule(self) -> bool:
        """Whether a pause or an outage can still call it off. A sleeping run is under way; a retry was asked for."""
        return self.is_tick and self.status is not Status.SLEEPING and self.retried_at is None

    @property
    def is_tick(self) -> bool:
        return self.trigger is Trigger.SCHEDULE

    @property
    def tag_list(self) -> list[str]:
        return [tag for tag in self.tags.split("\n") if tag]


class StepRecord(Struct, array_like=True, gc=False):
    queue: str
    run_id: str
    attempt: int
    position: int
    id: str
    status: Status
    started_at: int
    finished_at: int | None = None
    exit_code: int | None = None
    reason: str | None = None
    tries: int = 1
    data: str | None = None  # Its output and outputs, as JSON.

    @property
    def is_durable(self) -> bool:
        """Made by a script with `ontick step`."""
        return self.position >= FIRST_DURABLE_POSITION


class Graph(Struct, array_like=True, gc=False):
    queue: str
    name: str
    version: int
    text: str
    published_at: int


class Handler(Struct, array_like=True, gc=False):
    queue: str
    name: str
    event: Event
    schedule_id: str | None
    tag: str | None
    workflow: str
    job: str

    @property
    def snapshot(self) -> Job:
        return _JOB.decode(self.job)


class Worker(Struct, array_like=True, gc=False):
    id: str
    queue: str
    role: Role
    host: str
    pid: int
    boot: str
    started_at: int
    capabilities: str = ""  # One a line.

    def can_serve(self, requires: Iterable[str]) -> bool:
        return set(requires) <= {"", *self.capabilities.split("\n")}


class Item(Struct, array_like=True, gc=False):
    id: str
    queue: str
    schedule_id: str
    cause: Cause
    summary: str
    opened_at: int
    source: str | None = None
    old_sha: str | None = None
    new_sha: str | None = None
    run_id: str | None = None
    closed_at: int | None = None
    resolution: Resolution | None = None
    seq: int = 0
    alerted: int = 0
    proposal: str | None = None  # The schedule that a request asks for, as JSON.


class Declaration(Struct, array_like=True, gc=False):
    """One home's file of a pool's schedule."""

    queue: str
    schedule_id: str
    home: str
    host: str
    zone: str  # What `local` means there.
    file: str = ""  # As it was last read.
    content: str | None = ""  # With the edits made on other hosts; None if one of them removed it.
    header: str | None = None  # Its workflow's, as JSON, for hosts that lack the workflow.
    problem: str | None = None
    fix: str | None = None
    rank: int = 0
    version: int = 0


class LogChunk(Struct, array_like=True, gc=False):
    run_id: str
    attempt: int
    part: int  # A step's position, or -1 for the whole log.
    start: int
    data: bytes


class Receipt(Struct, array_like=True, gc=False):
    """Which run a caller's idempotency key started."""

    queue: str
    request_key: str
    fingerprint: str
    run_id: str
    created_at: int


class Alert(Struct, array_like=True, gc=False):
    queue: str
    target: str
    title: str
    body: str
    tries: int = 0
    not_before: int = 0
    seq: int = 0


class Approval(Struct, array_like=True, gc=False):
    queue: str
    repository: str
    subfolder: str
    sha: str
    approved_at: int


class Upstream(Struct, array_like=True, gc=False):
    """How the looks at one repository have been going."""

    queue: str
    repository: str
    checked_at: int = 0
    failures: int = 0
    error: str | None = None


class Sighting(Struct, array_like=True, gc=False):
    """The commit that one ref was last seen to mean."""

    queue: str
    repository: str
    ref: str
    seen_at: int
    sha: str | None
    error: str | None


class SecretName(Struct, array_like=True, gc=False):
    queue: str
    name: str
    set_at: int


def is_a_schedule(subject: str) -> bool:
    """Items about anything else stand under a name with a slash, which no file's name can have."""
    return "/" not in subject


def owner_of(run_id: str, schedule_id: str | None, handler: str | None) -> str:
    """Whose share of the places a run takes up. One with no schedule or handler has a share of its own."""
    if schedule_id is not None:
        return schedule_id
    return f"run/{run_id}" if handler is None else f"handler/{handler}"


def new_id() -> str:
    return os.urandom(8).hex()
