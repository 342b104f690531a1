"""The OS file locks: one for claiming, and one that each driver holds for as long as it lives."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ontick_driver.ledger.store import LedgerUnavailable
from ontick_registry.errors import explain_os_error
from ontick_registry.host import wake


class ClaimLock:
    def __init__(self, path: Path, *, patience: float) -> None:
        self._path = path
        self._lock = FileLock(path, patience, poll_interval=0.001, fallback_to_soft=False, on_acquired=_sign)

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            self._lock.acquire()
        except Timeout:
            raise LedgerUnavailable(
                f"{self._holder()} holds the claim lock {self._path}. If it is stopped (Ctrl-Z), resume or end it."
            ) from None
        except OSError as error:
            raise LedgerUnavailable(f"Cannot take the claim lock: {explain_os_error(error)}") from None
        try:
            yield
        finally:
            self._lock.release()

    def _holder(self) -> str:
        import psutil

        try:
            process = psutil.Process(int(self._path.read_bytes()))
            return f"Process {process.pid} ({' '.join(map(os.path.basename, process.cmdline()[:4]))})"
        except (ValueError, OSError, psutil.Error):
            return "Another process"


def _sign(descriptor: int) -> None:
    with suppress(OSError):
        os.write(descriptor, b"%10d" % os.getpid())


class Liveness:
    """A driver is alive exactly while it holds its lock. A stored pid could be anyone's by now."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: dict[str, FileLock] = {}

    def hold(self, worker_id: str) -> wake.WakePipe:
        self._lock(worker_id).acquire()
        return wake.WakePipe(self._folder / f"{worker_id}.wake")

    def is_alive(self, worker_id: str) -> bool:
        if not self.has_lock_file(worker_id):
            return False
        lock = self._lock(worker_id)
        if lock.is_locked:
            return True
        try:
            with lock:
                return False
        except Timeout:
            return True

    def has_lock_file(self, worker_id: str) -> bool:
        try:
            os.stat(self._lock(worker_id).lock_file)
        except FileNotFoundError:
            return False
        return True

    def wake(self, worker_id: str) -> None:
        wake.wake(self._folder / f"{worker_id}.wake")

    def end(self, worker_id: str) -> None:
        """Remove what the ledger keeps of its being alive. Of a lock, that is nothing."""

    def forget(self, worker_id: str) -> None:
        for suffix in ("wake", "lock"):
            with suppress(OSError):
                (self._folder / f"{worker_id}.{suffix}").unlink()
        if lock := self._locks.pop(worker_id, None):
            lock.release()

    def _lock(self, worker_id: str) -> FileLock:
        if worker_id not in self._locks:
            path = self._folder / f"{worker_id}.lock"
            self._locks[worker_id] = FileLock(path, thread_local=False, blocking=False, fallback_to_soft=False)
        return self._locks[worker_id]
