"""Starting threads when the user may be at the limit on processes, which counts threads too."""

import _thread
import sys
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

from ontick_registry.host.shortage import PROCESSES, waits

if sys.platform == "linux":
    import resource

_ROOM_FOR_PROCESSES = 3

_put_off: deque[tuple[Callable[[], object], str, bool]] = deque()
_spawning_threads: set[threading.Thread] = set()
_one_at_a_time = threading.Lock()


def start_when_possible(task: Callable[[], object], name: str, *, daemon: bool = True) -> None:
    """Now, or else at some later call of `start_those_put_off`."""
    try:
        threading.Thread(target=task, name=name, daemon=daemon).start()
    except RuntimeError:
        put_off(task, name, daemon=daemon)


def put_off(task: Callable[[], object], name: str, *, daemon: bool = True) -> None:
    _put_off.append((task, name, daemon))


def start_those_put_off() -> None:
    for _ in range(len(_put_off)):
        task, name, daemon = _put_off.popleft()
        start_when_possible(task, name, daemon=daemon)


def start_spawning_thread(task: Callable[[], object], name: str) -> bool:
    """A thread whose task is to start processes. Returns whether there was room for both.

    If such threads took the last of the limit themselves, they would wait for each other for ever.
    """

    def run() -> None:
        try:
            task()
        finally:
            _spawning_threads.discard(thread)

    thread = threading.Thread(target=run, name=name, daemon=True)
    with _one_at_a_time:
        is_started = len(_spawning_threads) < _most_spawning_threads() and _start_leaving_room(thread)
    if not is_started:
        waits.note(PROCESSES)
    return is_started


def _start_leaving_room(thread: threading.Thread) -> bool:
    """No call tells how much of the limit is left, so placeholders take up the room while the thread starts."""
    placeholders = _ROOM_FOR_PROCESSES if _spawning_threads else 0
    release: SimpleQueue[None] = SimpleQueue()
    _spawning_threads.add(thread)
    try:
        for _ in range(placeholders):
            _thread.start_new_thread(release.get, ())  # Unlike `Thread.start`, it does not wait for the thread.
        thread.start()
    except RuntimeError:
        _spawning_threads.discard(thread)
        return False
    finally:
        for _ in range(placeholders):
            release.put(None)
    return True


def _most_spawning_threads() -> int:
    """A quarter of the user's limit, since each has a process, and that has children."""
    if sys.platform == "linux":
        limit = resource.getrlimit(resource.RLIMIT_NPROC)[0]
        if limit != resource.RLIM_INFINITY:
            return max(2, limit // 4)
    return sys.maxsize
