"""A named pipe on which a driver sleeps, and through which anything can wake it."""

import os
import select
from contextlib import suppress
from pathlib import Path


class WakePipe:
    def __init__(self, path: Path) -> None:
        os.mkfifo(path, 0o600)
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def fileno(self) -> int:
        return self._descriptor

    def wake(self) -> None:
        """Safe from any thread and from a signal handler."""
        with suppress(OSError):
            os.write(self._descriptor, b".")

    def sleep(self, seconds: float) -> None:
        if select.select([self._descriptor], [], [], max(0.0, seconds))[0]:
            os.read(self._descriptor, 65_536)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        os.close(descriptor)


def wake(path: Path) -> bool:
    """Wake whoever sleeps on the pipe. Returns whether anyone does."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            return bool(os.write(descriptor, b"."))
        finally:
            os.close(descriptor)
    return False
