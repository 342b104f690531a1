"""A cadence in plain words."""

import re
from datetime import datetime
from functools import lru_cache

from ontick_registry.cadence.timing import Kind, Timing
from ontick_registry.durations import duration_in_words
from ontick_registry.zones import LOCAL


def describe(timing: Timing) -> str:
    zone = "local time" if timing.zone == LOCAL else timing.zone
    match timing.kind:
        case Kind.CRON:
            words = _describe_cron(timing.rule)
            return words if timing.rule.endswith(" * * * *") else f"{words} ({zone})"
        case Kind.EVERY:
            return "Every " + re.sub(r"^1 (\w+)$", r"\1", duration_in_words(int(timing.rule)))
        case Kind.AT:
            at = datetime.fromisoformat(timing.rule)
            seconds = f":{at:%S}" if at.second else ""
            return f"Once, on {at:%Y-%m-%d at %H:%M}{seconds} ({at.tzname() or zone})"
        case Kind.REBOOT:
            return "Once after each boot"
    return "Only when run by hand"


@lru_cache(maxsize=4096)
def _describe_cron(normalized: str) -> str:
    second, minute, hour, day, month, weekday = normalized.split()
    if not day.startswith("*") and not weekday.startswith("*"):
        # The library would word this as "only on", but cron fires on either.
        by_date = _describe_cron(f"{second} {minute} {hour} {day} {month} *")
        by_weekday = _describe_cron(f"{second} {minute} {hour} * {month} {weekday}")
        return f"{by_date}, and also {by_weekday[0].lower()}{by_weekday[1:]}"

    from cron_descriptor import ExpressionDescriptor

    second, minute, hour = _listed_if_uneven(second, 60), _listed_if_uneven(minute, 60), _listed_if_uneven(hour, 24)
    weekday = re.sub(r"l(\d)", r"\1L", weekday)
    expression = f"{second} {minute} {hour} {day.upper()} {month} {weekday}".removeprefix("0 ")
    try:
        words = ExpressionDescriptor(expression, locale_code="en_US", use_24hour_time_format=True).get_description()
    except Exception:  # It has no words for some valid mixes, and no one exception for saying so.
        return f"Cron {expression}"
    daily = (day, month, weekday) == ("*", "*", "*") and re.match(r"At \d\d:", words)
    return f"Every day at {words[3:]}" if daily else str(words).replace(", only on ", ", on ")


def _listed_if_uneven(field: str, size: int) -> str:
    """`*/45` starts again each hour, so it is not "every 45 minutes"."""
    step = re.fullmatch(r"\*/([0-9]+)", field)
    return ",".join(map(str, range(0, size, int(step[1])))) if step and size % int(step[1]) else field
