"""A driver that shares its ledger with other hosts: it keeps a lease, publishes its files and ships its logs."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from ontick_driver.alerts.deciding import Alerts
from ontick_driver.ledger.postgres.ledger import PoolLedger
from ontick_driver.ledger.store import LedgerUnavailable
from ontick_driver.loop.broken_files import SAVE_TIME
from ontick_driver.loop.claim import Claim
from ontick_driver.loop.driver import Driver
from ontick_driver.loop.recovery import give_back
from ontick_driver.model.records import LogChunk, Role, Run, Status, Worker
from ontick_driver.pool.catalog import PoolCatalog
from ontick_driver.pool.fence import Fence
from ontick_driver.pool.logs import Shipment
from ontick_driver.pool.notifications import listen
from ontick_driver.rules.plan import GRACE
from ontick_driver.runner.reports import Ending, Report, Start
from ontick_driver.transitions import inbox
from ontick_registry.home import Home

_RENEW_SECONDS = 0.9
_SHIP_SECONDS = 0.25
_RETURN_SECONDS = 3  # After an outage, how long the others get to show that they are alive.
_FILES_A_COMMIT = 200
_FENCED = Ending(Status.INTERRUPTED, "its worker lost touch with the pool's database, so it was ended")


class PoolDriver(Driver):
    ledger: PoolLedger
    catalog: PoolCatalog

    def __init__(self, home: Home, queue: str, **options: Any) -> None:
        super().__init__(home, queue, **options)
        self.files, self._fence = self.catalog.files, Fence()
        self._renewed_at = self._shipped_at = -float("inf")
        self._fence_at, self._fenced = float("inf"), set[str]()
        self._first_connected_at, self._version = self.ledger.database.connected_at, -1
        self._looked_for_stranded = 0
        self._shipments: dict[str, Shipment] = {}
        self._chunks: list[LogChunk] = []
        self._saved_files: deque[set[str]] = deque()
        self._unpublished: dict[str, int] | None = {} if self._only else None
        self._stop_listening = listen(self.ledger.database.settings, self._pipe.wake)

    def files_changed(self, schedule_ids: set[str]) -> None:
        self._saved_files.append(schedule_ids)
        super().files_changed(schedule_ids)

    def sleep(self, at_most: int = 1000) -> None:
        super().sleep(min(at_most, 250) if self._shipments or self._unpublished else at_most)

    def close(self) -> None:
        self._stop_listening()
        self._fence.close()
        with suppress(LedgerUnavailable), self.ledger.transaction():
            self.ledger.leases.end(self.me.id)
        super().close()

    def _has_work(self, record_by: int, now: int) -> bool:
        if time.monotonic() - self._renewed_at > _RENEW_SECONDS:
            self._renew_lease()
            self._notice_declarations()
        self._publish(now)
        if not self._chunks and time.monotonic() - self._shipped_at > _SHIP_SECONDS:
            self._shipped_at = time.monotonic()
            self._chunks = [chunk for shipment in self._shipments.values() for chunk in shipment.new_chunks()]
        return super()._has_work(record_by, now) or bool(self._chunks)

    def _renew_lease(self) -> None:
        began, length = time.monotonic(), self.settings.config.pool_lease
        try:
            self.ledger.leases.renew(self.me.id, length)
            self.ledger.database.read_clock()
        finally:
            if time.monotonic() >= self._fence_at:
                self._fenced |= self._shipments.keys()
                self._crew.stop_all(_FENCED.status, _FENCED.reason)
        self._renewed_at, self._fence_at = began, began + length / 1000 * 2 / 3
        self._fence.set(self._fence_at, self._shipments)

    def _report(self, report: Report) -> None:
        """What the warden killed did not fail by itself."""
        was_fenced = report.run_id in self._fenced or time.monotonic() >= self._fence_at
        if was_fenced and report.ending and report.ending.status is Status.FAILED:
            report = report._replace(ending=_FENCED)
        super()._report(report)

    def _publish(self, now: int) -> None:
        if self._unpublished is None:
            everything = {*self.files.load(), *self.ledger.declarations.ids_from(self.ledger.home_id)}
            self._unpublished = dict.fromkeys(everything, now - SAVE_TIME)
        waiting = self._unpublished
        while self._saved_files:
            waiting |= dict.fromkeys(self._saved_files.popleft(), now)
        while batch := list(
            islice((name for name, at in waiting.items() if self._is_saved(name, now - at)), _FILES_A_COMMIT)
        ):
            with self.ledger.transaction():
                for name in batch:
                    self.catalog.publisher.publish(name)
            for name in batch:
                del waiting[name]
            self._next_pass = 0
            if self.is_ready:  # The rest wait, so that no slot does.
                return

    def _is_saved(self, name: str, age: int) -> bool:
        """An editor's save leaves a file empty or absent for a moment."""
        return abs(age) >= SAVE_TIME or ((entry := self.files.refresh(name)) is not None and not entry.error)

    def _notice_declarations(self) -> None:
        if self.is_ready and (version := self.ledger.declarations.version()) != self._version:
            self._changed_files |= self.catalog.find_changed()
            self._version = version

    def _read_changed_files(self) -> list[str]:
        self._notice_declarations()
        return super()._read_changed_files()

    def _dead_peers(self) -> list[Worker]:
        since = self.ledger.database.connected_at
        has_just_returned = since != self._first_connected_at and time.monotonic() - since < _RETURN_SECONDS
        return [] if has_just_returned else super()._dead_peers()

    def _register(self, now: int, *, starting: bool) -> Role:
        if not starting and all(worker.id != self.me.id for worker in self.ledger.workers.of_queue()):
            self.ledger.workers.save(self.me)  # It was taken for dead, and its runs are no longer its own.
            self._crew.stop_all(_FENCED.status, _FENCED.reason)
        if abs(now - self._looked_for_stranded) > GRACE // 4:
            self._looked_for_stranded = now
            for run, wants in self.ledger.runs.stranded(now - GRACE):
                if run.schedule_id:
                    inbox.is_stranded(self.ledger, run.schedule_id, wants, now, run.id)
        return super()._register(now, starting=starting)

    def _adopt(self, dead: list[Worker], now: int) -> list[Run]:
        """A commit whose answer was lost may have taken or adopted runs that this worker then never launched."""
        adopted = []
        for run in self.ledger.runs.taken() if self._trouble else ():
            if run.worker != self.me.id or run.id in self._shipments:
                continue
            if run.stop is Status.INTERRUPTED:
                adopted.append(run)
            else:
                give_back(self.ledger, run, now)
        return adopted + super()._adopt(dead, now)

    def _dispatch(self, claim: Claim, now: int) -> tuple[list[Start], int]:
        """After a long wait for the lock, the warden would end a new run at once. So the lease is renewed first."""
        if time.monotonic() > (self._renewed_at + self._fence_at) / 2:
            return [], 0
        return super()._dispatch(claim, now)

    def _record(self, alerts: Alerts, reports: list[Report], now: int, note: Callable[[str], None]) -> None:
        self._chunks += [chunk for it in reports if it.ending for chunk in self._shipments[it.run_id].new_chunks()]
        for chunk in self._chunks:
            self.ledger.log_chunks.add(chunk, cap=self.settings.config.max_log_mib * 2**20)
        own = {run.id for run in self.ledger.runs.taken_briefly() if run.worker == self.me.id} if reports else set()
        super()._record(alerts, [report for report in reports if report.run_id in own], now, note)

    def _launch(self, starts: list[Start], orphans: list[Start], recorded: list[Report]) -> None:
        self._chunks, ended = [], [report.run_id for report in recorded if report.ending]
        done = [self._shipments.pop(run_id) for run_id in ended]
        self._fenced -= set(ended)
        self._shipments |= {it.run.id: Shipment(self.ledger, it.run) for it in (*starts, *orphans)}
        if starts or ended:
            self._fence.set(self._fence_at, self._shipments)
        for run_id in ended:
            self.ledger.keep_track_of_files(run_id)
        for shipment in done:
            shipment.discard()
        super()._launch(starts, orphans, recorded)
