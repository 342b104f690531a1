"""Readers for `starts`, `ends`, `between` and `days_off`."""

import re
from datetime import date

from ontick_registry import values
from ontick_registry.cadence.calendar import HOLIDAYS, WEEKENDS, Window
from ontick_registry.cadence.days_off import dates_of
from ontick_registry.cadence.holiday_calendars import parse_holiday_code
from ontick_registry.errors import Invalid, quoted, suggest
from ontick_registry.instants import parse_written_time

MOST_WINDOWS = 50
MOST_HOLIDAY_CALENDARS = 20
MOST_DATES_OFF = 3660
WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
EVERY_WEEKDAY = tuple(range(7))

_DAY = 86_400
_WINDOW = re.compile(r"(?P<days>[a-z][a-z,-]*)? ?(?:(?P<opens>[0-9][0-9:]*)-(?P<closes>[0-9][0-9:]*))?")
_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?")
_WINDOW_FIX = "Write it like 09:00-17:30 or MON-FRI 09:00-17:30, and several as a list"


def parse_bound(value: object) -> str:
    """An ISO date, or date and time."""
    written = parse_written_time(value)
    return written.isoformat() if ":" in str(value) else written.date().isoformat()


def parse_windows(value: object) -> tuple[Window, ...]:
    items = value if isinstance(value, list) else [value]
    if len(items) > MOST_WINDOWS:
        raise Invalid(f"there are over {MOST_WINDOWS} windows", "Join those that share their hours, like MON,WED")
    return tuple(sorted(set(map(_window, items))))


def _window(value: object) -> Window:
    words = " ".join(values.text(value).lower().replace("\N{EN DASH}", "-").split())
    match = _WINDOW.fullmatch(re.sub(r" ?([,-]) ?", r"\1", words))
    if not match:
        raise Invalid(f"{quoted(value)} is not a window", _WINDOW_FIX)
    weekdays = _weekdays(match["days"]) if match["days"] else EVERY_WEEKDAY
    if not match["opens"]:
        return Window(weekdays, 0, _DAY)
    opens = _second_of_day(match["opens"])
    closes = _second_of_day(match["closes"])
    if opens == _DAY:
        raise Invalid(f"{quoted(value)} opens when the day is over", "Open it at 00:00")
    if opens == closes:
        raise Invalid(f"{quoted(value)} closes as it opens", "Close it later. A whole day is 00:00-24:00")
    return Window(weekdays, opens, closes if closes > opens else closes + _DAY)


def _weekdays(written: str) -> tuple[int, ...]:
    weekdays: set[int] = set()
    for term in written.split(","):
        first_name, dash, last_name = term.partition("-")
        first = _weekday(first_name)
        last = _weekday(last_name) if dash else first
        weekdays.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return tuple(sorted(weekdays))


def _weekday(word: str) -> int:
    for number, name in enumerate(WEEKDAY_NAMES):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise Invalid(f"{quoted(word)} is not a day of the week", "Use MON to SUN, a list (MON,WED) or a range (MON-FRI)")


def _second_of_day(written: str) -> int:
    if match := _CLOCK.fullmatch(written):
        second = int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)
        if second <= _DAY:
            return second
    raise Invalid(f"{quoted(written)} is not a time of day", "Use the 24-hour clock, like 09:00 or 17:30")


def parse_days_off(value: object) -> tuple[str, ...]:
    entries = sorted(set(map(_day_off, values.labels(value))))
    if len([entry for entry in entries if entry.startswith(HOLIDAYS)]) > MOST_HOLIDAY_CALENDARS:
        raise Invalid(f"it names over {MOST_HOLIDAY_CALENDARS} holiday calendars", "Keep those that matter")
    if sum(len(dates_of(entry)) for entry in entries) > MOST_DATES_OFF:
        raise Invalid(f"its dates cover over {MOST_DATES_OFF:,} days", "Remove past ones, or use starts and ends")
    return tuple(entries)


def _day_off(written: str) -> str:
    if written.lower() in (WEEKENDS, "weekend"):
        return WEEKENDS
    if written.lower().startswith(HOLIDAYS):
        return HOLIDAYS + parse_holiday_code(written[len(HOLIDAYS) :])
    if not written[0].isdigit():
        known = "Use a date, a range like 2027-12-24..2028-01-02, weekends, or a country's holidays like holidays:FR"
        guesses = [WEEKENDS, HOLIDAYS + written.partition(":")[2].upper()] if ":" in written else [WEEKENDS]
        raise Invalid(f"{quoted(written)} is not a day off", suggest(written, guesses, known))
    first_text, dots, last_text = written.partition("..")
    if dots and not last_text.strip():
        raise Invalid(f"{quoted(written)} has no last day", "Add one, or use ends")
    first = _date(first_text)
    last = _date(last_text) if dots else first
    if last < first:
        raise Invalid(f"{quoted(written)} runs backwards", f"Put the earlier day first: {last}..{first}")
    return str(first) if first == last else f"{first}..{last}"


def _date(written: str) -> date:
    if ":" in written:
        raise Invalid(f"{quoted(written)} is not a whole day", "Give the date alone, and hours under between")
    try:
        return parse_written_time(written).date()
    except Invalid as error:
        raise Invalid(error.problem, "Write a date like 2027-12-24, or a range like 2027-12-24..2028-01-02") from None
