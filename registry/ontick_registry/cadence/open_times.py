"""The stretches of time that a calendar allows. An instant is judged by what the zone's clocks show at it."""

from collections.abc import Iterator
from datetime import date, tzinfo
from functools import lru_cache

from ontick_registry.cadence.calendar import Calendar, Window
from ontick_registry.cadence.cron_expression import LONGEST_WAIT
from ontick_registry.cadence.days_off import DaysOff, weekday_of
from ontick_registry.cadence.offsets import span_at
from ontick_registry.durations import DAY, SECOND
from ontick_registry.instants import END_OF_TIME

Stretch = tuple[int, int]  # The start is in and the end is out.

_EPOCH = date(1970, 1, 1).toordinal()


class OpenTimes:
    def __init__(self, calendar: Calendar) -> None:
        self.calendar = calendar
        self.days_off = DaysOff(calendar.days_off)
        self.hours_by_weekday = [_hours_on(weekday, calendar.between) for weekday in range(7)]

    def first(self, instant: int, zone: tzinfo) -> int | None:
        start, end = self.search_range(instant, zone)
        return next((opens for opens, _ in self.stretches(start, end, zone)), None)

    def search_range(self, start: int, zone: tzinfo) -> Stretch:
        """Where to look for whatever comes next: within `starts` and `ends`, until every date has come round."""
        start, end = self.bounded(start, END_OF_TIME, zone)
        return start, min(end, start + LONGEST_WAIT * SECOND)

    def bounded(self, start: int, end: int, zone: tzinfo) -> Stretch:
        return max(start, self.calendar.first_instant(zone)), min(end, self.calendar.last_instant(zone) + 1)

    def stretches(self, start: int, end: int, zone: tzinfo) -> Iterator[Stretch]:
        """The parts of a range that `between` and `days_off` allow, in order."""
        if start < end and not (self.calendar.between or self.calendar.days_off):
            yield start, end
            return
        while start < end:
            span = span_at(zone, start // SECOND)
            offset = span.offset * SECOND
            span_end = min(span.end * SECOND, end)
            for opens, closes in self._wall_stretches(start + offset, span_end + offset):
                yield opens - offset, closes - offset
            start = span_end

    def _wall_stretches(self, start: int, end: int) -> Iterator[Stretch]:
        for midnight in range(start // DAY * DAY, end, DAY):
            day = _EPOCH + midnight // DAY
            if self.days_off.entry_for(day):
                continue
            for opens, closes in self.hours_by_weekday[weekday_of(day)]:
                if midnight + closes > start and midnight + opens < end:
                    yield max(midnight + opens, start), min(midnight + closes, end)


@lru_cache(1024)
def open_times(calendar: Calendar) -> OpenTimes:
    return OpenTimes(calendar)


def _hours_on(weekday: int, windows: tuple[Window, ...]) -> list[Stretch]:
    """When any window is open on a weekday, from its midnight."""
    if not windows:
        return [(0, DAY)]
    pieces = []
    for window in windows:
        closes = window.closes * SECOND
        if weekday in window.weekdays:
            pieces.append((window.opens * SECOND, min(closes, DAY)))
        if (weekday - 1) % 7 in window.weekdays and closes > DAY:
            pieces.append((0, closes - DAY))
    return joined(pieces)


def joined(pieces: list[Stretch]) -> list[Stretch]:
    """In order, with those that touch or overlap made one."""
    whole: list[Stretch] = []
    for start, end in sorted(pieces):
        if whole and start <= whole[-1][1]:
            whole[-1] = whole[-1][0], max(whole[-1][1], end)
        else:
            whole.append((start, end))
    return whole
