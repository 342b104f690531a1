"""A thread for each schedule that watches files, so that a large folder or a share that hangs holds up no other."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.opening import open_ledger
from ontick_driver.system.driver_log import log
from ontick_driver.system.file_notices import NoNotices, Notices, system_notices
from ontick_driver.system.starting_threads import start_when_possible
from ontick_driver.transitions.watches import review_problem
from ontick_driver.watching.file_watch import FileWatch, Result, WithLedger
from ontick_registry.durations import SECOND, format_duration
from ontick_registry.errors import OntickError
from ontick_registry.home import Home
from ontick_registry.instants import Clock
from ontick_registry.schedules.model import Schedule

RESCAN = 5 * SECOND  # The least time between two.
REST_FOR_WORK = 500  # So rescans take at most 0.2% of a core.
_TRY_AGAIN = SECOND
_MOST_NOTICES = 20_000  # Beyond that, a scan is cheaper.


def _timer() -> int:
    return time.monotonic_ns() // 10**6


class WatchThreads:
    """They share one connection to the ledger, on a thread of its own, and one source of notices."""

    def __init__(self, home: Home, identity: str, clock: Clock) -> None:
        self._home = home
        self._identity = identity
        self._clock = clock
        self._notices = system_notices()
        self._ledger: Ledger | None = None
        self._ledger_thread = ThreadPoolExecutor(1, thread_name_prefix="watch-ledger")

    def start(self, schedule: Schedule) -> "WatchThread":
        thread = WatchThread(schedule, self._home, self._with_ledger, self._notices, self._clock)
        start_when_possible(thread.run, "watch")
        return thread

    def close(self) -> None:
        self._notices.close()
        with suppress(RuntimeError):
            self._ledger_thread.submit(self._close_the_ledger)
        self._ledger_thread.shutdown(wait=False)

    def _close_the_ledger(self) -> None:
        if self._ledger:
            self._ledger.close()

    def _with_ledger(self, task: Callable[[Ledger], Result]) -> Result:
        def call() -> Result:
            self._ledger = self._ledger or open_ledger(self._home, self._identity, patience=2)
            return task(self._ledger)

        return self._ledger_thread.submit(call).result()


class WatchThread:
    def __init__(self, schedule: Schedule, home: Home, with_ledger: WithLedger, notices: Notices, clock: Clock) -> None:
        self.watch = FileWatch(schedule, home.root, self._with_ledger, clock, timer=_timer)
        self.watch.before_listing = self._ask_for_notices
        self._with_shared_ledger = with_ledger
        self._notices = notices
        self._clock = clock
        self._lock = threading.Lock()
        self._nudge = threading.Event()
        self._noticed: set[str] = set()
        self._has_lost_notices = False
        self._is_stopping = False
        self._scan_at = 0
        self._rest = RESCAN
        self._why_no_notices: str | None = None
        self._reported: tuple[str | None, str | None] | None = None

    def stop(self) -> None:
        self._is_stopping = True
        self._nudge.set()

    def run(self) -> None:
        last_error = ""
        while not self._is_stopping:
            self._nudge.clear()
            try:
                self._work()
            except Exception as error:  # Whatever went wrong, the watch must go on.
                is_reported_elsewhere = isinstance(error, OntickError | CancelledError) or self._is_stopping
                if not is_reported_elsewhere and repr(error) != last_error:
                    log.warning("%s: could not look at its files: %r", self.watch.schedule.id, error)
                last_error = repr(error)
                self._scan_at = 0
                time.sleep(_TRY_AGAIN / SECOND)
            else:
                wake_at = self._scan_at if self.watch.needs_a_scan else min(self._scan_at, self.watch.next_due())
                self._nudge.wait(max(0, wake_at - _timer()) / SECOND)
        self._notices.keep_only((), self._hear)

    def _with_ledger(self, task: Callable[[Ledger], Result]) -> Result:
        if self._is_stopping:
            raise CancelledError
        return self._with_shared_ledger(task)

    def _hear(self, path: str | None) -> None:
        with self._lock:
            if path is None or len(self._noticed) >= _MOST_NOTICES:
                self._has_lost_notices = True
            else:
                self._noticed.add(path)
        self._nudge.set()

    def _work(self) -> None:
        with self._lock:
            noticed = self._noticed
            must_scan = self._has_lost_notices
            self._noticed = set()
            self._has_lost_notices = False
        # A scan sets the time of the next, which is soon if a large folder has just gone.
        if must_scan or self._scan_at <= _timer() or not noticed.isdisjoint(self.watch.roots):
            self._scan()
        else:
            self.watch.notice(noticed)
        if not self.watch.needs_a_scan:
            self.watch.record_settled()
            if self.watch.needs_a_scan:
                self._scan_at = 0
            else:
                self._report_problems()

    def _scan(self) -> None:
        self._why_no_notices = None
        began = time.thread_time()
        self.watch.scan()
        self._rest = max(RESCAN, round((time.thread_time() - began) * REST_FOR_WORK) * SECOND)
        self._scan_at = _timer() + self._rest
        self._notices.keep_only(self.watch.folders, self._hear)
        if self.watch.problem:
            self._report_problems()

    def _ask_for_notices(self, folder: str) -> None:
        try:
            self._notices.watch(folder, self._hear)
        except NoNotices as error:
            self._why_no_notices = str(error)

    def _report_problems(self) -> None:
        problems = (self.watch.problem, self._why_no_notices)
        if problems == self._reported:
            return
        problem = self.watch.problem
        if problem is None and self._why_no_notices:
            problem = f"files are found only every {format_duration(self._rest)}, because {self._why_no_notices}"
        schedule_id = self.watch.schedule.id

        def review(ledger: Ledger) -> None:
            with ledger.transaction():
                review_problem(ledger, schedule_id, problem, self._clock())
            if problem:
                ledger.wake_drivers()

        self._with_ledger(review)
        self._reported = problems
        if problem:
            log.warning("%s: %s", schedule_id, problem)
