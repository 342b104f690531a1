"""Sharing the limit on open files between a driver and the processes that it watches.

The driver raises its own soft limit while it needs more, and puts it back afterwards. A process that starts meanwhile
must be given the original, which costs a shell: programs that use `select` break under a higher one.
"""

import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

assert sys.platform != "win32"

_LEAST_FOR_THE_DRIVER = 64
_HIGHEST = 10_240 if sys.platform == "darwin" else 2**20  # macOS refuses more than OPEN_MAX, whatever the hard limit.


class Descriptors:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._reserved = 0
        self._original: int | None = None  # The soft limit to go back to, while it is raised.
        self._inheriting = 0  # Processes being started that count on the limit as it is.

    def reserve(self, count: int, seconds: float) -> bool:
        """Returns whether that many could be set aside within the time."""
        with self._changed:
            if not self._has_room(count):
                self._raise_limit()
                if not self._changed.wait_for(lambda: self._has_room(count), seconds):
                    return False
            self._reserved += count
            return True

    def release(self, count: int) -> None:
        with self._changed:
            self._reserved -= count
            if not self._reserved and self._original is not None:
                _set_soft_limit(self._original)
                self._original = None
            self._changed.notify_all()

    def raise_limit(self) -> None:
        """For a caller with a reservation, who ran out all the same."""
        with self._changed:
            self._raise_limit()

    @contextmanager
    def limit_for_a_child(self) -> Iterator[int | None]:
        """The soft limit to set in a process started inside this block, or None if it inherits the right one."""
        with self._changed:
            original = self._original
            if original is None:
                self._inheriting += 1
        try:
            yield original
        finally:
            if original is None:
                with self._changed:
                    self._inheriting -= 1
                    self._changed.notify_all()

    def _has_room(self, count: int) -> bool:
        """One process is always let through, however low the limit."""
        if not self._reserved:
            return True
        soft = _limits()[0]
        return self._reserved + count <= soft - max(_LEAST_FOR_THE_DRIVER, soft // 4)

    def _raise_limit(self) -> None:
        soft, hard = _limits()
        if self._original is None and soft < hard:
            self._original = soft
            self._changed.wait_for(lambda: not self._inheriting)
            if self._original is not None:  # Unless every process ended meanwhile.
                _set_soft_limit(hard)
                self._changed.notify_all()


def _limits() -> tuple[int, int]:
    soft, hard = (
        _HIGHEST if limit == resource.RLIM_INFINITY else min(limit, _HIGHEST)
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    return soft, hard


def _set_soft_limit(limit: int) -> None:
    with suppress(ValueError, OSError):  # Then work waits under the limit that there is.
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


descriptors = Descriptors()
