"""The claim's part for events: each one that waits is fired in its turn, or skipped."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.loop.firing import Firing
from ontick_driver.loop.waits import Wait, Waits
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

    def __init__(
        self, ledger: Ledger, firing: Firing, waits: Waits, schedule: Schedule, cursor: Cursor, moment: Moment
    ) -> None:
        self._ledger = ledger
        self._firing = firing
        self._waits = waits
        self._schedule = schedule
        self._cursor = cursor
        self._moment = moment
        self._now = moment.now

    def claim(self, *, has_news: bool) -> int:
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
            would_act = admission.outcome is Outcome.FIRED or admission.replaced or oldest.is_held
            if would_act and (wait := self._waits.of(schedule, self._cursor, oldest, is_late=True)):
                return self._hold(oldest, wait, has_news=has_news)
            if oldest.is_held:
                ledger.history.update(oldest, reason=Reason.ITS_TURN, detail=None)
                progress.wait_is_over(ledger, schedule.id, self._now)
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

    def _hold(self, line: HistoryLine, wait: Wait, *, has_news: bool) -> int:
        """The others wait behind it. No event is too old to start, since no later one would make up for it."""
        history = self._ledger.history
        if wait.is_hopeless:
            history.skip_waiting_events(self._schedule.id, Reason.WINDOW, self._now)
        elif line.reason is not wait.reason:
            history.update(line, reason=wait.reason, detail=wait.detail, decided_at=self._now)
        elif has_news and wait.is_certain and line.detail != wait.detail:
            history.update(line, detail=wait.detail)
        return min(wait.look_again_at, progress.review_wait(self._ledger, line, self._now))

    def _keep_the_newest(self, oldest: HistoryLine) -> HistoryLine:
        history = self._ledger.history
        newest = history.newest_waiting_event(self._schedule.id) or oldest
        history.skip_waiting_events(self._schedule.id, Reason.SUPERSEDED, self._now, before_seq=newest.seq)
        if oldest.is_held and oldest.seq != newest.seq:  # The same wait goes on.
            history.update(newest, reason=oldest.reason, detail=oldest.detail, decided_at=oldest.decided_at)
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
