"""The threads on which a driver's attempts run, and the reports that come back from them."""

import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

from ontick_driver.records import Run, Status
from ontick_driver.runner.attempt import Attempt
from ontick_driver.runner.reports import Report

_IDLE_THREADS = 8


class Crew:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._attempts: dict[str, Attempt] = {}
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads = 0
        self._reports: deque[Report] = deque()
        self._announced = False
        self.is_awaited = False  # Some step is waiting for its report to be committed.

    def __len__(self) -> int:
        return len(self._attempts)

    def start(self, run_id: str, attempt: Attempt, task: Callable[[], None]) -> None:
        self._attempts[run_id] = attempt
        self._tasks.put(task)
        if self._threads < len(self._attempts):
            self._threads += 1
            threading.Thread(target=self._work, name="attempt", daemon=True).start()

    def runs(self) -> list[Run]:
        return [attempt.start.run for attempt in self._attempts.values()]

    def stop(self, run_id: str, status: Status, reason: str | None) -> None:
        if attempt := self._attempts.get(run_id):
            attempt.stop(status, reason)

    def stop_all(self, reason: str) -> None:
        for attempt in self._attempts.values():
            attempt.stop(Status.CANCELLED, reason)

    def report(self, report: Report) -> None:
        self._reports.append(report)
        if report.recorded:
            self.is_awaited = True
        if not self._announced or report.recorded:
            self._announced = True
            self._wake()

    @property
    def has_reports(self) -> bool:
        return bool(self._reports)

    @property
    def has_ended(self) -> bool:
        """Whether every attempt is over, recorded or not."""
        return sum(bool(report.ending) for report in self._reports.copy()) == len(self._attempts)

    def unrecorded(self) -> list[Report]:
        """They stay here until `forget`, so a transaction that fails loses none."""
        self._announced = self.is_awaited = False
        return list(self._reports.copy())

    def forget(self, recorded: list[Report]) -> None:
        for report in recorded:
            self._reports.popleft()
            if report.recorded:
                report.recorded.set()
            if report.ending:
                del self._attempts[report.run_id]

    def shrink(self, spare: int = _IDLE_THREADS) -> None:
        while self._threads > len(self._attempts) + spare:
            self._threads -= 1
            self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
