"""Admit: whether a slot or a queued run starts, waits or is refused."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from ontick_driver.model.records import Line, Status
from ontick_registry.durations import DAY, MINUTE, SECOND
from ontick_registry.schedules.model import Overlap
from ontick_registry.workflows.gates import Concurrency, Policy, Throttle
from ontick_registry.workflows.job import Job

MAX_WAITING = 100


class Verdict(Enum):
    START = auto()
    WAIT = auto()
    WAIT_INSTEAD = auto()  # In place of the slots that were waiting.
    CANCEL_AND_WAIT = auto()
    SKIP = auto()
    SKIP_FULL = auto()


class Load(NamedTuple):
    """What one schedule has in flight."""

    ticks: int = 0
    manual: int = 0
    waiting: int = 0
    unstarted: int = 0  # Of the ticks.


def admit_slot(overlap: Overlap, load: Load) -> Verdict:
    if overlap is Overlap.ALLOW:
        return Verdict.START if load.unstarted < MAX_WAITING else Verdict.SKIP_FULL
    if not (load.ticks or load.waiting):
        return Verdict.START
    match overlap:
        case Overlap.BUFFER_ONE:
            return Verdict.WAIT_INSTEAD
        case Overlap.QUEUE:
            return Verdict.WAIT if load.waiting < MAX_WAITING else Verdict.SKIP_FULL
        case Overlap.CANCEL_OTHER:
            return Verdict.CANCEL_AND_WAIT
    return Verdict.SKIP


def admit_waiting(overlap: Overlap, load: Load) -> bool:
    """Whether the oldest waiting slot's turn has come."""
    return not load.ticks and not (overlap is Overlap.BUFFER_ONE and load.manual)


def may_take_a_place(held: int, free: int) -> bool:
    """Beyond its first place, a schedule leaves at least as many free as it holds.

    So one takes at most half of them, the next half of the rest, and some are left for those that hold none.
    """
    return free > 0 if held == 0 else held + 1 <= free - 1


def retry_delay(job: Job, attempt: int, status: Status) -> int | None:
    """How long after this attempt the next one comes, if there is one."""
    if status not in (Status.FAILED, Status.TIMED_OUT) or attempt > job.retries:
        return None
    return min(DAY, job.retry_delay << min(attempt - 1, 30))


def catch_up_delay(place: int, among: int) -> int:
    """Catch-up runs start two seconds apart, or closer if that would take over five minutes."""
    return place * min(2 * SECOND, 5 * MINUTE // among)


def admit_to_group(concurrency: Concurrency, members: int) -> Verdict:
    """`members` are the group's runs in flight, of which one holds it and the rest wait."""
    if not members:
        return Verdict.START
    if concurrency.policy is Policy.QUEUE:
        return Verdict.WAIT if members - 1 < concurrency.max_queued else Verdict.SKIP_FULL
    return Verdict.SKIP if concurrency.policy is Policy.SKIP else Verdict.CANCEL_AND_WAIT


def throttled_until(throttle: Throttle, starts: Sequence[int], now: int) -> int | None:
    """`starts` are the latest, newest first. One that is in the future was stamped by a wrong clock."""
    if len(starts) < throttle.limit:
        return None
    oldest = starts[throttle.limit - 1]
    return oldest + throttle.period if oldest <= now < oldest + throttle.period else None


def ask_again_at(line: Line, now: int) -> int:
    """When to try an unmet `when` again: soon at first, as after a wake, and then once a minute."""
    asked_at = line.decided_at
    return asked_at + max(2 * SECOND, min(MINUTE, (asked_at - line.last_slot) // 4)) if line.decided_at <= now else now
