"""Claiming a slot a moment ahead, as of its own instant, so that the claim is on disk when its run is due to start."""

import time

from ontick_registry.durations import SECOND
from ontick_registry.instants import Clock

FOR_THE_COMMIT = 5
LARGEST_CROWD = 2000
_CLAIMS_A_MILLISECOND = 10
_LONGEST = FOR_THE_COMMIT + LARGEST_CROWD // _CLAIMS_A_MILLISECOND


class HeadStart:
    def __init__(self, clock: Clock, *, is_moving: bool) -> None:
        """A clock that stands still would never reach the slot, so it gets none."""
        self._clock = clock
        self._is_moving = is_moving
        self.fit(0)

    def fit(self, crowd: int) -> None:
        """To the number of schedules that share the next slot."""
        self.length = FOR_THE_COMMIT + crowd // _CLAIMS_A_MILLISECOND if self._is_moving else 0

    def instant_to_claim_for(self, next_slot: int) -> int:
        now = self._clock()
        return next_slot if 0 < next_slot - now <= self.length else now

    def wait_until(self, instant: int) -> None:
        """An instant that is further off than any head start has been, and the clock was set back since."""
        while self._is_moving and 0 < (left := instant - self._clock()) <= _LONGEST:
            time.sleep(max(left - 1.2, 0.02) / SECOND)  # The clock counts whole milliseconds, and a sleep overshoots.
