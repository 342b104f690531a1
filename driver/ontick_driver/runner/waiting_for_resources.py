"""Waiting for a descriptor, a process, a thread or memory, so that a shortage on the machine does not fail a run."""

import time
from collections.abc import Callable
from typing import TypeVar

from ontick_driver.runner.reports import Ending
from ontick_registry.host.shortage import shortage_of, waits

Answer = TypeVar("Answer")

_FIRST_PAUSE_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 0.25


class Interrupted(Exception):
    """The attempt was cancelled, or timed out, while it waited."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.reason)
        self.ending = ending


def when_resources_allow(task: Callable[[], Answer], interruption: Callable[[], Ending | None]) -> Answer:
    """Try the task until no shortage stops it. It must leave nothing behind when it fails."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            return task()
        except (OSError, RuntimeError) as error:
            resource = shortage_of(error)
            if resource is None:
                raise
        waits.note(resource)
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        if ending := interruption():
            raise Interrupted(ending._replace(reason=f"{ending.reason}; it was waiting, for lack of {resource}"))
