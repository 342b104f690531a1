"""Threads for tasks that may take a millisecond or a week. Each task gets one, but only a few begin at a time.

A burst of short runs is then served by a handful of threads, where dozens would spend their time handing Python's lock
round. A task that lasts stops counting as one that is beginning, and makes room for one more, so that a
crowd of long runs gets going quickly too.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable

from ontick_driver.system.starting_threads import start_spawning_thread

_BEGINNING_SECONDS = 0.01
_SPARE_THREADS = 8


class AttemptThreads:
    def __init__(self) -> None:
        self._may_begin_at_once = self._fewest_at_once = 1 + (os.cpu_count() or 1)
        self._tasks: deque[Callable[[], None]] = deque()
        self._began_at: dict[int, float] = {}  # By thread, oldest first.
        self._turn = threading.Condition()
        self._spare = 0
        self._has_standby = False
        self._is_closed = False

    @property
    def backlog(self) -> int:
        return len(self._tasks)

    def submit(self, *tasks: Callable[[], None]) -> None:
        with self._turn:
            if not self._tasks:
                self._may_begin_at_once = self._fewest_at_once
            self._tasks += tasks
            self._call_a_standby()

    def try_again(self) -> None:
        """Tasks for which no thread could be started wait for one that is at work, or for this."""
        with self._turn:
            self._call_a_standby()

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._turn.notify_all()

    def _call_a_standby(self) -> None:
        """While tasks wait, one thread stands by to begin the next, in case none of those at work comes back."""
        if self._tasks and not self._has_standby:
            if self._spare:
                self._spare -= 1
                self._turn.notify()
                self._has_standby = True
            else:
                self._has_standby = start_spawning_thread(self._work, "attempt")

    def _work(self) -> None:
        is_called = True
        while is_called:
            task = self._wait_to_begin()
            while task:
                task()
                task = self._take_another()
            is_called = self._wait_as_a_spare()

    def _wait_to_begin(self) -> Callable[[], None] | None:
        while True:
            with self._turn:
                wait = self._time_until_one_may_begin()
                if not (wait and self._tasks):
                    self._has_standby = False
                    return self._take() if self._tasks else None
            time.sleep(wait)

    def _take_another(self) -> Callable[[], None] | None:
        with self._turn:
            if self._began_at.pop(threading.get_ident(), None) is not None:
                self._may_begin_at_once = max(self._fewest_at_once, self._may_begin_at_once - 1)
            return self._take() if self._tasks and not self._time_until_one_may_begin() else None

    def _take(self) -> Callable[[], None]:
        self._began_at[threading.get_ident()] = time.monotonic()
        task = self._tasks.popleft()
        self._call_a_standby()
        return task

    def _time_until_one_may_begin(self) -> float:
        while len(self._began_at) >= self._may_begin_at_once:
            oldest = next(iter(self._began_at))
            if (wait := self._began_at[oldest] + _BEGINNING_SECONDS - time.monotonic()) > 0:
                return wait
            del self._began_at[oldest]
            self._may_begin_at_once += 1
        return 0

    def _wait_as_a_spare(self) -> bool:
        """Returns whether it has been called as the standby."""
        with self._turn:
            if self._is_closed or self._spare == _SPARE_THREADS:
                return False
            self._spare += 1
            self._turn.wait()
            return not self._is_closed
