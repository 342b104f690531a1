"""Noticing in the background that a schedule needs a secret that is not set, so that no fire waits on a keyring."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.opening import open_ledger
from ontick_driver.model.inbox import Cause
from ontick_driver.model.records import DriverRecord
from ontick_driver.system.driver_log import log
from ontick_registry.errors import OntickError
from ontick_registry.instants import Clock
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.model import Schedule

_LOOK_SECONDS = 60
_KEYRING_SECONDS = 600  # Asking it starts a process.


class SecretWatch:
    def __init__(self, ledger: Ledger, catalog: Catalog, me: DriverRecord, clock: Clock) -> None:
        """`ledger` and `catalog` are the driver's, and are used only on its thread."""
        self._home = ledger.home
        self._catalog = catalog
        self._me = me
        self._clock = clock
        self._schedules: dict[str, Schedule] = {}
        self._nudge = threading.Event()
        self._is_started = False
        self._is_stopping = False
        self._asked_for: set[str] = set()
        self._asked_at = 0.0
        self._in_keyring: set[str] = set()
        self._drivers_ledger = ledger
        self._is_first_pass = True

    def note(self, schedule_ids: Iterable[str]) -> None:
        """Called by the driver with the schedules that it has looked at."""
        has_changed = self._is_first_pass and self._has_old_items()
        self._is_first_pass = False
        for schedule_id in schedule_ids:
            schedule = self._catalog.own_schedule(schedule_id)
            if schedule and (schedule.job.secrets or schedule.job.commit):
                has_changed |= self._schedules.get(schedule_id) is not schedule
                self._schedules[schedule_id] = schedule
            elif self._schedules.pop(schedule_id, None):
                has_changed = True
        if has_changed:
            self._nudge.set()
        if not self._is_started and self._nudge.is_set():
            with suppress(RuntimeError):  # No thread can be started just now. The next pass tries again.
                threading.Thread(target=self._keep_watch, name="secrets", daemon=True).start()
                self._is_started = True

    def stop(self) -> None:
        self._is_stopping = True
        self._nudge.set()

    def _has_old_items(self) -> bool:
        """Their cause may have gone while no driver was up."""
        with suppress(OntickError):
            return any(item.cause is Cause.SECRET for item in self._drivers_ledger.inbox.all_open())
        return False

    def _keep_watch(self) -> None:
        while not self._is_stopping:
            self._nudge.clear()
            try:
                with closing(open_ledger(self._home, self._me.identity)) as ledger:
                    self._look(ledger)
            except (OntickError, OSError) as error:
                log.warning("could not check that secrets are set: %s", error)
            if not self._is_stopping:
                self._nudge.wait(_LOOK_SECONDS)

    def _look(self, ledger: Ledger) -> None:
        from ontick_driver.secrets import receivers, unset

        jobs = receivers.jobs_by_name(ledger, unset.unfinished(ledger, self._schedules.copy().values()))
        own = [(who, job) for who, job in jobs if not ledger.lacks_here(job) and self._can_serve(ledger, job.requires)]
        wanted = receivers.receivers_among(ledger, own)
        unlisted = set(unset.unlisted(ledger, wanted))
        if unlisted != self._asked_for or time.monotonic() - self._asked_at > _KEYRING_SECONDS:
            self._in_keyring = unset.found_in_keyring(ledger, unlisted)
            self._asked_for = unlisted
            self._asked_at = time.monotonic()
        if not self._is_stopping:
            unset.review_unset(ledger, wanted, self._in_keyring, self._clock())

    def _can_serve(self, ledger: Ledger, requires: Iterable[str]) -> bool:
        """The drivers of one home share its secrets, whatever each can run."""
        return not ledger.is_pooled or self._me.can_serve(requires)
