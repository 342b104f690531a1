"""What calendars cost: counting an outage, finding a slot, and loading schedules with and without one."""

import time
from datetime import UTC

from ontick_registry.durations import DAY, HOUR
from ontick_registry.instants import parse_instant
from ontick_registry.schedules.build import build_schedule
from ontick_registry.schedules.fields import read_fields
from ontick_registry.workflows.model import Header
from tests.bench.harness import report

OFFICE_HOURS = {"between": "MON-FRI 09:00-17:30", "days_off": ["holidays:FR"], "schedule_tz": "Europe/Paris"}
START = parse_instant("2027-01-01", UTC)
SCHEDULES = 10_000


def _schedule(fields):
    return build_schedule("job", read_fields({"command": "true", **fields}), lambda job: Header())


def _milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def _load(fields):
    for number in range(SCHEDULES):
        _schedule({"schedule": f"{number % 60} 10 * * *", **fields})


def calendars():
    report("10,000 plain schedules built", _milliseconds(lambda: _load({})), "ms")
    report("10,000 with a window and holidays", _milliseconds(lambda: _load(OFFICE_HOURS)), "ms")
    timing = _schedule({"schedule": ["* * * * * *", "0 9 * * *"], **OFFICE_HOURS}).timing
    cadence = timing.cadence(zone=timing.zone, anchor=START)
    year = _milliseconds(lambda: cadence.count(START, START + 365 * DAY))
    report("a year of seconds in office hours counted", year, "ms")
    slots = _milliseconds(lambda: [cadence.after(START + number * HOUR) for number in range(1000)])
    report("1,000 next slots found", slots, "ms")


BENCHMARKS = [calendars]
