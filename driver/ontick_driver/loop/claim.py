"""The claim: turning the slots that are due into history lines and queued runs, inside one transaction."""

from collections.abc import Callable, Iterable
from functools import cached_property

from ontick_driver.ledger.history import LASTING
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.loop.broken_files import SAVE_TIME, BrokenFiles
from ontick_driver.loop.places import holding_places
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import Cause, Cursor, Line, Outcome, Run, Standing, Status, Trigger, WhenState, Worker
from ontick_driver.rules.admit import (
    Load,
    Verdict,
    admit_slot,
    admit_waiting,
    ask_again_at,
    catch_up_delay,
    may_take_a_place,
)
from ontick_driver.rules.plan import GRACE, Moment, cadence_of, follow, is_spent, plan
from ontick_driver.transitions import consent, endings, inbox, progress
from ontick_driver.transitions.gates import Refused, enqueue, runs_of
from ontick_driver.transitions.slots import record_cursor, record_lines, record_plan, record_removal
from ontick_registry.durations import MINUTE, SECOND
from ontick_registry.instants import NEVER, format_instant
from ontick_registry.schedules.catalog import Catalog, Entry
from ontick_registry.schedules.model import Overlap, Schedule
from ontick_registry.text import counted

ABSENCE_IS_REMOVAL = MINUTE
_LOOK_FOR_THE_WORKFLOW = 30 * SECOND


