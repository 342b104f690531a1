"""Cadences: the instants at which a schedule is due."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple, Protocol

from ontick_registry.cadence.cron_expression import LONGEST_WAIT, CronExpression
from ontick_registry.cadence.offsets import Span, span_at
from ontick_registry.durations import SECOND
from ontick_registry.instants import END_OF_TIME, next_whole_second, to_datetime, to_instant


class Slot(NamedTuple):
    at: int
    skipped_wall: int | None = None  # The wall time asked for, if a clock change jumped over it.

    @property
    def shifted(self) -> bool:
        return self.skipped_wall is not None

    def civil(self, zone: tzinfo) -> datetime:
        asked = to_datetime(self.at, zone) if self.skipped_wall is None else to_datetime(self.skipped_wall)
        return asked.replace(tzinfo=None)


class Cadence(Protocol):
    def after(self, instant: int) -> Slot | None:
        """The first slot strictly after `instant`."""

    def count(self, after: int, until: int) -> int:
        """How many slots there are after `after`, up to and including `until`."""


class Cron:
    """Wall times mapped to instants, with daylight saving as Debian's cron has it."""

    def __init__(self, expression: CronExpression, zone: tzinfo) -> None:
        self._expression = expression
        self._zone = zone

    def after(self, instant: int) -> Slot | None:
        return _first_slot(self, instant // SECOND + 1)

    def first_from(self, start: int) -> Slot | None:
        for shifted, first, end, offset in self._wall_time_ranges(
            start, min(start + LONGEST_WAIT, END_OF_TIME // SECOND)
        ):
            if shifted:
                return shifted
            if (wall := self._expression.first(first, end)) is not None:
                return Slot((wall - offset) * SECOND)
        return None

    def count(self, after: int, until: int) -> int:
        total = 0
        for shifted, first, end, _ in self._wall_time_ranges(after // SECOND + 1, until // SECOND + 1):
            total += self._expression.count(first, end)
            if shifted:
                total += 1
        return total

    def _wall_time_ranges(self, start: int, end: int) -> Iterator[tuple[Slot | None, int, int, int]]:
        """For each span of one offset: a slot shifted to its start, the wall times that may fire, the offset."""
        while start < end:
            span = span_at(self._zone, start)
            shifted = None
            first = start + span.offset
            if self._expression.fixed_time:
                first = max(first, span.start + span.offset_before)  # A repeated wall time fires only the first time.
                shifted = self._shifted_out_of_gap(span) if span.start == start else None
            yield shifted, first, min(span.end, end) + span.offset, span.offset
            start = span.end

    def _shifted_out_of_gap(self, span: Span) -> Slot | None:
        gap_end = span.start + span.offset
        skipped = self._expression.first(span.start + span.offset_before, gap_end)
        if skipped is None or self._expression.count(gap_end, gap_end + 1):
            return None  # If the gap's end is a slot in its own right, that instant still fires once.
        return Slot(span.start * SECOND, skipped * SECOND)


class Interval:
    """Elapsed time on a grid through `anchor`, so lateness never accumulates."""

    def __init__(self, length: int, anchor: int) -> None:
        self._length = length
        self._anchor = anchor

    def after(self, instant: int) -> Slot | None:
        return Slot(instant + self._length - (instant - self._anchor) % self._length)

    def count(self, after: int, until: int) -> int:
        return max(0, (until - self._anchor) // self._length - (after - self._anchor) // self._length)


class StartingAfter:
    def __init__(self, cadence: Cadence, start: int) -> None:
        self._cadence = cadence
        self._start = start

    def after(self, instant: int) -> Slot | None:
        return self._cadence.after(max(instant, self._start))

    def count(self, after: int, until: int) -> int:
        return self._cadence.count(max(after, self._start), until)


def slot_at(written: datetime, zone: tzinfo) -> Slot:
    at = next_whole_second(to_instant(written, zone))
    skipped = not written.tzinfo and to_datetime(at, zone).replace(tzinfo=None) - written >= timedelta(seconds=1)
    return Slot(at, to_instant(written, UTC) if skipped else None)


class Once:
    def __init__(self, written: datetime, zone: tzinfo) -> None:
        self._slot = slot_at(written, zone)

    def after(self, instant: int) -> Slot | None:
        return self._slot if self._slot.at > instant else None

    def count(self, after: int, until: int) -> int:
        return 1 if after < self._slot.at <= until else 0


class NoSlots:
    def after(self, instant: int) -> Slot | None:
        return None

    def count(self, after: int, until: int) -> int:
        return 0


def slots_after(cadence: Cadence, instant: int) -> Iterator[Slot]:
    while (slot := cadence.after(instant)) and slot.at < END_OF_TIME:
        yield slot
        instant = slot.at


@lru_cache(256)
def _first_slot(cron: Cron, start: int) -> Slot | None:
    """Planning one slot asks this four times, and schedules that are due together ask the same."""
    return cron.first_from(start)


def last_slot(cadence: Cadence, after: int, until: int) -> Slot | None:
    """The newest slot in a range, found by halving so that years of one-second slots cost nothing."""
    newest = cadence.after(after)
    if newest is None or newest.at > until:
        return None
    probe = newest.at  # The first probe settles most calls.
    ceiling = until  # No slot of the range lies after it.
    while newest.at < ceiling:
        later = cadence.after(probe)
        if later and later.at <= until:
            newest = later
        else:
            ceiling = probe
        probe = (newest.at + ceiling) // 2
    return newest
