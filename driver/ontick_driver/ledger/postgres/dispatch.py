"""A pool's runs. One that is due has a Procrastinate job, carrying only its id, until it ends or is put off."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

import msgspec
from procrastinate import jobs

from ontick_driver.ledger.postgres.jobs import at_once, job_manager
from ontick_driver.ledger.postgres.leases import Leases
from ontick_driver.ledger.postgres.store import PostgresStore
from ontick_driver.ledger.runs import Runs, not_owned_by
from ontick_driver.model.records import Run, Worker
from ontick_driver.runner.output import has_output
from ontick_registry.home import Home
from ontick_registry.host.machine import is_this_host
from ontick_registry.instants import NEVER
from ontick_registry.workflows.approved import definition_path
from ontick_registry.workflows.job import Job

_LOOK_AGAIN = 2000  # Nothing announces that a path has come to exist.
_NOT_HANDED_OVER = """finished_at IS NULL AND worker IS NULL AND queue = ?
    AND NOT EXISTS (SELECT 1 FROM dispatches WHERE run_id = runs.id)"""


class Route(msgspec.Struct, omit_defaults=True):
    """What a worker must be or have to take a run. Each distinct route is one Procrastinate queue."""

    requires: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    body: str | None = None  # A path; that of an approved commit starts at the home's state.
    cwd: str | None = None
    home: str | None = None

    @classmethod
    def of(cls, job: Job, home_id: str | None = None) -> "Route":
        return cls(tuple(sorted(job.requires)), job.hosts, definition_path(job, Path("approved")), job.cwd, home_id)

    @property
    def wants(self) -> str:
        parts = (
            self.home and "is in the home that holds its earlier steps",
            self.hosts and f"is on {' or '.join(self.hosts)}",
            self.requires and f"offers {', '.join(self.requires)}",
            self.body and f"has {self.body if os.path.isabs(self.body) else 'fetched its commit'}",
            self.cwd and f"has {self.cwd}",
        )
        return " and ".join(part for part in parts if part)

    def leads_to(self, home: Home, home_id: str) -> bool:
        return (
            self.home in (None, home_id)
            and (not self.hosts or any(map(is_this_host, self.hosts)))
            and all(os.path.exists(home.state / path) for path in (self.body, self.cwd) if path)
        )


def _queue_name(route: str) -> str:
    return hashlib.sha256(route.encode()).hexdigest()[:24]


class PoolRuns(Runs):
    def __init__(self, store: PostgresStore, queue: str, leases: Leases, home: Home, home_id: str) -> None:
        super().__init__(store, queue)
        self._jobs, self._leases, self._home, self._home_id = job_manager(store), leases, home, home_id
        self._look_again_at = NEVER

    def add(self, run: Run) -> None:
        if not (run.is_tick or run.finished_at) and (wants := Route.of(run.snapshot).wants):
            run.reason = f"waiting for a worker that {wants}"
        super().add(run)
        if run.finished_at is None and run.not_before == 0:
            self._hand_over(run)

    def update(self, record: Run, **changes: object) -> None:
        if changes.keys() & {"finished_at", "not_before"} or changes.get("worker", "") is None:
            self._take_back(record)
        if changes.keys() & {"finished_at", "attempt"} and self._has_left_state_here(record):
            changes["home"] = self._home_id
        super().update(record, **changes)
        if changes.get("stop"):
            for job_id in self._column("SELECT job_id FROM dispatches WHERE run_id = ?", record.id):
                self._jobs.cancel_job_by_id(job_id, abort=True)

    def delete(self, record: Run) -> None:
        self._take_back(record)
        super().delete(record)

    def ready(self, now: int, limit: int, worker: Worker, only: str | None, *, without: Collection[str]) -> list[Run]:
        if only:
            own = super().ready(now, limit, worker, only, without=without)
            for run in own:  # A command that drives its own run does not go through the queue.
                self._take_back(run)
            return own
        clause = f"{_NOT_HANDED_OVER}{not_owned_by(without)} AND not_before <= ? ORDER BY not_before, seq"
        for due in self._where(clause, self._queue, *without, now):
            self._hand_over(due)
        routes = {
            it: msgspec.json.decode(it, type=Route) for it in self._column("SELECT DISTINCT route FROM dispatches")
        }
        queues = [
            _queue_name(text)
            for text, route in routes.items()
            if worker.can_serve(route.requires) and route.leads_to(self._home, self._home_id)
        ]
        ids: list[object] = []
        while queues and len(ids) < limit:
            if (job := at_once(self._jobs.fetch_job(queues, self._leases.own_heartbeat_id))) is None:
                break
            ids.append(job.task_kwargs["run_id"])
        self._look_again_at = 0 if len(ids) == limit else now + _LOOK_AGAIN if len(queues) < len(routes) else NEVER
        # A job proves nothing: only a run that is still queued, under the lock, is taken.
        still_queued = "id = ANY(?) AND worker IS NULL AND finished_at IS NULL ORDER BY not_before, seq"
        return self._where(still_queued, ids) if ids else []

    def pass_over(self, run: Run) -> None:
        self._take_back(run)

    def ready_to_ask(self, now: int, worker: Worker) -> list[Run]:
        asking = super().ready_to_ask(now, worker)
        own = [run for run in asking if Route.of(run.snapshot).leads_to(self._home, self._home_id)]
        for run in own:
            self._take_back(run)
        return own

    def next_ready_at(self, worker: Worker, only: str | None, *, without: Collection[str]) -> int:
        if only:
            return super().next_ready_at(worker, only, without=without)
        sql = f"SELECT MIN(not_before) FROM runs WHERE {_NOT_HANDED_OVER}{not_owned_by(without)}"
        [earliest] = self._column(sql, self._queue, *without)
        return min(self._look_again_at, NEVER if earliest is None else int(earliest))

    def stranded(self, since: int) -> list[tuple[Run, str]]:
        """The runs that have been due since then and that this home cannot take, each with what it wants."""
        clause = "finished_at IS NULL AND worker IS NULL AND queue = ? AND not_before < ? AND created_at < ?"
        routes = ((run, Route.of(run.snapshot, run.home)) for run in self._where(clause, self._queue, since, since))
        return [(run, route.wants) for run, route in routes if not route.leads_to(self._home, self._home_id)]

    def _hand_over(self, run: Run) -> None:
        route = msgspec.json.encode(Route.of(run.snapshot, run.home)).decode()
        job = jobs.Job(
            queue=_queue_name(route), lock=None, queueing_lock=None, task_name="run", task_kwargs={"run_id": run.id}
        )
        self._store.execute("INSERT INTO dispatches VALUES (?, ?, ?)", (run.id, self._jobs.defer_job(job).id, route))

    def _take_back(self, run: Run) -> None:
        for job_id in self._column("DELETE FROM dispatches WHERE run_id = ? RETURNING job_id", run.id):
            at_once(self._jobs.finish_job_by_id_async(job_id, jobs.Status.SUCCEEDED, delete_job=True))

    def _has_left_state_here(self, run: Run) -> bool:
        """Elsewhere, a later attempt would repeat its durable steps, or miss its earlier steps' files."""
        journal = self._home.journals / run.id
        return has_output(self._home, run.id) or any(it.suffix in (".count", ".sleep") for it in journal.glob("*"))
