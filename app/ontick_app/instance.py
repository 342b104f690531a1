"""One app for a home. A second launch asks the first to show its window."""

import time

from filelock import FileLock, Timeout

from ontick_driver.system.wake import WakePipe, wake
from ontick_registry.home import Home

_PATIENCE_SECONDS = 5


class Instance:
    def __init__(self, lock: FileLock, summons: WakePipe) -> None:
        self._lock, self.summons = lock, summons

    @classmethod
    def claim(cls, home: Home, *, raise_other: bool) -> "Instance | None":
        home.prepare()
        lock, pipe = FileLock(home.state / "app.lock", blocking=False, fallback_to_soft=False), home.state / "app.wake"
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                lock.acquire()
            except Timeout:
                # The other one may be a moment short of listening, or on its way out.
                if not raise_other or wake(pipe) or time.monotonic() > deadline:
                    return None
                time.sleep(0.05)
            else:
                pipe.unlink(missing_ok=True)
                return cls(lock, WakePipe(pipe))

    def release(self) -> None:
        self.summons.close()
        self._lock.release()