class Claim:
    """One pass's worth of claiming. What it collects is acted on only once the transaction has committed."""

    def __init__(
        self,
        ledger: Ledger,
        catalog: Catalog,
        broken_files: BrokenFiles,
        me: Worker,
        moment: Moment,
        note: Callable[[str], None],
        max_parallel: int,
    ) -> None:
        self._max_parallel = max_parallel
        self._ledger, self._catalog, self.moment, self._note = ledger, catalog, moment, note
        self._broken_files, self._me = broken_files, me
        self._catch_ups: list[Run] = []
        self.wake_times: dict[str, int] = {}
        self.cancelled_any = False
        self.has_looked_again = False  # If so, runs that were read before may have been dropped since.

    def look_at(self, schedule_ids: Iterable[str]) -> None:
        for schedule_id in schedule_ids:
            # Each driver goes by the file as it is under the lock, so two drivers never disagree about it.
            entry, cursor = self._catalog.refresh(schedule_id), self._ledger.cursors.get(schedule_id)
            if schedule := self._catalog.own_schedule(schedule_id):
                wake_at = self._claim(schedule, cursor)
            else:
                wake_at = self._stand_down(entry, cursor) if cursor else NEVER
            self.wake_times[schedule_id] = min(wake_at, self._review_file(schedule_id, entry, cursor))
        for place, run in enumerate(self._catch_ups[1:], 1):
            self._ledger.runs.update(run, not_before=self.moment.now + catch_up_delay(place, len(self._catch_ups)))
        self._catch_ups = []

    def look_again_at(self, schedule_id: str) -> None:
        self.has_looked_again = True
        self.look_at([schedule_id])

    def release_waiting(self) -> None:
        for schedule_id in self._ledger.history.ids_waiting(only_idle=True):
            self.look_at([schedule_id])
            schedule, cursor = self._catalog.own_schedule(schedule_id), self._ledger.cursors.get(schedule_id)
            waiting = self._ledger.history.waiting(schedule_id)
            if schedule is None or cursor is None or not waiting:
                continue
            if is_spent(schedule, cursor):
                for line in waiting:
                    endings.resolve(self._ledger, line, Outcome.SKIPPED, Reason.FINISHED, self.moment.now)
            elif waiting[0].reason is Reason.WHEN and self.moment.now < (
                again := ask_again_at(waiting[0], self.moment.now)
            ):
                self.wake_times[schedule_id] = min(self.wake_times[schedule_id], again)
            elif admit_waiting(schedule.overlap, _load(self._ledger.runs.in_flight(schedule_id), waiting)):
                self._fire(schedule, cursor, waiting[0])
                self._ledger.history.save(waiting[0])

    @cached_property
    def _with_items(self) -> set[str]:
        return self._ledger.inbox.ids_with_items()

    def _review_file(self, schedule_id: str, entry: Entry | None, cursor: Cursor | None) -> int:
        ledger, now = self._ledger, self.moment.now
        error, review_at = self._broken_files.review(schedule_id, now, at_once=self.moment.starting)
        if error:
            inbox.file_is_invalid(ledger, schedule_id, error, now)
        elif schedule_id in self._with_items and review_at == NEVER:
            if entry:
                inbox.file_is_sound(ledger, schedule_id, now)
            elif cursor is None or cursor.standing is Standing.REMOVED:
                inbox.schedule_is_gone(ledger, schedule_id, now)
            elif now - cursor.standing_since >= SAVE_TIME:
                inbox.clear(ledger, schedule_id, tuple(Cause), now)
        return review_at

    def _claim(self, schedule: Schedule, before: Cursor | None) -> int:
        blocked = None
        if schedule.job.remote or (before and schedule.id in self._with_items):
            blocked = consent.reconcile(self._ledger, schedule, self.moment.now)
        if blocked and blocked is not (before and before.blocked):
            self._note(f"{schedule.id}: not firing until you answer in the inbox ({blocked})")
        if (wants := self._ledger.lacks_here(schedule.job)) and blocked is not Reason.CONSENT_REQUIRED:
            self._leave_to_others(schedule, before, blocked, wants, may_follow=False)
            return self.moment.now + _LOOK_FOR_THE_WORKFLOW
        if not self._me.can_serve(schedule.job.requires):
            wants = f"offers {', '.join(sorted(schedule.job.requires))}"
            return self._leave_to_others(schedule, before, blocked, wants, may_follow=True)
        result = plan(self._ledger.queue, schedule, before, self.moment, blocked)
        for line in result.lines:
            if line.reason and line.reason not in LASTING:
                self._note(f"{schedule.id}: {_summary(line)}: {line.reason.words}")
        is_new = result.fire is not None and self._count_slot(result.cursor, result.fire)
        record_cursor(self._ledger, before, result, self.moment.now)
        if result.fire:
            if is_new:
                self._admit(schedule, result.cursor, result.fire)
            result.lines = sorted([*result.lines, result.fire], key=lambda line: line.last_slot)
        record_lines(self._ledger, before, result, self.moment.now)
        expected_by = inbox.expect_success(self._ledger, result.cursor, schedule.expect_success_within, self.moment)
        if result.cursor.standing is Standing.FINISHED and any(
            run.started_at is None for run in self._ledger.runs.in_flight(schedule.id)
        ):
            # If that run is dropped, its place under max_runs comes back.
            jitter = schedule.timing.jitter
            upcoming = cadence_of(schedule.timing, result.cursor).after(self.moment.now - jitter)
            return upcoming.at + jitter if upcoming else NEVER
        return min(result.wake_at, expected_by)

    def _leave_to_others(
        self, schedule: Schedule, cursor: Cursor | None, blocked: Reason | None, wants: str, *, may_follow: bool
    ) -> int:
        """Its slots are not this driver's to claim, but it is for any driver to say that nobody does.

        With `may_follow`, this driver reads the schedule as the others do, and so records its edits and pauses.
        """
        ledger, now = self._ledger, self.moment.now
        if may_follow or cursor is None or cursor.standing is Standing.REMOVED:
            followed = follow(ledger.queue, schedule, cursor, self.moment, blocked)
            record_plan(ledger, cursor, followed, now)
            cursor = followed.cursor
        owed = plan(ledger.queue, schedule, cursor, self.moment, blocked)
        lines = [*(it for it in owed.lines if it.outcome is Outcome.MISSED), *filter(None, [owed.fire])]
        stranded_at = min((line.first_slot + schedule.timing.jitter + GRACE for line in lines), default=NEVER)
        if stranded_at < now:
            inbox.is_stranded(ledger, schedule.id, wants, now)
            stranded_at = NEVER
        is_spent_now = owed.cursor.standing is Standing.FINISHED
        within = None if is_spent_now else schedule.expect_success_within
        expected_by = inbox.expect_success(ledger, cursor, within, self.moment)
        return min(expected_by, min(stranded_at, owed.wake_at, NEVER - 1) + 1)

    def _count_slot(self, cursor: Cursor, line: Line) -> bool:
        """Returns whether it is new: after the clock went back, it may have had its turn."""
        if line.last_slot <= cursor.newest_fired and self._has_had_its_turn(line):
            line.outcome, line.reason = Outcome.SKIPPED, Reason.ALREADY_FIRED
            return False
        cursor.newest_fired = max(cursor.newest_fired, line.last_slot)
        if not cursor.slots_since_result:
            cursor.no_result_since = line.last_slot
        cursor.slots_since_result += 1
        return True

    def _admit(self, schedule: Schedule, cursor: Cursor, line: Line) -> None:
        ledger, now = self._ledger, self.moment.now
        in_flight, waiting = ledger.runs.in_flight(schedule.id), ledger.history.waiting(schedule.id)
        ticks = [run for run in in_flight if run.is_tick]
        if ticks:
            self._look_for_a_hang(schedule, cursor, ticks)
        for unmet in (it for it in waiting if it.reason is Reason.WHEN):
            endings.resolve(ledger, unmet, Outcome.SKIPPED, Reason.WHEN, now)
        waiting = [it for it in waiting if it.outcome is Outcome.WAITING]
        verdict = admit_slot(schedule.overlap, _load(in_flight, waiting))
        if verdict in (Verdict.START, Verdict.WAIT_INSTEAD, Verdict.CANCEL_AND_WAIT):
            for older in waiting:
                endings.resolve(ledger, older, Outcome.SKIPPED, Reason.SUPERSEDED, now)
                progress.slot_came_to_nothing(ledger, cursor, older, now)
        if verdict is Verdict.START:
            self._fire(schedule, cursor, line)
        elif verdict is Verdict.CANCEL_AND_WAIT and schedule.job.when:
            self._fire(schedule, cursor, line, WhenState.ASK_FIRST)
        elif verdict in (Verdict.SKIP, Verdict.SKIP_FULL):
            line.outcome = Outcome.SKIPPED
            line.reason = Reason.OVERLAP if verdict is Verdict.SKIP else Reason.QUEUE_FULL
            ledger.cursors.update(cursor, skips_in_a_row=cursor.skips_in_a_row + 1)
            progress.slot_came_to_nothing(ledger, cursor, line, now)
            self._note(f"{schedule.id}: {_summary(line)}: {line.reason.words}")
        else:
            line.outcome, line.reason = Outcome.WAITING, Reason.OVERLAP
            if verdict is Verdict.CANCEL_AND_WAIT:
                for run in ticks:
                    endings.replace(ledger, run, now, words="a newer slot took its place")
                    self.cancelled_any = True

    def _look_for_a_hang(self, schedule: Schedule, cursor: Cursor, ticks: list[Run]) -> None:
        """A slot has come while these earlier runs are in flight."""
        ledger, now = self._ledger, self.moment.now
        running = [run for run in ticks if progress.is_running(run)]
        if not running:
            if waiter := next((run for run in ticks if run.status is Status.QUEUED and run.worker is None), None):
                why = f"run {waiter.id} is {waiter.reason if waiter.never_started and waiter.reason else 'waiting'}"
                progress.is_getting_nowhere(ledger, cursor, why, now)
        elif schedule.overlap is not Overlap.ALLOW or running[0].concurrency_group:
            progress.slot_overran(ledger, cursor, running, now)
        else:
            holders = holding_places(ledger, ledger.runs.taken_briefly(), self._me)
            held = sum(1 for run in holders if run.schedule_id == schedule.id)
            if held and not may_take_a_place(held, self._max_parallel - len(holders)):
                progress.slot_overran(ledger, cursor, running, now, at_once=held >= max(2, self._max_parallel // 2))

    def _has_had_its_turn(self, line: Line) -> bool:
        history = self._ledger.history
        waiting = (other.last_slot for other in history.waiting(line.schedule_id))
        return history.fired(line.schedule_id, line.last_slot) is not None or line.last_slot in waiting

    def _fire(self, schedule: Schedule, cursor: Cursor, line: Line, when_state: WhenState | None = None) -> None:
        ledger, now, queued = self._ledger, self.moment.now, list[Run]()
        on_time, line.decided_at = line.reason is not Reason.CATCH_UP, now
        for run in runs_of(ledger, schedule, trigger=Trigger.SCHEDULE, now=now):
            run.scheduled_for, run.tick = line.last_slot, cursor.ticks + 1
            run.missed_first, run.missed_count = line.missed_first, line.missed_count
            run.when_state = when_state
            try:
                enqueue(ledger, run, now)
            except Refused as refusal:
                line.outcome, line.reason = Outcome.SKIPPED, refusal.reason
                self._note(f"{schedule.id}: {refusal}")
            else:
                queued.append(run)
                self.cancelled_any |= run.concurrency_group is not None
        if queued:
            ledger.cursors.count_fire(cursor)
            line.detail = None
            line.outcome, line.reason, line.run_id = Outcome.FIRED, None if on_time else Reason.CATCH_UP, queued[0].id
            self._catch_ups += [] if on_time else queued
        else:
            progress.slot_came_to_nothing(ledger, cursor, line, now)

    def _stand_down(self, entry: Entry | None, cursor: Cursor) -> int:
        """The file is broken, gone or another identity's. Its cursor stays, unless it is gone for good."""
        ledger, now = self._ledger, self.moment.now
        if cursor.standing is Standing.REMOVED:
            endings.withdraw(ledger, cursor.schedule_id, Reason.REMOVED, now)
            return NEVER
        handed_over = entry is not None and (entry.queue not in (None, ledger.queue) or entry.is_for_other_hosts)
        standing = Standing.INVALID if entry else Standing.ABSENT
        if cursor.standing is not standing or cursor.standing_since > now:
            ledger.cursors.update(cursor, standing=standing, standing_since=now)
        lasted = now - cursor.standing_since
        if lasted < SAVE_TIME:
            return cursor.standing_since + SAVE_TIME
        if handed_over or (entry is None and lasted >= ABSENCE_IS_REMOVAL):
            cursor.standing = Standing.ABSENT
            ledger.cursors.save(cursor)
            record_removal(ledger, cursor.schedule_id, self.moment)
            return NEVER
        endings.withdraw(ledger, cursor.schedule_id, Reason.INVALID if entry else Reason.REMOVED, now)
        return NEVER if entry else cursor.standing_since + ABSENCE_IS_REMOVAL


def _load(in_flight: list[Run], waiting: list[Line]) -> Load:
    # A dead driver's run is over already. Dispatch keeps the next one back until its processes are gone.
    live = [run for run in in_flight if run.stop is not Status.INTERRUPTED]
    manual = sum(not run.is_tick and run.worker is not None for run in live)
    ticks = [run for run in live if run.is_tick]
    unstarted = {run.scheduled_for for run in ticks if run.worker is None and run.never_started}
    return Load(len(ticks), manual, len(waiting), len(unstarted))


def _summary(line: Line) -> str:
    return f"{line.outcome} {counted(line.slots, 'slot')} up to {format_instant(line.last_slot)}"
