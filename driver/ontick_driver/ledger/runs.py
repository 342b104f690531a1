from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from ontick_driver.ledger.store import Table, limited
from ontick_driver.model.records import HELD, Run, Status, StepRecord, Trigger, Worker, owner_of
from ontick_registry.instants import NEVER

_QUEUED = "finished_at IS NULL AND worker IS NULL AND queue = ?"
_TAKEN = "finished_at IS NULL AND worker IS NOT NULL AND queue = ?"
_CHOSEN = " AND (id = ? OR lane = ?)"
_OWNER = "COALESCE(schedule_id, 'handler/' || handler, 'run/' || id)"  # As `owner_of`.
_NOT_ASKING = "COALESCE(when_state, '') <> 'ask_first'"
_WAITING_SINCE = """CASE WHEN not_before > COALESCE(retried_at, created_at) THEN not_before
    ELSE COALESCE(retried_at, created_at) END"""


class Taken(NamedTuple):
    """As much of a taken run as every pass of a driver needs."""

    id: str
    schedule_id: str | None
    worker: str
    stop: str | None
    reason: str | None
    handler: str | None
    is_replaced: int

    @property
    def owner(self) -> str:
        return owner_of(self.id, self.schedule_id, self.handler)


class RunFilter(Struct, frozen=True):
    schedule_id: str | None = None
    workflow: str | None = None
    source: str | None = None  # JSON text; an alternative to `workflow`.
    tags: tuple[str, ...] = ()
    trigger: Trigger | None = None
    statuses: tuple[Status, ...] = ()
    queue: str | None = None
    before_seq: int | None = None
    is_unfinished: bool = False
    text: str | None = None  # Any part of the workflow or a tag, in any case...
    or_schedules: tuple[str, ...] = ()  # ...or else a run of one of these.


def not_owned_by(owners: Collection[str]) -> str:
    return f" AND {_OWNER} NOT IN ({', '.join('?' * len(owners))})" if owners else ""


def _literally(text: str) -> str:
    return text.replace("!", "!!").replace("%", "!%").replace("_", "!_")


