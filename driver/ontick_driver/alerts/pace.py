"""How fast alerts go to one place: one by one while they are few, and as a digest every few seconds in a storm."""

from ontick_registry.durations import MINUTE, SECOND

_BETWEEN_DIGESTS = 10 * SECOND


class Pace:
    def __init__(self, separately: int) -> None:
        """More than `separately` alerts in a minute are a storm."""
        self._separately = separately
        self._messages: list[tuple[int, int]] = []  # When each recent one went, and how many alerts it carried.

    def is_storm(self, waiting: int, now: int) -> bool:
        return waiting + sum(alerts for _, alerts in self._recent(now)) > self._separately

    def next_turn(self, now: int) -> int:
        """When the next message may go. The first digest of a storm does not wait."""
        if not self.is_storm(0, now):
            return now
        last_at, _ = self._recent(now)[-1]
        return max(now, last_at + _BETWEEN_DIGESTS)

    def note_sent(self, alerts: int, now: int) -> None:
        self._messages = [*self._recent(now), (now, alerts)]

    def _recent(self, now: int) -> list[tuple[int, int]]:
        return [(at, alerts) for at, alerts in self._messages if 0 <= now - at < MINUTE]
