"""Checking upstream repositories in the background, so that no fire ever waits on the network."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.opening import open_ledger
from ontick_driver.loop.live_config import LiveConfig
from ontick_driver.rules.delays import is_upstream_due
from ontick_driver.system.driver_log import log
from ontick_driver.system.starting_threads import start_when_possible
from ontick_registry.errors import OntickError
from ontick_registry.gitref import GitRef
from ontick_registry.home import Home
from ontick_registry.host.shortage import shortage_of
from ontick_registry.instants import Clock
from ontick_registry.schedules.model import Schedule

_AT_ONCE = 16
_LOOK_SECONDS = 1.0


class _Use(NamedTuple):
    source: GitRef
    pin: str | None
    next_fire: int


class UpstreamWatch:
    """One check a repository, however many schedules and drivers use it."""

    def __init__(
        self, home: Home, identity: str, live_config: LiveConfig, clock: Clock, report: Callable[[set[str]], None]
    ) -> None:
        self._home = home
        self._identity = identity
        self._live_config = live_config
        self._clock = clock
        self._report = report
        self._uses: dict[str, _Use] = {}
        self._looked_for: set[tuple[GitRef, str | None]] = set()
        self._checking: set[str] = set()
        self._nudge = threading.Event()
        self._stopping = False
        self._has_begun = False
        self._watching = threading.Lock()

    def note(self, schedule_id: str, schedule: Schedule | None, next_fire: int) -> None:
        """Called by the driver whenever it has looked at a schedule."""
        source = schedule.job.remote if schedule else None
        if schedule is None or source is None:
            self._uses.pop(schedule_id, None)
            return
        self._uses[schedule_id] = _Use(source, schedule.job.commit, next_fire)
        if not self._has_begun:
            self._has_begun = True
            start_when_possible(self._keep_watch, "upstreams")
        if (source, schedule.job.commit) not in self._looked_for:
            self._nudge.set()

    def stop(self) -> None:
        self._stopping = True
        self._nudge.set()
        if self._has_begun:
            with self._watching, suppress(ImportError):  # If it cannot be imported, it has started no git.
                from ontick_driver.remote.git import end_running_gits

                end_running_gits()

    def _keep_watch(self) -> None:
        with self._watching:
            self._watch_until_stopped()

    def _watch_until_stopped(self) -> None:
        ledger = None
        while not self._stopping:
            self._nudge.wait(_LOOK_SECONDS)
            self._nudge.clear()
            try:
                ledger = ledger or open_ledger(self._home, self._identity, patience=2)
                self._start_due_checks(ledger)
            except (OntickError, OSError):
                continue  # The driver's own loop reports a ledger in trouble.
        if ledger:
            ledger.close()

    def _start_due_checks(self, ledger: Ledger) -> None:
        by_repository: dict[str, dict[str, _Use]] = defaultdict(dict)
        for schedule_id, use in self._uses.copy().items():
            by_repository[use.source.repository][schedule_id] = use
        for repository, uses in by_repository.items():
            if self._stopping or repository in self._checking or len(self._checking) >= _AT_ONCE:
                continue
            wanted = {(use.source, use.pin) for use in uses.values()}
            if self._claim_check(
                ledger, repository, min(use.next_fire for use in uses.values()), new=not wanted <= self._looked_for
            ):
                self._looked_for |= wanted
                self._checking.add(repository)
                start_when_possible(partial(self._check, repository, wanted, set(uses)), "upstream")

    def _claim_check(self, ledger: Ledger, repository: str, next_fire: int, *, new: bool) -> bool:
        def due() -> bool:
            poll = self._live_config.config.upstream_poll
            return new or is_upstream_due(
                ledger.upstreams.get(repository), now=self._clock(), poll=poll, next_fire=next_fire
            )

        if not due():
            return False
        with ledger.transaction():
            if not due():
                return False
            upstream = ledger.upstreams.get(repository)
            upstream.checked_at = self._clock()
            ledger.upstreams.save(upstream)
        return True

    def _check(self, repository: str, wanted: set[tuple[GitRef, str | None]], schedule_ids: set[str]) -> None:
        try:
            from ontick_driver.remote.upstream import look

            with closing(open_ledger(self._home, self._identity)) as ledger:
                before = ledger.upstreams.get(repository).error
                look(ledger, self._home, wanted, self._clock())
                error = ledger.upstreams.get(repository).error
            if error != before and not self._stopping:
                if error:
                    log.warning("%s", error)
                else:
                    log.info("%s can be reached again", repository)
            self._report(schedule_ids)
        except (OntickError, OSError, RuntimeError, ImportError) as error:
            log.warning("could not check %s: %s", repository, error)
            if shortage_of(error):
                self._looked_for -= wanted  # So that it is checked again without waiting for the next poll.
        finally:
            self._checking.discard(repository)