class Runs(Table[Run]):
    name, key, record = "runs", ("seq",), Run

    def add(self, run: Run) -> None:
        self._append(run)

    def get(self, run_id: str) -> Run | None:
        return self._first("id = ?", run_id)

    def starting_with(self, prefix: str, limit: int) -> list[Run]:
        return self._where(f"id >= ? AND id < ?{limited(limit)}", prefix, prefix + "z")

    def in_flight(self, schedule_id: str) -> list[Run]:
        return self._where("finished_at IS NULL AND queue = ? AND schedule_id = ?", self._queue, schedule_id)

    def taken(self) -> list[Run]:
        """The runs that some driver is starting, running or ending."""
        return self._where(_TAKEN, self._queue)

    def taken_briefly(self) -> list[Taken]:
        rows = self._store.execute(f"SELECT {', '.join(Taken._fields)} FROM runs WHERE {_TAKEN}", (self._queue,))
        return list(map(Taken._make, rows))

    def queued(self) -> list[Run]:
        return self._where(f"{_QUEUED} ORDER BY not_before, seq", self._queue)

    def ready(self, now: int, limit: int, worker: Worker, only: str | None, *, without: Collection[str]) -> list[Run]:
        """Queued runs that the worker can serve and whose time has come, less those of some owners.

        `only` names one run or lane.
        """
        clause, arguments = self._servable(worker, only, without)
        runs = self._where(f"{clause} AND not_before <= ? ORDER BY not_before, seq{limited(limit)}", *arguments, now)
        # SQLite believes its index, and a damaged one would have a run done twice.
        if len({run.id for run in runs if run.worker is None and run.finished_at is None}) < len(runs):
            raise self._store.unreadable("its list of queued runs is wrong")
        return runs

    def pass_over(self, run: Run) -> None:
        """Leave a run that `ready` gave in the queue."""

    def ready_to_ask(self, now: int, worker: Worker) -> list[Run]:
        """Those whose condition is to be asked before they replace other runs."""
        asking = self._where("finished_at IS NULL AND when_state = 'ask_first' AND queue = ? ORDER BY seq", self._queue)
        due = (run for run in asking if run.worker is None and run.not_before <= now)
        return [run for run in due if worker.can_serve(run.requires.split())]

    def next_ready_at(self, worker: Worker, only: str | None, *, without: Collection[str]) -> int:
        clause, arguments = self._servable(worker, only, without)
        [earliest] = self._column(f"SELECT MIN(not_before) FROM runs WHERE {clause}", *arguments)
        return NEVER if earliest is None else int(earliest)

    def _servable(self, worker: Worker, only: str | None, without: Collection[str]) -> tuple[str, list[str]]:
        sql = "SELECT DISTINCT requires FROM runs WHERE finished_at IS NULL AND requires <> '' AND queue = ?"
        beyond = [it for it in self._column(sql, self._queue) if not worker.can_serve(it.split("\n"))]
        clause = _QUEUED + " AND requires <> ?" * len(beyond) + (_CHOSEN if only else "") + not_owned_by(without)
        return clause, [self._queue, *beyond, *((only, only) if only else ()), *without]

    def longest_waiting(self, since: int) -> list[Run]:
        """Of each schedule, the oldest run that has been free to start since then."""
        oldest = f"SELECT MIN(seq) FROM runs WHERE {_QUEUED} AND {_WAITING_SINCE} <= ? GROUP BY schedule_id"
        return self._where(f"seq IN ({oldest})", self._queue, since)

    def waiting_since_earliest(self, *, after: int) -> int | None:
        """When the first run became free to start, of those that did so after an instant, or will."""
        sql = f"SELECT MIN({_WAITING_SINCE}) FROM runs WHERE {_QUEUED} AND {_WAITING_SINCE} > ? AND not_before < ?"
        [earliest] = self._column(sql, self._queue, after, HELD)
        return None if earliest is None else int(earliest)

    def delayed_beyond(self, instant: int) -> list[Run]:
        """Queued runs that wait for a time after this one, unless they asked to sleep."""
        clause = f"{_QUEUED} AND not_before > ? AND not_before < ? AND status <> 'sleeping'"
        return self._where(clause, self._queue, instant, HELD)

    def unannounced(self) -> list[Run]:
        return self._where("announced = 0 AND queue = ? ORDER BY seq", self._queue)

    def in_group(self, group: str) -> list[Run]:
        """A run that is still asking its condition has not joined."""
        clause = f"finished_at IS NULL AND queue = ? AND concurrency_group = ? AND {_NOT_ASKING} ORDER BY seq"
        return self._where(clause, self._queue, group)

    def starts(self, group: str, limit: int, *, counting_queued_at: int | None = None) -> list[int]:
        """When a throttle's latest runs were admitted, newest first; those still queued can count as starting now."""
        of_group = "FROM runs WHERE queue = ? AND throttle_group = ?"
        sql = f"SELECT admitted_at {of_group} AND admitted_at IS NOT NULL ORDER BY admitted_at DESC{limited(limit)}"
        starts = self._column(sql, self._queue, group)
        if counting_queued_at is not None:
            waiting = f"admitted_at IS NULL AND finished_at IS NULL AND not_before < ? AND {_NOT_ASKING}"
            sql = f"SELECT COUNT(*) {of_group} AND {waiting}"
            starts = [counting_queued_at] * self._column(sql, self._queue, group, NEVER)[0] + starts
        return starts

    def in_lane(self, lane: str, limit: int = 0) -> list[Run]:
        return self._where(f"finished_at IS NULL AND lane = ? ORDER BY seq{limited(limit)}", lane)

    def slots_run(self, schedule_id: str, first: int, last: int) -> set[int]:
        """The slots in a range for which a run started, or is going to."""
        sql = """SELECT scheduled_for FROM runs WHERE schedule_id = ? AND scheduled_for BETWEEN ? AND ?
            AND (started_at IS NOT NULL OR finished_at IS NULL)"""
        return set(self._column(sql, schedule_id, first, last))

    def others_for_its_slot(self, run: Run) -> list[Run]:
        """The runs of the same slot's other tick handlers that started, or are going to."""
        clause = """schedule_id = ? AND scheduled_for = ? AND trigger = 'schedule' AND id <> ?
            AND (started_at IS NOT NULL OR finished_at IS NULL OR status <> 'cancelled') ORDER BY seq"""
        return self._where(clause, run.schedule_id, run.scheduled_for, run.id)

    def search(self, wanted: RunFilter, limit: int) -> list[Run]:
        """Newest first."""
        terms: list[tuple[object, ...]] = [
            ("schedule_id = ?", wanted.schedule_id),
            ("trigger = ?", wanted.trigger),
            ("queue = ?", wanted.queue),
            ("seq < ?", wanted.before_seq),
            *(("tags LIKE ? ESCAPE '!'", f"%\n{_literally(tag)}\n%") for tag in wanted.tags),
        ]
        if wanted.workflow is not None:
            source = f'{{"source":{_literally(wanted.source or "")}%'
            terms.append(("(workflow = ? OR job LIKE ? ESCAPE '!')", wanted.workflow, source))
        if wanted.text is not None:
            among = f" OR schedule_id IN ({', '.join('?' * len(wanted.or_schedules))})" if wanted.or_schedules else ""
            part = f"%{_literally(wanted.text)}%"
            terms.append((f"(LOWER(workflow || tags) LIKE LOWER(?) ESCAPE '!'{among})", part, *wanted.or_schedules))
        if wanted.statuses:
            terms.append((f"status IN ({', '.join('?' * len(wanted.statuses))})", *wanted.statuses))
        terms = [term for term in terms if term[1] is not None]
        clause = " AND ".join(str(term[0]) for term in terms) or "1 = 1"
        if wanted.is_unfinished:
            clause += " AND seq IN (SELECT seq FROM runs WHERE finished_at IS NULL)"
        return self._where(
            f"{clause} ORDER BY seq DESC{limited(limit)}", *(value for term in terms for value in term[1:])
        )


class Steps(Table[StepRecord]):
    name, key, record = "steps", ("run_id", "attempt", "position"), StepRecord

    def of(self, run_id: str, *, from_attempt: int = 1) -> list[StepRecord]:
        return self._where("run_id = ? AND attempt >= ? ORDER BY attempt, position", run_id, from_attempt)
