"""The driver's loop. Each pass is one transaction; processes start only after it has committed."""

import importlib
import os
from collections import deque
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ontick_driver.alerts.courier import Courier
from ontick_driver.alerts.deciding import Alerts
from ontick_driver.alerts.ledger_alarm import LedgerAlarm
from ontick_driver.ledger.ledger import open_ledger
from ontick_driver.ledger.store import LedgerDamaged, LedgerUnavailable
from ontick_driver.loop import recovery
from ontick_driver.loop.announcing import announce_the_rest
from ontick_driver.loop.broken_files import BrokenFiles
from ontick_driver.loop.claim import Claim
from ontick_driver.loop.clock_watch import Alertness
from ontick_driver.loop.dispatch import start_of, take_runs
from ontick_driver.loop.head_start import FOR_THE_COMMIT, LARGEST_CROWD, HeadStart
from ontick_driver.loop.live_config import Settings
from ontick_driver.loop.periodic_checks import Surroundings
from ontick_driver.loop.places import PlaceWatch
from ontick_driver.loop.rebuilding import rebuild_if_damaged, require_readable
from ontick_driver.loop.recording import record_reports
from ontick_driver.loop.running_attempts import Crew
from ontick_driver.loop.secret_watch import SecretWatch
from ontick_driver.loop.timetable import Timetable
from ontick_driver.loop.upstream_watch import UpstreamWatch
from ontick_driver.model.records import Role, Run, Status, Worker, new_id
from ontick_driver.pool.opening import catalog_of
from ontick_driver.rules.plan import Moment
from ontick_driver.runner.attempt import Attempt
from ontick_driver.runner.environment import install_own_command
from ontick_driver.runner.reports import Report, Setting, Start
from ontick_driver.system.driver_log import log, log_each
from ontick_driver.transitions import inbox, wrong_clock
from ontick_registry import zones
from ontick_registry.cadence.timing import Kind
from ontick_registry.durations import SECOND
from ontick_registry.errors import explain_os_error
from ontick_registry.home import Home
from ontick_registry.host.machine import boot_id, host_name
from ontick_registry.instants import NEVER, Clock, system_clock

_GLANCE = SECOND  # The longest sleep. It bounds how late a wake from suspend or a dead peer is noticed.
_GATHER_REPORTS = 5  # A commit for each report would cost several times the runs themselves in a burst.
_FILES_A_PASS = 200
_RETRY = SECOND // 2


