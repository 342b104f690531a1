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

from ontick_driver.system.starting_threads import start_worker

_BEGINNING_SECONDS = 0.01
_SPARE_THREADS = 8


class Threads:
    def __init__(self) -> None:
        self._places = self._fewest_places = 1 + (os.cpu_count() or 1)
        self._tasks: deque[Callable[[], None]] = deque()
        self._began_at: dict[int, float] = {}  # By thread, oldest first.
        self._turn = threading.Condition()
        self._spare, self._has_lookout, self._is_closed = 0, False, False

    @property
    def backlog(self) -> int:
        return len(self._tasks)

    def submit(self, *tasks: Callable[[], None]) -> None:
        with self._turn:
            if not self._tasks:
                self._places = self._fewest_places
            self._tasks += tasks
            self._call_lookout()

    def try_again(self) -> None:
        """Tasks for which no thread could be started wait for one that is at work, or for this."""
        with self._turn:
            self._call_lookout()

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._turn.notify_all()

    def _call_lookout(self) -> None:
        """While tasks wait, one thread waits for a place, in case none of those at work comes back."""
        if self._tasks and not self._has_lookout:
            if self._spare:
                self._spare -= 1
                self._turn.notify()
                self._has_lookout = True
            else:
                self._has_lookout = start_worker(self._work, "attempt")

    def _work(self) -> None:
        is_called = True
        while is_called:
            task = self._wait_for_a_place()
            while task:
                task()
                task = self._take_another()
            is_called = self._rest()

    def _wait_for_a_place(self) -> Callable[[], None] | None:
        while True:
            with self._turn:
                wait = self._time_to_a_place()
                if not (wait and self._tasks):
                    self._has_lookout = False
                    return self._take() if self._tasks else None
            time.sleep(wait)

    def _take_another(self) -> Callable[[], None] | None:
        with self._turn:
            if self._began_at.pop(threading.get_ident(), None) is not None:
                self._places = max(self._fewest_places, self._places - 1)
            return self._take() if self._tasks and not self._time_to_a_place() else None

    def _take(self) -> Callable[[], None]:
        self._began_at[threading.get_ident()], task = time.monotonic(), self._tasks.popleft()
        self._call_lookout()
        return task

    def _time_to_a_place(self) -> float:
        while len(self._began_at) >= self._places:
            oldest = next(iter(self._began_at))
            if (wait := self._began_at[oldest] + _BEGINNING_SECONDS - time.monotonic()) > 0:
                return wait
            del self._began_at[oldest]
            self._places += 1
        return 0

    def _rest(self) -> bool:
        """Returns whether it has been called as the lookout."""
        with self._turn:
            if self._is_closed or self._spare == _SPARE_THREADS:
                return False
            self._spare += 1
            self._turn.wait()
            return not self._is_closed
