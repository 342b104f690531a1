"""How long things wait: retries, catch-ups, unmet conditions, and looks at an upstream repository."""

from ontick_driver.model.records import Upstream
from ontick_driver.model.runs import Status
from ontick_driver.model.slots import HistoryLine
from ontick_registry.durations import DAY, HOUR, MINUTE, SECOND
from ontick_registry.instants import NEVER
from ontick_registry.schedules.model import Schedule
from ontick_registry.workflows.job import Job

_LOOK_BEFORE_A_FIRE = 20 * SECOND
_FRESH_ENOUGH = MINUTE
_TIME_FOR_A_LOOK = 2 * SECOND


def retry_delay(job: Job, attempt: int, status: Status) -> int | None:
    """How long after this attempt the next one comes, if there is one."""
    if status not in (Status.FAILED, Status.TIMED_OUT) or attempt > job.retries:
        return None
    return min(DAY, job.retry_delay << min(attempt - 1, 30))


def catch_up_delay(place: int, among: int) -> int:
    """Catch-up runs start two seconds apart, or closer if that would take over five minutes."""
    return place * min(2 * SECOND, 5 * MINUTE // among)


def ask_again_at(line: HistoryLine, now: int) -> int:
    """When to try an unmet `when` again: soon at first, as after a wake, and then once a minute."""
    asked_at = line.decided_at
    if asked_at > now:
        return now
    return asked_at + max(2 * SECOND, min(MINUTE, (asked_at - line.last_slot) // 4))


def waits_until(schedule: Schedule, line: HistoryLine) -> int:
    """When a slot stops waiting for its conditions or its window, unless the next slot comes first."""
    if schedule.catch_up_within is None:
        return NEVER
    too_late_at = line.last_slot + schedule.timing.jitter + schedule.catch_up_within
    return max(too_late_at, line.decided_at + _TIME_FOR_A_LOOK)


def is_upstream_due(upstream: Upstream, *, now: int, poll: int, next_fire: int) -> bool:
    age = now - upstream.checked_at
    if age < 0:
        return True
    if upstream.failures:
        backoff = min(poll, MINUTE) << min(upstream.failures - 1, 20)
        return age >= min(backoff, max(poll, HOUR))
    return age >= poll or (next_fire - now <= _LOOK_BEFORE_A_FIRE and age >= _FRESH_ENOUGH)