class Driver:
    def __init__(
        self,
        home: Home,
        queue: str,
        *,
        only: str | None = None,
        capabilities: Iterable[str] = (),
        clock: Clock | None = None,
        machine_zone: Callable[[], str] = zones.machine_zone,
        boot: str | None = None,
    ) -> None:
        """With `only`, a run's id or a lane, it claims no slots and starts nothing else."""
        try:
            self.ledger = open_ledger(home, queue, patience=2, goes_first=not only)
        except LedgerDamaged:
            rebuild_if_damaged(home, queue, Moment((clock or system_clock)(), machine_zone(), boot=boot or boot_id()))
            self.ledger = open_ledger(home, queue, patience=2, goes_first=not only)
        self._head_start = HeadStart(clock or self.ledger.clock, is_moving=clock is None)
        clock = clock or self.ledger.clock
        self.home, self._only, self._clock = home, only, clock
        self.catalog = self.files = catalog_of(self.ledger)
        self.settings = Settings(home)
        role = Role.SOLO if only else Role.ONLINE
        self.me = Worker(
            new_id(), queue, role, host_name(), os.getpid(), boot or boot_id(), clock(), "\n".join(capabilities)
        )
        install_own_command(home)
        self._pipe = self.ledger.liveness.hold(self.me.id)
        self._crew = Crew(self._pipe.wake)
        self._timetable, self._broken_files = Timetable(), BrokenFiles(self.catalog)
        self._upstreams = UpstreamWatch(home, queue, self.settings, clock, self.files_changed)
        self._courier = Courier(lambda: open_ledger(home, queue), clock)
        self._ledger_alarm = LedgerAlarm()
        self._secret_watch = SecretWatch(self.ledger, self.catalog, self.me, clock)
        self._surroundings = Surroundings(self.ledger, self.me, machine_zone, clock())
        self._alertness = Alertness(clock())
        self._places = PlaceWatch()
        self._clock_catches_up_at = NEVER
        self._plans_version = 0
        self._reported_files: deque[set[str]] = deque()
        self._changed_files: set[str] = set()
        self._next_pass = self._next_glance = self._blocked_until = 0
        self._stop_requests, self._generation = 0, self.ledger.store.generation
        self._trouble = ""
        self._settings_error: str | None = None  # As the inbox has it.
        self._review_everything = False
        self.is_ready = self.is_displaced = False

    def files_changed(self, schedule_ids: set[str]) -> None:
        """Safe from any thread."""
        self._reported_files.append(schedule_ids)
        self._pipe.wake()

    def request_stop(self) -> None:
        """The first request drains; the second cancels what is running. Safe from a signal handler."""
        self._stop_requests += 1
        self._pipe.wake()

    @property
    def is_idle(self) -> bool:
        return not self._crew

    @property
    def is_stopping(self) -> bool:
        return self._stop_requests > 0

    @property
    def is_done(self) -> bool:
        """Told to stop, with nothing left running. Told twice, it does not wait for a ledger that is stuck."""
        return self.is_stopping and (
            self.is_idle or (self._stop_requests > 1 and bool(self._trouble) and self._crew.has_ended)
        )

    def unrecorded_endings(self) -> dict[str, Status]:
        """By run, how attempts ended that the ledger still takes for running. Safe from any thread."""
        return self._crew.unrecorded_endings()

    def step(self, *, gather: bool = True) -> None:
        """Do whatever is due. A ledger that cannot be written delays it and loses nothing.

        With `gather`, reports from runs wait a few milliseconds for others to share their commit, and longer while
        there are runs still to begin.
        """
        now = self._clock()
        if not self.is_ready:
            self._alertness = Alertness(now)
        if self._alertness.look(now) or not 0 < self._next_glance - now <= _GLANCE:
            self._glance(now)
        if self.is_displaced and not self.is_stopping:
            log.error("%s was removed or replaced, so this driver stops. Start it again.", self.home.state)
            self.request_stop()
        if self.is_stopping:
            self._crew.stop_boot_runs()
        if self._stop_requests > 1:
            self._crew.stop_all(Status.CANCELLED, "the driver was told to stop")
        if 0 < self._blocked_until - now <= _RETRY:
            return
        try:
            if self._has_work(now + _GATHER_REPORTS + self._crew.backlog // 2 if gather else now, now):
                self._pass()
        except (LedgerUnavailable, OSError) as error:
            self._note_trouble(error)
        except ImportError as error:  # As during a reinstall. Its runs go on, and still time out.
            importlib.invalidate_caches()
            self._note_trouble(LedgerUnavailable(f"Ontick's installation is incomplete: {error}."))
        else:
            if self._trouble and self.is_ready:
                self._trouble = ""
                self._ledger_alarm.note_recovery()
                log.info("the ledger can be written again")

    def sleep(self, at_most: int = _GLANCE) -> None:
        now = self._clock()
        chores = self._blocked_until if self._trouble else min(self._next_pass, self._next_glance)
        to_slot = NEVER if self._trouble else self._next_slot() - self._head_start.length - now
        self._pipe.sleep(min(chores - now, at_most, to_slot) / SECOND)

    def close(self) -> None:
        self._upstreams.stop()
        self._secret_watch.stop()
        self._surroundings.close()
        self._courier.wait(10 if self._only else 2)
        try:
            if self.is_idle and self.is_ready:
                with self.ledger.transaction():
                    self.ledger.workers.delete(self.me)
        except LedgerUnavailable:
            pass  # The next driver clears the row, as it would after a crash.
        self.ledger.liveness.forget(self.me.id)
        self._crew.close()
        self._pipe.close()
        self.ledger.close()

    @property
    def _claims_slots(self) -> bool:
        return not self._only and not self._stop_requests

    def _next_slot(self) -> int:
        return self._timetable.earliest() if self._claims_slots else NEVER

    def _glance(self, now: int) -> None:
        surroundings, jumped = self._surroundings, abs(now - self._next_glance) > 5 * _GLANCE
        went_back = self.is_ready and jumped and now < self._next_glance
        self._next_glance = now + _GLANCE
        self._crew.tidy()
        is_firing = self.is_ready and self._claims_slots and not self._trouble
        is_busy = self._crew.needs_the_machine_awake(now)
        surroundings.show_signs_of_life(self.settings.config, now, is_busy=is_busy, is_firing=is_firing)
        if any((went_back, surroundings.has_zone_changed(now, look_now=jumped), self.catalog.check_folder())):
            self._review_everything = True
        try:
            surroundings.rebuild_a_damaged_ledger(now)
            self.is_displaced |= surroundings.was_state_taken_away()
            if self.settings.refresh() or self._dead_peers():
                self._next_pass = 0
        except (LedgerUnavailable, OSError):
            self._next_pass = 0

    def _has_work(self, record_by: int, now: int) -> bool:
        while self._reported_files:
            self._changed_files |= self._reported_files.popleft()
        if self._crew.has_reports:
            self._next_pass = min(self._next_pass, now if self._crew.is_awaited else record_by)
        return (
            min(self._next_pass, self._next_slot() - self._head_start.length) <= now
            or (self._claims_slots and (self._review_everything or bool(self._changed_files)))
            or (self._stop_requests > 0 and self.me.role is Role.ONLINE)
            or self.ledger.store.changed_elsewhere()
        )

    def _pass(self) -> None:
        ledger, starting = self.ledger, not self.is_ready
        notes: list[str] = []
        self.settings.refresh()
        schedule_ids = self._read_changed_files()
        reports = self._crew.unrecorded()
        try:
            with ledger.transaction():
                ledger.store.changed_elsewhere()
                dead = self._dead_peers()
                if self._head_start.length > FOR_THE_COMMIT and ledger.runs.taken_briefly():
                    self._head_start.fit(0)  # Another driver has started a run since it was fitted.
                now = self._head_start.instant_to_claim_for(self._next_slot())
                self._alertness.look(now)
                orphans = [start_of(ledger, run, was_begun=True) for run in self._adopt(dead, now)]
                role = self._register(now, starting=starting)
                if starting or self.settings.error != self._settings_error:
                    inbox.review_settings(ledger, self.me.host, self.settings.error, now)
                alerts = Alerts(ledger, self.catalog, self.settings.config.notify)
                announce_the_rest(ledger, alerts, now)
                self._record(alerts, reports, now, notes.append)
                limit = self.settings.config.max_parallel
                claim = Claim(ledger, self.catalog, self._broken_files, self.me, self._moment(now), notes.append, limit)
                if self._claims_slots:
                    schedule_ids += self._timetable.take_due(now)
                    claim.look_at(dict.fromkeys(schedule_ids))
                    claim.release_waiting()
                    if starting or self._review_everything or self._clock_catches_up_at <= now:
                        self._clock_catches_up_at = wrong_clock.review(ledger, now)
                plans_version = ledger.marks.plans_version()
                self._head_start.wait_until(now - FOR_THE_COMMIT)  # Until then, a pause can still call a run off.
                starts, next_pass = self._dispatch(claim, now)
                if announce_the_rest(ledger, alerts, now):
                    next_pass = 0  # For their handlers.
                alerts.of_new_items()
                mail, next_mail = self._courier.lease(ledger, now)
        except BaseException as error:
            for schedule_id in schedule_ids:
                self._timetable.set(schedule_id, 0)
            if not isinstance(error, LedgerUnavailable | OSError):
                require_readable(ledger)
            raise
        # A queued run may be one that another driver claimed ahead.
        self._head_start.wait_until(max([now, *(start.run.created_at for start in starts)]))
        self._launch(starts, orphans, reports)
        self._courier.deliver(mail, self.settings.config)

        self.me.role, self.is_ready, self._settings_error = role, True, self.settings.error
        self._review_everything, self._generation = self._generation != ledger.store.generation, ledger.store.generation
        self._review_everything |= plans_version != self._plans_version and not starting
        self._plans_version = plans_version
        if self._claims_slots:
            next_pass = min(next_pass, self._clock_catches_up_at)
        self._next_pass = 0 if self._changed_files and self._claims_slots else min(next_pass, next_mail)
        for schedule_id, wake_at in claim.wake_times.items():
            self._timetable.set(schedule_id, wake_at)
            if not self._only:
                self._upstreams.note(schedule_id, self.catalog.own_schedule(schedule_id), wake_at)
        if not self._only:
            self._secret_watch.note(claim.wake_times)
        for peer in dead:
            ledger.liveness.forget(peer.id)
            log.warning("the driver with pid %s died; its runs are taken over", peer.pid)
        if claim.cancelled_any or any(it.ending and it.ending.status is Status.QUEUED for it in reports):
            ledger.wake_drivers()
        log_each(notes)
        if starting:
            self._alertness.was_busy_until(self._clock())
        self._fit_head_start()

    def _moment(self, now: int) -> Moment:
        awake_since, gap, standstill = self._alertness.awake_since, self._alertness.gap, self.ledger.marks.standstill()
        return Moment(now, self._surroundings.zone, awake_since, gap, self.me.boot, not self.is_ready, standstill)

    def _fit_head_start(self) -> None:
        """A run under way might end just before the slot, so then overlap cannot be judged long ahead."""
        crowd = self._timetable.crowd(LARGEST_CROWD) if self.is_idle else 0
        self._head_start.fit(crowd if crowd > 1 and not self.ledger.runs.taken_briefly() else 0)

    def _read_changed_files(self) -> list[str]:
        """Parse outside the lock, and only so many at a time that no slot waits for it."""
        if not self._claims_slots:
            return []
        if not self.is_ready or self._review_everything:
            return sorted({*self.catalog.load(), *self.ledger.cursors.known_ids(), *self.ledger.inbox.ids_with_items()})
        changed = [self._changed_files.pop() for _ in range(min(_FILES_A_PASS, len(self._changed_files)))]
        for schedule_id in changed:
            self.catalog.refresh(schedule_id, force=True)
        return changed

    def _register(self, now: int, *, starting: bool) -> Role:
        role = Role.DRAINING if self._stop_requests and not self._only else self.me.role
        if starting or self._review_everything:
            recovery.pull_back_delays(self.ledger, now)
        if starting and not self.ledger.is_served():
            recovery.apply_missed_rule(self.ledger, self.catalog, now, sparing=self._only)
        is_new_ledger = self._generation != self.ledger.store.generation
        if starting or is_new_ledger or role is not self.me.role:
            self.ledger.workers.save(replace(self.me, role=role))
        for run in self._crew.runs() if is_new_ledger else ():
            self.ledger.runs.add(replace(run, status=Status.RUNNING, started_at=run.started_at or now))
        return role

    def _dispatch(self, claim: Claim, now: int) -> tuple[list[Start], int]:
        """The runs to start, and when to look for more."""
        taken = self.ledger.runs.taken_briefly()
        for run in taken:
            if run.stop and run.worker == self.me.id:
                self._crew.stop(run.id, Status(run.stop), run.reason)
        if self._stop_requests:
            return [], NEVER
        limit = self.settings.config.max_parallel
        starts, look_again_at, is_full = take_runs(
            self.ledger, self.catalog, claim, self.me, now, taken=taken, max_parallel=limit, only=self._only
        )
        review_at = self._places.review(self.ledger, self.me, now, is_full=is_full, max_parallel=limit)
        return starts, min(look_again_at, review_at)

    def _dead_peers(self) -> list[Worker]:
        return recovery.dead_peers(self.ledger, self.me)

    def _adopt(self, dead: list[Worker], now: int) -> list[Run]:
        """The runs whose surviving processes this driver is to end."""
        return [run for peer in dead for run in recovery.adopt_runs(self.ledger, self.home, peer, self.me, now)]

    def _report(self, report: Report) -> None:
        self._crew.report(report)

    def _record(self, alerts: Alerts, reports: list[Report], now: int, note: Callable[[str], None]) -> None:
        record_reports(self.ledger, self.catalog, alerts, reports, now, note)

    def _launch(self, starts: list[Start], orphans: list[Start], recorded: list[Report]) -> None:
        self._crew.forget(recorded)
        if not starts and not orphans:
            return
        setting = Setting(self.home, self._clock, self._report, self.settings.environment, self.settings.config)
        attempts = [Attempt(it, setting, is_boot_run=self._is_boot_run(it.run)) for it in starts]
        self._crew.start(attempts, [Attempt(it, setting) for it in orphans])

    def _is_boot_run(self, run: Run) -> bool:
        schedule = self.catalog.own_schedule(run.schedule_id) if run.schedule_id else None
        return schedule is not None and schedule.timing.kind is Kind.REBOOT

    def _note_trouble(self, error: LedgerUnavailable | OSError) -> None:
        now = self._clock()
        self._blocked_until, self._next_pass = now + _RETRY, 0
        if self.is_ready:
            self._alertness.could_not_claim(now)
        trouble = explain_os_error(error) if isinstance(error, OSError) else str(error)
        self._ledger_alarm.note_trouble(trouble, self.settings.config, now)
        if trouble != self._trouble:
            self._trouble = trouble
            log.error("%s Nothing can fire until this clears; trying again.", trouble)
