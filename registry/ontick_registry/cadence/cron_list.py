"""Several cron expressions as one cadence, in which an instant that they share is one slot."""

from collections.abc import Sequence
from datetime import tzinfo
from functools import lru_cache

from ontick_registry.cadence.cron_expression import LONGEST_WAIT, CronExpression
from ontick_registry.cadence.offsets import Span, span_at
from ontick_registry.cadence.slots import Cron, Slot
from ontick_registry.durations import SECOND

_DAY = 86_400


class CronList:
    def __init__(self, expressions: Sequence[CronExpression], zone: tzinfo) -> None:
        self._expressions = expressions
        self._crons = [Cron(expression, zone) for expression in expressions]
        self._zone = zone

    def after(self, instant: int) -> Slot | None:
        slots = [slot for cron in self._crons if (slot := cron.after(instant))]
        return min(slots, key=lambda slot: (slot.at, slot.shifted), default=None)

    def count(self, after: int, until: int) -> int:
        start = after // SECOND + 1
        end = until // SECOND + 1
        total = 0
        while start < end:
            span = span_at(self._zone, start)
            total += self._count_wall_times(span, start + span.offset, min(span.end, end) + span.offset)
            if span.start == start and self._is_shifted_slot(start * SECOND):
                total += 1
            start = span.end
        return total

    def _is_shifted_slot(self, instant: int) -> bool:
        slot = self.after(instant - 1)
        return slot is not None and slot.at == instant and slot.shifted

    def _count_wall_times(self, span: Span, start: int, end: int) -> int:
        repeated_until = min(max(start, span.start + span.offset_before), end)
        # A fixed time fires only the first time that the clocks show it.
        repeating = [expression for expression in self._expressions if not expression.fixed_time]
        return _count(repeating, start, repeated_until) + _count(self._expressions, repeated_until, end)


def has_one_time_a_day(expressions: Sequence[CronExpression]) -> bool:
    if any(expression.times_a_day > 1 for expression in expressions):
        return False
    days = _times_by_midnight(expressions, 0, LONGEST_WAIT)
    return all(_seconds_of_any(matching).bit_count() == 1 for matching in set(days.values()))


def _count(expressions: Sequence[CronExpression], start: int, end: int) -> int:
    total = 0
    for midnight, matching in _times_by_midnight(expressions, start, end).items():
        first = max(start - midnight, 0)
        length = min(end - midnight, _DAY) - first
        total += (_seconds_of_any(matching) >> first & (1 << length) - 1).bit_count()
    return total


def _times_by_midnight(
    expressions: Sequence[CronExpression], start: int, end: int
) -> dict[int, tuple[CronExpression, ...]]:
    days: dict[int, tuple[CronExpression, ...]] = {}
    for expression in expressions:
        for midnight in expression.midnights(start, end):
            days[midnight] = (*days.get(midnight, ()), expression)
    return days


@lru_cache(128)
def _seconds_of_any(expressions: tuple[CronExpression, ...]) -> int:
    """One bit for each second of a day."""
    bits = 0
    for expression in expressions:
        bits |= expression.seconds_of_day()
    return bits
