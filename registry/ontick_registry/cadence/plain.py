"""The cadences that can be picked without knowing cron, and their cron expressions."""

import re
from enum import StrEnum
from typing import NamedTuple

from ontick_registry.cadence import cron_fields
from ontick_registry.cadence.cron_expression import parse_cron
from ontick_registry.errors import Invalid

WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
LAST_DAY = "L"
FIRST_WORKING_DAY = "1W"
LAST_WORKING_DAY = "LW"
ON_DAY_OFF = {FIRST_WORKING_DAY: "after", LAST_WORKING_DAY: "before"}  # The move that stays within the month.


class Frequency(StrEnum):
    DAILY = "daily"
    WEEKDAYS = "weekdays"
    WEEKLY = "weekly"
    MONTHLY = "monthly"


class Plain(NamedTuple):
    frequency: Frequency
    hour: int
    minute: int
    weekdays: tuple[int, ...] = (1,)  # 0 is Sunday.
    day: str = "1"

    @property
    def cron(self) -> str:
        weekly = ",".join(WEEKDAYS[number] for number in self.weekdays)
        if self.frequency is Frequency.WEEKLY and not weekly:
            raise Invalid("no day is chosen", "Choose at least one", field="schedule")
        days = {
            Frequency.WEEKDAYS: "* * MON-FRI",
            Frequency.WEEKLY: f"* * {weekly}",
            Frequency.MONTHLY: f"{self.day} * *",
        }
        return f"{self.minute} {self.hour} {days.get(self.frequency, '* * *')}"


def as_plain(expression: str) -> Plain | None:
    try:
        rule, zone = parse_cron(expression)
    except Invalid:
        return None
    match = re.fullmatch(r"0 (\d+) (\d+) (\*|\d+|l|1w|lw) \* (\*|[\d,-]+)", rule)
    if zone or not match or "*" not in (match[3], match[4]):
        return None
    minute, hour = int(match[1]), int(match[2])
    if match[3] != "*":
        return Plain(Frequency.MONTHLY, hour, minute, day=match[3].upper())
    weekdays = tuple(sorted({number % 7 for number in cron_fields.numbers(match[4], cron_fields.WEEKDAY)}))
    if len(weekdays) == 7:
        return Plain(Frequency.DAILY, hour, minute)
    if weekdays == (1, 2, 3, 4, 5):
        return Plain(Frequency.WEEKDAYS, hour, minute)
    return Plain(Frequency.WEEKLY, hour, minute, weekdays)
