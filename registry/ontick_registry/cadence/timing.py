"""What a schedule declares about time, in a form that compares equal when the meaning is the same."""

from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from ontick_registry.cadence.cron_expression import REBOOT, compile_cron, parse_cron
from ontick_registry.cadence.slots import Cadence, Cron, Interval, NoSlots, Once
from ontick_registry.durations import DAY, SECOND, parse_duration
from ontick_registry.errors import Invalid, quoted
from ontick_registry.instants import parse_written_time
from ontick_registry.values import text
from ontick_registry.zones import LOCAL, zone_info


class Kind(StrEnum):
    CRON = "cron"
    EVERY = "every"
    AT = "at"
    REBOOT = "reboot"
    MANUAL = "manual"


class Timing(Struct, frozen=True, gc=False):
    kind: Kind
    rule: str = ""
    zone: str = "UTC"
    jitter: int = 0  # This schedule's own offset, not the window.

    @property
    def key(self) -> str:
        """Differs between two timings exactly when one re-times the other."""
        zone = self.zone if self.kind in (Kind.CRON, Kind.AT) else "UTC"
        return f"{self.kind}|{self.rule}|{zone}|{self.jitter}"

    @classmethod
    def from_key(cls, key: str) -> "Timing":
        kind, rule, zone, jitter = key.split("|")
        return cls(Kind(kind), rule, zone, int(jitter))

    @property
    def is_daily_or_slower(self) -> bool:
        if self.kind is Kind.CRON:
            return compile_cron(self.rule).times_a_day == 1
        return self.kind is Kind.AT or (self.kind is Kind.EVERY and int(self.rule) >= DAY)

    @property
    def is_infrequent(self) -> bool:
        """At most seven slots a week, taken over a year."""
        return _has_few_slots(self.rule) if self.kind is Kind.CRON else self.is_daily_or_slower

    def zone_on(self, machine_zone: str) -> str:
        return machine_zone if self.zone == LOCAL else self.zone

    def cadence(self, *, zone: str, anchor: int) -> Cadence:
        match self.kind:
            case Kind.CRON:
                # What `local` means can change, so it is not remembered.
                return Cron(compile_cron(self.rule), zone_info(zone)) if zone == LOCAL else _cron(self.rule, zone)
            case Kind.EVERY:
                return Interval(int(self.rule), anchor)
            case Kind.AT:
                return Once(datetime.fromisoformat(self.rule), zone_info(zone))
        return NoSlots()


@lru_cache(256)
def _cron(rule: str, zone: str) -> Cron:
    return Cron(compile_cron(rule), zone_info(zone))


@lru_cache(256)
def _has_few_slots(rule: str) -> bool:
    start = int(datetime(2028, 1, 1, tzinfo=UTC).timestamp())
    days = 366
    return compile_cron(rule).count(start, start + days * DAY // SECOND) <= days


def cron_timing(value: object, *, zone: str | None, default_zone: str) -> Timing:
    rule, prefix = parse_cron(text(value))
    if prefix and zone and prefix != zone:
        raise Invalid(f"its prefix says {prefix} but schedule_tz says {zone}", "Keep one of them")
    zone = prefix or zone or default_zone
    return Timing(Kind.REBOOT, "", zone) if rule == REBOOT else Timing(Kind.CRON, rule, zone)


def interval_timing(value: object, *, zone: str) -> Timing:
    length = parse_duration(value, least=SECOND)
    if length % SECOND:
        raise Invalid(f"{quoted(value)} is not a whole number of seconds", "Round it")
    return Timing(Kind.EVERY, str(length), zone)


def once_timing(value: object, *, zone: str) -> Timing:
    return Timing(Kind.AT, parse_written_time(value).isoformat(), zone)
