"""What a driver knows about the passage of time: whether it slept, and whether the clock went back."""

from ontick_driver.model.reasons import Reason
from ontick_registry.durations import SECOND

_STALL = 5 * SECOND


class Alertness:
    """The loop looks at the clock every second, so a longer silence is a gap in which nobody watched."""

    def __init__(self, now: int) -> None:
        self.awake_since, self.gap = now, Reason.OFFLINE
        self._last_look = now

    def look(self, now: int) -> bool:
        """Returns whether the clock jumped, either way."""
        elapsed, self._last_look = now - self._last_look, now
        if elapsed > _STALL:
            self.awake_since, self.gap = now, Reason.ASLEEP
        self.awake_since = min(self.awake_since, now)
        return not -_STALL <= elapsed <= _STALL

    def was_busy_until(self, now: int) -> None:
        """Time spent starting up is no sleep."""
        self._last_look = now

    def could_not_claim(self, now: int) -> None:
        self.awake_since, self.gap, self._last_look = now, Reason.LEDGER, now
