from typing import NamedTuple

from msgspec import Struct

from ontick_driver.ledger.store import Table, limited
from ontick_driver.records import Run, Status, StepRecord, Trigger, Worker
from ontick_registry.instants import NEVER

_QUEUED = "finished_at IS NULL AND worker IS NULL AND queue = ?"
_TAKEN = "finished_at IS NULL AND worker IS NOT NULL AND queue = ?"
_CHOSEN = " AND (id = ? OR lane = ?)"


class Taken(NamedTuple):
    """As much of a taken run as every pass of a driver needs."""

    id: str
    schedule_id: str | None
    worker: str
    stop: str | None
    reason: str | None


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

    def ready(self, now: int, limit: int, worker: Worker, only: str | None) -> list[Run]:
        """Queued runs that the worker can serve and whose time has come; `only` names one run or lane."""
        clause, arguments = self._servable(worker, only)
        runs = self._where(f"{clause} AND not_before <= ? ORDER BY not_before, seq{limited(limit)}", *arguments, now)
        # SQLite believes its index, and a damaged one would have a run done twice.
        if len({run.id for run in runs if run.worker is None and run.finished_at is None}) < len(runs):
            raise self._store.unreadable("its list of queued runs is wrong")
        return runs

    def next_ready_at(self, worker: Worker, only: str | None) -> int:
        clause, arguments = self._servable(worker, only)
        [earliest] = self._column(f"SELECT MIN(not_before) FROM runs WHERE {clause}", *arguments)
        return NEVER if earliest is None else int(earliest)

    def _servable(self, worker: Worker, only: str | None) -> tuple[str, list[str]]:
        sql = "SELECT DISTINCT requires FROM runs WHERE finished_at IS NULL AND requires <> '' AND queue = ?"
        beyond = [it for it in self._column(sql, self._queue) if not worker.can_serve(it.split("\n"))]
        clause = _QUEUED + " AND requires <> ?" * len(beyond) + (_CHOSEN if only else "")
        return clause, [self._queue, *beyond, *((only, only) if only else ())]

    def in_group(self, group: str) -> list[Run]:
        return self._where(
            "finished_at IS NULL AND queue = ? AND concurrency_group = ? ORDER BY seq", self._queue, group
        )

    def starts(self, group: str, limit: int, *, counting_queued_at: int | None = None) -> list[int]:
        """When a throttle's latest runs were admitted, newest first; those still queued can count as starting now."""
        of_group = "FROM runs WHERE queue = ? AND throttle_group = ?"
        sql = f"SELECT admitted_at {of_group} AND admitted_at IS NOT NULL ORDER BY admitted_at DESC{limited(limit)}"
        starts = self._column(sql, self._queue, group)
        if counting_queued_at is not None:
            sql = f"SELECT COUNT(*) {of_group} AND admitted_at IS NULL AND finished_at IS NULL AND not_before < ?"
            starts = [counting_queued_at] * self._column(sql, self._queue, group, NEVER)[0] + starts
        return starts

    def in_lane(self, lane: str, limit: int = 0) -> list[Run]:
        return self._where(f"finished_at IS NULL AND lane = ? ORDER BY seq{limited(limit)}", lane)

    def slots_run(self, schedule_id: str, first: int, last: int) -> set[int]:
        """The slots in a range for which a run started, or is going to."""
        sql = """SELECT scheduled_for FROM runs WHERE schedule_id = ? AND scheduled_for BETWEEN ? AND ?
            AND (started_at IS NOT NULL OR finished_at IS NULL)"""
        return set(self._column(sql, schedule_id, first, last))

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
