"""Cadences that a calendar makes, by counting from `starts`, moving slots off days off and leaving out the rest."""

from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo

from ontick_registry.cadence.calendar import Calendar, OnDayOff
from ontick_registry.cadence.days_off import DaysOff
from ontick_registry.cadence.open_times import OpenTimes, open_times
from ontick_registry.cadence.slots import Cadence, Interval, Slot, StartingAfter, slot_at, slots_after
from ontick_registry.durations import DAY
from ontick_registry.instants import END_OF_TIME, to_datetime, to_instant


def with_calendar(cadence: Cadence, calendar: Calendar, zone: tzinfo) -> Cadence:
    times = open_times(calendar)
    if calendar.on_day_off is not OnDayOff.SKIP:
        cadence = Moved(cadence, times.days_off, calendar.on_day_off, zone)
    return Within(cadence, times, zone)


def interval_from(starts: str, length: int, zone: tzinfo) -> Cadence:
    """`starts` is the first slot."""
    written = datetime.fromisoformat(starts)
    first = slot_at(written, zone)
    if length % DAY:
        return StartingAfter(Interval(length, first.at), first.at - 1)
    return WholeDays(first, length, zone)


class WholeDays:
    """Every so many days at one wall time, whatever the clocks do in between."""

    def __init__(self, first: Slot, length: int, zone: tzinfo) -> None:
        self._first = first
        self._first_wall = first.civil(zone)
        self._length = length
        self._zone = zone

    def after(self, instant: int) -> Slot | None:
        return self._nth(self._slots_until(instant))

    def count(self, after: int, until: int) -> int:
        return max(0, self._slots_until(until) - self._slots_until(after))

    def _nth(self, number: int) -> Slot | None:
        if number == 0:
            return self._first
        if self._first.at + number * self._length >= END_OF_TIME:
            return None
        return slot_at(self._first_wall + timedelta(milliseconds=number * self._length), self._zone)

    def _slots_until(self, instant: int) -> int:
        number = max(0, (instant - self._first.at) // self._length - 1)  # A clock change can make it one out.
        while (slot := self._nth(number)) and slot.at <= instant:
            number += 1
        return number


class Moved:
    """A cadence of at most a slot a day, with those of days off at the same wall time on the nearest working day."""

    def __init__(self, cadence: Cadence, days_off: DaysOff, direction: OnDayOff, zone: tzinfo) -> None:
        self._cadence = cadence
        self._days_off = days_off
        self._step = -1 if direction is OnDayOff.BEFORE else 1
        self._zone = zone

    def after(self, instant: int) -> Slot | None:
        best = None
        horizon = END_OF_TIME
        for origin, landing in self.moves(instant):
            if origin.at >= horizon:
                break
            if landing.at > instant and (best is None or precedence(landing) < precedence(best)):
                best = landing
                horizon = self.horizon(best.at)
        return best

    def count(self, after: int, until: int) -> int:
        horizon = self.horizon(until)
        instants = set()
        for origin, landing in self.moves(after):
            if origin.at >= horizon:
                break
            if after < landing.at <= until:
                instants.add(landing.at)
        return len(instants)

    def moves(self, instant: int) -> Iterator[tuple[Slot, Slot]]:
        """Each slot and where it lands, from the first that could land after `instant`. None passes a working day."""
        start = self._midnight(self._days_off.nearest_working_day(self._day_of(instant), -1) + 1)
        passed = range(0)  # Days with no working day among them, so they all move to one.
        working_day = 0
        for origin in slots_after(self._cadence, start - 1):
            day = self._day_of(origin.at)
            if not self._days_off.entry_for(day):
                yield origin, origin
                continue
            if day not in passed:
                previous = self._days_off.nearest_working_day(day, -1)
                following = self._days_off.nearest_working_day(day, 1)
                passed = range(previous + 1, following)
                working_day = previous if self._step < 0 else following
            wall = datetime.combine(datetime.fromordinal(working_day), origin.civil(self._zone).time())
            yield origin, slot_at(wall, self._zone)

    def horizon(self, instant: int) -> int:
        """No slot from this on lands at or before `instant`."""
        return self._midnight(self._days_off.nearest_working_day(self._day_of(instant), 1))

    def _day_of(self, instant: int) -> int:
        return to_datetime(min(instant, END_OF_TIME), self._zone).toordinal()

    def _midnight(self, day: int) -> int:
        return to_instant(datetime.fromordinal(day), self._zone)


def precedence(slot: Slot) -> tuple[int, bool]:
    """The earlier slot comes first, and of two at one instant, the one that no clock change put there."""
    return slot.at, slot.shifted


class Within:
    """The slots of a cadence that fall in a calendar's open times."""

    def __init__(self, cadence: Cadence, times: OpenTimes, zone: tzinfo) -> None:
        self._cadence = cadence
        self._times = times
        self._zone = zone

    def after(self, instant: int) -> Slot | None:
        start, _ = self._times.bounded(instant + 1, END_OF_TIME, self._zone)
        slot = self._cadence.after(start - 1)
        if slot is None:
            return None
        _, end = self._times.search_range(slot.at, self._zone)
        while slot and (stretch := next(self._times.stretches(slot.at, end, self._zone), None)):
            opens, _ = stretch
            if opens == slot.at:
                return slot
            slot = self._cadence.after(opens - 1)
        return None

    def count(self, after: int, until: int) -> int:
        start, end = self._times.bounded(after + 1, until + 1, self._zone)
        stretches = self._times.stretches(start, end, self._zone)
        return sum(self._cadence.count(opens - 1, closes - 1) for opens, closes in stretches)
