"""The claim's part for events: each one that waits is fired in its turn, or skipped."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.loop.firing import Firing
from ontick_driver.model.reasons import Reason
from ontick_driver.model.slots import Cursor, HistoryLine, Outcome
from ontick_driver.rules.admit import admit_event
from ontick_driver.rules.plan import Moment, is_spent
from ontick_driver.transitions import endings, gates, progress
from ontick_registry.instants import NEVER
from ontick_registry.schedules.model import Schedule

_EVENTS_A_PASS = 20  # Of one schedule, so that no slot waits for them.


class EventClaim:
    """For one schedule, whose file and cursor the claim has just brought up to date."""

    def __init__(self, ledger: Ledger, firing: Firing, schedule: Schedule, cursor: Cursor, moment: Moment) -> None:
        self._ledger = ledger
        self._firing = firing
        self._schedule = schedule
        self._cursor = cursor
        self._moment = moment
        self._now = moment.now

    def claim(self) -> int:
        """Returns when to look again, if no run's end comes first."""
        ledger = self._ledger
        schedule = self._schedule
        for _ in range(_EVENTS_A_PASS):
            oldest = ledger.history.oldest_waiting_event(schedule.id)
            if oldest is None:
                return NEVER
            if reason := self._why_none_fires():
                ledger.history.skip_waiting_events(schedule.id, reason, self._now)
                return NEVER
            in_flight = ledger.runs.in_flight(schedule.id)
            admission = admit_event(schedule.event_overlap, in_flight, has_condition=schedule.job.when is not None)
            if admission.newest_only:
                oldest = self._keep_the_newest(oldest)
            for run in admission.replaced:
                endings.replace(ledger, run, self._now, words=gates.REPLACED_BY_AN_EVENT)
                self._firing.may_have_cancelled = True
            if admission.outcome is Outcome.SKIPPED:
                self._skip_all()
            elif admission.outcome is Outcome.FIRED:
                self._fire(oldest, asks_first=admission.asks_first)
            elif all(run.finished_at is None for run in admission.replaced):
                return progress.event_is_held_up(ledger, self._cursor, oldest, in_flight, self._now)
        return self._now + 1

    def _why_none_fires(self) -> Reason | None:
        if self._schedule.paused_until > self._now:
            return Reason.PAUSED
        if self._moment.all_paused:
            return Reason.ALL_PAUSED
        return Reason.FINISHED if is_spent(self._schedule, self._cursor) else self._cursor.blocked

    def _keep_the_newest(self, oldest: HistoryLine) -> HistoryLine:
        history = self._ledger.history
        newest = history.newest_waiting_event(self._schedule.id) or oldest
        history.skip_waiting_events(self._schedule.id, Reason.SUPERSEDED, self._now, before_seq=newest.seq)
        return newest

    def _skip_all(self) -> None:
        self._ledger.history.skip_waiting_events(self._schedule.id, Reason.OVERLAP, self._now)
        self._count()
        progress.review_stall(self._ledger, self._cursor, Reason.OVERLAP.words, self._now)

    def _fire(self, line: HistoryLine, *, asks_first: bool) -> None:
        self._count()
        self._firing.fire(self._schedule, self._cursor, line, asks_first=asks_first)
        self._ledger.history.save(line)

    def _count(self) -> None:
        """Towards the item for a schedule that gets nothing done."""
        cursor = self._cursor
        since = cursor.no_result_since if cursor.slots_since_result else self._now
        self._ledger.cursors.update(cursor, slots_since_result=cursor.slots_since_result + 1, no_result_since=since)
