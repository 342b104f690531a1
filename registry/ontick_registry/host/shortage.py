"""Errors which say only that the system has no descriptor, process, thread or memory to give just now."""

import errno
import time

DESCRIPTORS = "open files (ulimit -n)"
PROCESSES = "processes and threads (ulimit -u)"
MEMORY = "memory"

_BY_NUMBER = {errno.EMFILE: DESCRIPTORS, errno.ENFILE: DESCRIPTORS, errno.EAGAIN: PROCESSES, errno.ENOMEM: MEMORY}
_OVER_AFTER_SECONDS = 5


def shortage_of(error: BaseException) -> str | None:
    """What ran short, in words, or None for any other error."""
    if isinstance(error, OSError):
        return _BY_NUMBER.get(error.errno or 0)
    if isinstance(error, RuntimeError) and "start new thread" in str(error):  # Python gives it no type of its own.
        return PROCESSES
    return None


class Waits:
    """For how long work has been waiting without a break. Whatever waits says so at least once a second."""

    def __init__(self) -> None:
        self._resource = ""
        self._first = self._last = -float("inf")

    def note(self, resource: str) -> None:
        now = time.monotonic()
        if now - self._last > _OVER_AFTER_SECONDS:
            self._first = now
        self._last = now
        self._resource = resource

    def lasting(self, seconds: float) -> str | None:
        """What is being waited for, if that has gone on so long."""
        is_over = time.monotonic() - self._last > _OVER_AFTER_SECONDS
        return self._resource if not is_over and self._last - self._first >= seconds else None


waits = Waits()  # The limits are those of the whole process.
