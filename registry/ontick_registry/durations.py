"""Lengths of time, in milliseconds."""

import re

from ontick_registry.errors import Invalid, quoted

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST = 36_500 * DAY

_UNITS = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 1),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), SECOND),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*([a-z]+)\s*")
_SCALE = (("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", SECOND))


def parse_duration(value: object, *, least: int = 1, most: int = LONGEST) -> int:
    given = str(value).strip().lower()
    parts = _PART.findall(given) if len(given) < 100 else []
    if given != "0" and (not parts or _PART.sub("", given) or any(unit not in _UNITS for _, unit in parts)):
        raise Invalid(f"{quoted(value)} is not a length of time", "Write a number and a unit, like 90s, 1h30m or 1d")
    length = round(sum(float(number) * _UNITS[unit] for number, unit in parts))
    if length < least:
        raise Invalid(f"{quoted(value)} is too short", f"Use {format_duration(least)} or more")
    if length > most:
        raise Invalid(f"{quoted(value)} is too long", f"Use {format_duration(most)} or less")
    return length


def _split(length: int) -> list[tuple[int, str]]:
    parts = []
    for unit, size in _SCALE:
        count, length = divmod(length, size)
        if count:
            parts.append((count, unit))
    return parts


def format_duration(length: int, *, units: int = 4) -> str:
    """`1h30m`, cut to its largest `units`."""
    return "".join(f"{count}{unit[0]}" for count, unit in _split(length)[:units]) or f"{length}ms"


def duration_in_words(length: int) -> str:
    return " ".join(f"{count} {unit}{'' if count == 1 else 's'}" for count, unit in _split(length))
