"""Claiming a slot a moment ahead, as of its own instant, so that the claim is on disk when its run is due to start."""

import time

from ontick_registry.durations import SECOND
from ontick_registry.instants import Clock

HEAD_START = 5


def instant_to_claim_for(now: int, next_slot: int, head_start: int) -> int:
    return next_slot if 0 < next_slot - now <= head_start else now


def wait_until(clock: Clock, instant: int) -> None:
    """An instant that is further off than the head start has been, and the clock was set back since."""
    give_up = time.monotonic() + 2 * HEAD_START / SECOND
    while 0 < (left := instant - clock()) <= HEAD_START and time.monotonic() < give_up:
        time.sleep(max(left - 1.2, 0.02) / SECOND)  # The clock counts whole milliseconds, and a sleep overshoots.
