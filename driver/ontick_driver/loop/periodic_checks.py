"""What a driver checks or renews once a second, because no event announces it."""

import os
from collections.abc import Callable

from ontick_driver.alerts.heartbeat import Heartbeat
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.sqlite import DAMAGE_NOTE
from ontick_driver.loop.rebuilding import rebuild_if_damaged
from ontick_driver.model.records import DriverRecord
from ontick_driver.rules.plan import Moment
from ontick_driver.system.driver_log import log
from ontick_driver.system.power import SleepInhibitor
from ontick_registry.config import Config
from ontick_registry.durations import SECOND

_ZONE_CHECK = 30 * SECOND


class PeriodicChecks:
    def __init__(self, ledger: Ledger, me: DriverRecord, read_zone: Callable[[], str], now: int) -> None:
        self._ledger = ledger
        self._me = me
        self._read_zone = read_zone
        self._zone_read_at = now
        self._heartbeat = Heartbeat()
        self._sleep_inhibitor = SleepInhibitor()
        self._was_busy = False
        self._damage_note = str(ledger.home.state / DAMAGE_NOTE)
        self.zone = read_zone()
        self.was_state_taken_away = False  # The ledger, or this driver's lock, was removed or replaced.

    def keep_awake(self, config: Config, *, is_busy: bool) -> None:
        """Only for a run that lasts from one check to the next."""
        self._sleep_inhibitor.keep(self._was_busy and is_busy and config.keep_awake)
        self._was_busy = is_busy

    def send_heartbeat(self, config: Config, now: int) -> None:
        self._heartbeat.beat(config, now)

    def has_zone_changed(self, now: int, *, look_now: bool) -> bool:
        before = self.zone
        if look_now or abs(now - self._zone_read_at) >= _ZONE_CHECK:
            self.zone = self._read_zone()
            self._zone_read_at = now
        if self.zone != before:
            log.info("the machine's zone is now %s", self.zone)
        return self.zone != before

    def check_the_ledger(self, now: int) -> None:
        ledger = self._ledger
        if os.path.exists(self._damage_note):
            rebuild_if_damaged(ledger.home, ledger.identity, Moment(now, self.zone, boot=self._me.boot))
        if ledger.store.was_replaced() or not ledger.liveness.has_lock_file(self._me.id):
            self.was_state_taken_away = True

    def close(self) -> None:
        self._sleep_inhibitor.keep(False)
