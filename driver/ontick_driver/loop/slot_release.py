"""The claim's part for slots that wait: each is fired when its moment has come, or given up."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.loop.firing import Firing
from ontick_driver.loop.waits import Wait, Waits
from ontick_driver.model.reasons import Reason
from ontick_driver.model.slots import Cursor, HistoryLine, Outcome
from ontick_driver.rules.admit import may_fire_waiting_slot
from ontick_driver.rules.delays import ask_again_at, waits_until
from ontick_driver.rules.plan import GRACE, is_spent
from ontick_driver.transitions import endings, progress
from ontick_registry.instants import NEVER
from ontick_registry.schedules.model import Schedule


class SlotRelease:
    """For one schedule, whose file and cursor the claim has just brought up to date.

    At most one of its slots is held, by its window or its `wait_for`, and that is the newest. Overlap is judged when
    it is let go, so a slot that cannot start cancels nothing.
    """

    def __init__(
        self, ledger: Ledger, firing: Firing, waits: Waits, schedule: Schedule, cursor: Cursor, now: int
    ) -> None:
        self._ledger = ledger
        self._firing = firing
        self._waits = waits
        self._schedule = schedule
        self._cursor = cursor
        self._now = now

    def admit_new(self, line: HistoryLine) -> None:
        """The caller stores the line."""
        waiting = self._ledger.history.waiting(self._schedule.id)
        wait = self._waits.of(self._schedule, self._cursor, line, is_late=line.reason is Reason.CATCH_UP)
        for earlier in waiting:
            if earlier.is_held or (wait and earlier.reason is Reason.WHEN):
                self._replace(earlier, line)
        if wait is None:
            self._firing.admit(self._schedule, self._cursor, line, [it for it in waiting if not it.is_settled])
            return
        line.outcome = Outcome.WAITING
        line.reason = wait.reason
        line.detail = wait.detail

    def release(self, *, has_news: bool) -> int:
        """Returns when to look again, if no run's end and no news of a condition comes first.

        Only with `has_news` is what a slot lacks rewritten, since the hosts of a pool may each lack something else.
        """
        waiting = self._ledger.history.waiting(self._schedule.id)
        if is_spent(self._schedule, self._cursor):
            for line in waiting:
                endings.settle_line(self._ledger, line, Outcome.SKIPPED, Reason.FINISHED, self._now)
            return NEVER
        look_again_at = NEVER
        if waiting and not waiting[0].is_held:
            look_again_at = self._take_a_turn(waiting)
        if waiting and waiting[-1].is_held:
            look_again_at = min(look_again_at, self._review_held(waiting[-1], has_news=has_news))
        return look_again_at

    def _take_a_turn(self, waiting: list[HistoryLine]) -> int:
        """For the oldest of those that wait for a run to end, or to ask their `when` again."""
        schedule = self._schedule
        oldest = waiting[0]
        is_unmet = oldest.reason is Reason.WHEN
        if is_unmet:
            ends_at = waits_until(schedule, oldest)
            if ends_at <= self._now:
                self._give_up(oldest)
                return NEVER
            if self._now < (ask_at := ask_again_at(oldest, self._now)):
                return min(ask_at, ends_at)
        if not may_fire_waiting_slot(schedule.overlap, self._ledger.runs.in_flight(schedule.id)):
            return NEVER
        is_late = self._is_late(oldest) and len(waiting) == 1 and (is_unmet or oldest.missed_count > 0)
        wait = self._waits.of(schedule, self._cursor, oldest, is_late=is_late)
        if wait is None:
            self._firing.fire(schedule, self._cursor, oldest)
            self._ledger.history.save(oldest)
            return NEVER
        if wait.is_certain:
            for line in waiting:
                self._hold(line, wait)
            for line in waiting[:-1]:
                self._give_up(line)
        return wait.look_again_at

    def _review_held(self, line: HistoryLine, *, has_news: bool) -> int:
        ledger = self._ledger
        schedule = self._schedule
        ends_at = waits_until(schedule, line)
        if ends_at <= self._now or ledger.history.has_a_later_slot(line):
            self._give_up(line)
            return NEVER
        is_catching_up = line.missed_count > 0 and (self._is_late(line) or not schedule.wait_for)
        wait = self._waits.of(schedule, self._cursor, line, is_late=is_catching_up or self._is_late(line))
        if wait is None:
            line.reason = Reason.CATCH_UP if is_catching_up else None
            line.detail = None
            line.decided_at = self._now
            others = [it for it in ledger.history.waiting(schedule.id) if it.seq != line.seq]
            self._firing.admit(schedule, self._cursor, line, others)
            ledger.history.save(line)
            progress.wait_is_over(ledger, schedule.id, self._now)
            return self._now + 1 if line.outcome is Outcome.WAITING else NEVER
        if line.reason is not wait.reason or (has_news and wait.is_certain):
            self._hold(line, wait)
        if wait.is_hopeless:
            self._give_up(line)
            return NEVER
        return min(wait.look_again_at, ends_at, progress.review_wait(ledger, line, self._now))

    def _is_late(self, line: HistoryLine) -> bool:
        return self._now - line.last_slot - self._schedule.timing.jitter > GRACE

    def _hold(self, line: HistoryLine, wait: Wait) -> None:
        if (line.reason, line.detail) != (wait.reason, wait.detail):
            self._ledger.history.update(line, reason=wait.reason, detail=wait.detail)

    def _replace(self, earlier: HistoryLine, line: HistoryLine) -> None:
        if earlier.reason is not Reason.WINDOW or self._schedule.wait_for:
            self._give_up(earlier)
            return
        # The new slot does the catching up.
        line.missed_first = earlier.missed_first or earlier.last_slot
        line.missed_count += max(1, earlier.missed_count)
        endings.settle_line(self._ledger, earlier, Outcome.SKIPPED, Reason.SUPERSEDED, self._now)

    def _give_up(self, line: HistoryLine) -> None:
        endings.settle_line(self._ledger, line, Outcome.SKIPPED, line.reason or Reason.WAIT_FOR, self._now)
        progress.slot_came_to_nothing(self._ledger, self._cursor, line, self._now)
        progress.wait_is_over(self._ledger, line.schedule_id, self._now)
