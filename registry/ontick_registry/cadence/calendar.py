"""What `starts`, `ends`, `between`, `days_off` and `on_day_off` declare. The work is in modules imported on demand."""

from datetime import datetime, timedelta, tzinfo
from enum import StrEnum

from msgspec import Struct

from ontick_registry.instants import END_OF_TIME, to_instant

CALENDAR_FIELDS = ("starts", "ends", "between", "days_off", "on_day_off")
WEEKENDS = "weekends"
HOLIDAYS = "holidays:"


class OnDayOff(StrEnum):
    SKIP = "skip"
    BEFORE = "before"
    AFTER = "after"


class Window(Struct, frozen=True, order=True, array_like=True, gc=False):
    weekdays: tuple[int, ...]  # The days on which it opens. 0 is Monday.
    opens: int  # Seconds after midnight.
    closes: int  # Seconds after the same midnight, so more than a day's if it closes on the next.


class Calendar(Struct, frozen=True, omit_defaults=True, gc=False):
    starts: str | None = None  # An ISO date, or date and time.
    ends: str | None = None
    between: tuple[Window, ...] = ()
    days_off: tuple[str, ...] = ()  # Each is `weekends`, `holidays:CODE`, an ISO date or `DATE..DATE`.
    on_day_off: OnDayOff = OnDayOff.SKIP

    def open_from(self, instant: int, zone: tzinfo) -> int | None:
        """`instant` if the calendar allows it, or else the next instant that it does. None if there is none."""
        from ontick_registry.cadence.open_times import open_times

        return open_times(self).first(instant, zone)

    def first_instant(self, zone: tzinfo) -> int:
        return to_instant(datetime.fromisoformat(self.starts), zone) if self.starts else 0

    def last_instant(self, zone: tzinfo) -> int:
        if self.ends is None:
            return END_OF_TIME
        written = datetime.fromisoformat(self.ends)
        if is_whole_day(self.ends):
            return to_instant(written + timedelta(days=1), zone) - 1
        return to_instant(written, zone)


def is_whole_day(iso: str) -> bool:
    return "T" not in iso
