"""A cron expression in plain words.

The words come from the values that each field picks, not from how it is written. A step starts again with each hour,
day, month or year, so it is called "every N" only where the distance is N across that boundary too.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby, product

from ontick_registry.cadence import cron_fields as fields
from ontick_registry.text import joined

_MOST_LISTED = 6
_LAST_DAYS = {"l": "the last day", fields.LAST_WEEKDAY: "the last weekday"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth")

Numbers = tuple[int, ...]


@lru_cache(maxsize=4096)
def describe_cron(normalized: str) -> str:
    second, minute, hour, day, month, weekday = normalized.split()
    times = _times(
        fields.numbers(second, fields.SECOND), fields.numbers(minute, fields.MINUTE), fields.numbers(hour, fields.HOUR)
    )
    dates = _dates(day)
    weekdays = _weekdays(weekday)
    months = _months(month)
    both_must_match = day.startswith("*") or weekday.startswith("*")
    if dates and weekdays and both_must_match:
        words = _clauses(times, f"on {dates}", f"if that is {weekdays}", months)
    elif dates and weekdays:
        words = f"{_clauses(times, f'on {dates}', months)}, and also {_clauses(times, f'on {weekdays}', months)}"
    elif (dates or weekdays) and both_must_match:
        words = _clauses(times, f"on {dates or weekdays}", months)
    elif re.match(r"at \d\d:", times):
        words = _clauses(f"every day {times}", months)
    else:
        words = _clauses(times, months)
    return words[0].upper() + words[1:]


def _times(seconds: Numbers, minutes: Numbers, hours: Numbers) -> str:
    if len(seconds) * len(minutes) * len(hours) <= _MOST_LISTED:
        return "at " + joined([clock(*time) for time in product(hours, minutes, seconds)])
    if seconds != (0,):
        each_minute = _every(seconds, 60, "second") or f"at {_amounts(seconds, 'second')} past the minute"
        during = None if len(minutes) == 60 else f"during {_numbered('minute', minutes)} of the hour"
        return _clauses(each_minute, during, _hours(hours))
    each_hour = _every(minutes, 60, "minute") or f"at {_amounts(minutes, 'minute')} past the hour"
    if len(minutes) == 1:
        if every := _every(hours, 24, "hour"):
            return every if minutes == (0,) else f"{every}, {each_hour}"
        if len(_consecutive_groups(hours)) == 1:
            return f"every hour from {clock(hours[0], minutes[0])} to {clock(hours[-1], minutes[0])}"
    return _clauses(each_hour, _hours(hours))


def _every(numbers: Numbers, size: int, unit: str) -> str | None:
    """Only for values that start at 0 and stay evenly spaced as the field comes round."""
    step = size // len(numbers)
    if len(numbers) == 1 or size % step or numbers != tuple(range(0, size, step)):
        return None
    return f"every {unit}" if step == 1 else f"every {step} {unit}s"


def _hours(hours: Numbers) -> str | None:
    if len(hours) == 24:
        return None
    if len(_consecutive_groups(hours)) == 1:
        return f"between {clock(hours[0], 0)} and {clock(hours[-1], 59)}"
    return f"during {_numbered('hour', hours)}"


def _dates(field: str) -> str | None:
    """None for every day."""
    numbers, special = _split(field, fields.DAY)
    if len(numbers) == 31:
        return None
    parts = [_numbered("day", numbers)] if numbers else []
    parts += [_LAST_DAYS.get(term) or f"the weekday nearest day {term[:-1]}" for term in special]
    return f"{joined(parts)} of the month"


def _weekdays(field: str) -> str | None:
    """None for every day."""
    numbers, special = _split(field, fields.WEEKDAY)
    from_monday = tuple(sorted({number or 7 for number in numbers}))
    if len(from_monday) == 7:
        return None
    return joined([*_spans(from_monday, _weekday_name), *map(_weekday_of_month, special)])


def weekdays_in_words(from_monday: Numbers) -> str:
    """1 is Monday and 7 is Sunday."""
    return joined(_spans(from_monday, _weekday_name))


def _weekday_of_month(term: str) -> str:
    if term.startswith("l"):
        return f"the last {_weekday_name(int(term[1]))} of the month"
    weekday, nth = term.split("#")
    return f"the {_ORDINALS[int(nth) - 1]} {_weekday_name(int(weekday))} of the month"


def _weekday_name(number: int) -> str:
    return fields.WEEKDAY.names[number % 7].title()


def _months(field: str) -> str | None:
    months = fields.numbers(field, fields.MONTH)
    if len(months) == 12:
        return None
    return "in " + joined(_spans(months, lambda number: fields.MONTH.names[number - 1].title()))


def _split(written: str, field: fields.Field) -> tuple[Numbers, list[str]]:
    """A day field's plain values, and its terms with L, W or #."""
    terms = written.split(",")
    special = [term for term in terms if re.fullmatch(field.special, term)]
    numbers = {number for term in terms if term not in special for number in fields.numbers(term, field)}
    return tuple(sorted(numbers)), special


def _numbered(unit: str, numbers: Numbers) -> str:
    return f"{unit} {numbers[0]}" if len(numbers) == 1 else f"{unit}s {_listed(numbers)}"


def _amounts(numbers: Numbers, unit: str) -> str:
    return f"1 {unit}" if numbers == (1,) else f"{_listed(numbers)} {unit}s"


def _listed(numbers: Numbers) -> str:
    if len(numbers) > _MOST_LISTED:
        step = numbers[1] - numbers[0]
        if step > 1 and numbers == tuple(range(numbers[0], numbers[-1] + 1, step)):
            return f"{numbers[0]}, {numbers[1]}, {numbers[2]} … {numbers[-1]}"
    return joined(_spans(numbers, str))


def _spans(numbers: Numbers, name_of: Callable[[int], str]) -> list[str]:
    spans: list[str] = []
    for group in _consecutive_groups(numbers):
        if len(group) > 2:
            spans.append(f"{name_of(group[0])} through {name_of(group[-1])}")
        else:
            spans.extend(map(name_of, group))
    return spans


def _consecutive_groups(numbers: Numbers) -> list[list[int]]:
    """Split wherever a number is not one more than the last."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def clock(hour: int, minute: int, second: int = 0) -> str:
    return f"{hour:02}:{minute:02}:{second:02}" if second else f"{hour:02}:{minute:02}"


def _clauses(*clauses: str | None) -> str:
    return ", ".join(filter(None, clauses))
