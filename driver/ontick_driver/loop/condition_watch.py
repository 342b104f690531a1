"""Looking at `wait_for` conditions off the driver's thread, and only while something waits for them.

Each condition has its own thread, so a dead mount holds up no other. The thread ends once its condition holds.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from ontick_driver.system.starting_threads import start_when_possible
from ontick_registry.durations import MINUTE, SECOND
from ontick_registry.instants import Clock
from ontick_registry.schedules.conditions import Condition, Need

_FRESH = SECOND  # How long before the question a yes may have been seen.


def _ask_the_system(condition: Condition) -> bool:
    from ontick_driver.system.conditions import holds_here

    return holds_here(condition)


class Facts(NamedTuple):
    """Where a driver learns whether a condition holds."""

    holds: Callable[[Condition], bool] = _ask_the_system
    may_block: bool = True  # If not, it is asked inside the pass, and whoever changes it tells the driver.
    seconds_between_looks: float = 1  # Twice that for a host.


class Waiter(NamedTuple):
    schedule_id: str
    is_event: bool


class Answer(NamedTuple):
    lacking: tuple[Condition, ...] = ()
    unknown: tuple[Condition, ...] = ()  # Not seen lately.
    asked_at: int = 0  # Since when it has waited for nothing but looks.
    version: int = 0


class ConditionWatch:
    def __init__(self, facts: Facts, clock: Clock, report: Callable[[set[str]], None]) -> None:
        """`report` is called from any thread, with the schedules for which there is news."""
        self._facts = facts
        self._clock = clock
        self._report = report
        self._changed = threading.Condition()
        self._version = 0  # It grows with each piece of news.
        self._answers: Mapping[Waiter, Answer] = {}
        self._wanted: dict[Condition, set[str]] = {}
        self._looking: set[Condition] = set()
        self._lacking: set[Condition] = set()
        self._held_at: dict[Condition, int] = {}

    def ask(self, waiter: Waiter, conditions: Iterable[Condition], now: int) -> Answer:
        """What is known already. `follow` starts the looks that are missing."""
        if not self._facts.may_block:
            return Answer(tuple(it for it in conditions if not self._facts.holds(it)), version=self._version)
        before = self._answers.get(waiter)
        asked_at = now
        if before and before.unknown and not before.lacking and 0 <= now - before.asked_at < MINUTE:
            asked_at = before.asked_at  # Otherwise two slow looks could each outlast the other's answer.
        with self._changed:
            lacking = tuple(it for it in conditions if it in self._lacking)
            unknown = tuple(it for it in conditions if it not in lacking and not self._has_held(it, asked_at, now))
            return Answer(lacking, unknown, asked_at, self._version)

    def last_answer(self, waiter: Waiter) -> Answer | None:
        return self._answers.get(waiter)

    def follow(self, answers: Mapping[Waiter, Answer]) -> None:
        """After a pass has committed: all that still wait, and what each was told."""
        if not (answers or self._answers) or not self._facts.may_block:
            return
        wanted: dict[Condition, set[str]] = {}
        for waiter, answer in answers.items():
            # What held is not looked at again until nothing else is lacking.
            for condition in answer.lacking or answer.unknown:
                wanted.setdefault(condition, set()).add(waiter.schedule_id)
        with self._changed:
            new = {waiter: it for waiter, it in answers.items() if it is not self._answers.get(waiter)}
            # News that came during the pass was not reported to those that only began to wait in it.
            outdated = {waiter.schedule_id for waiter, it in new.items() if it.version != self._version}
            asked_for = {condition for it in new.values() for condition in it.lacking or it.unknown}
            for condition in asked_for - self._looking:
                self._looking.add(condition)
                start_when_possible(partial(self._keep_looking, condition), "condition")
            self._answers = answers
            self._wanted = wanted
        if outdated:
            self._report(outdated)

    def stop(self) -> None:
        with self._changed:
            self._wanted = {}
            self._changed.notify_all()

    def _has_held(self, condition: Condition, since: int, now: int) -> bool:
        held_at = self._held_at.get(condition)
        return held_at is not None and since - _FRESH < held_at < now + _FRESH

    def _keep_looking(self, condition: Condition) -> None:
        pause = self._facts.seconds_between_looks * (2 if condition.need is Need.HOST else 1)
        while True:
            holds = self._facts.holds(condition)
            with self._changed:
                if holds or condition not in self._lacking:
                    self._note(condition, holds=holds)
                if not holds and condition in self._wanted:
                    self._changed.wait(pause)
                if holds or condition not in self._wanted:
                    self._lacking.discard(condition)
                    self._looking.discard(condition)
                    return

    def _note(self, condition: Condition, *, holds: bool) -> None:
        self._version += 1
        if holds:
            self._held_at[condition] = self._clock()
        else:
            self._held_at.pop(condition, None)
            self._lacking.add(condition)
        if waiting := self._wanted.get(condition):
            self._report(set(waiting))
