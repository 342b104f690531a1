"""Which days a calendar takes off. A day is its ordinal, as `date.toordinal` gives it."""

from datetime import date

from ontick_registry.cadence.calendar import HOLIDAYS, WEEKENDS
from ontick_registry.cadence.holiday_calendars import holidays_in

_SATURDAY = 5


def weekday_of(day: int) -> int:
    """0 is Monday."""
    return (day - 1) % 7


def dates_of(entry: str) -> range:
    """The days of a date or a range. Other entries have none."""
    if not entry[0].isdigit():
        return range(0)
    first, _, last = entry.partition("..")
    return range(date.fromisoformat(first).toordinal(), date.fromisoformat(last or first).toordinal() + 1)


class DaysOff:
    def __init__(self, entries: tuple[str, ...]) -> None:
        self._has_weekends = WEEKENDS in entries
        self._dates = {day: entry for entry in entries for day in dates_of(entry)}
        self._holiday_codes = [entry.removeprefix(HOLIDAYS) for entry in entries if entry.startswith(HOLIDAYS)]

    def entry_for(self, day: int) -> str | None:
        """The entry that takes the day off, if any does."""
        if self._has_weekends and weekday_of(day) >= _SATURDAY:
            return WEEKENDS
        if day in self._dates:
            return self._dates[day]
        for code in self._holiday_codes:
            when = date.fromordinal(day)
            if when in holidays_in(code, when.year):
                return HOLIDAYS + code
        return None

    def nearest_working_day(self, day: int, step: int) -> int:
        """The first Monday to Friday that is not off, going by `step` from `day`, which is left out."""
        day += step
        while weekday_of(day) >= _SATURDAY or self.entry_for(day):
            day += step
        return day
