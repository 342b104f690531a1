"""What a driver keeps up with at each glance, because no event announces it."""

import os
from collections.abc import Callable

from ontick_driver.alerts.heartbeat import Heartbeat
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.sqlite import SUSPICION
from ontick_driver.loop.rebuilding import rebuild_if_damaged
from ontick_driver.model.records import Worker
from ontick_driver.rules.plan import Moment
from ontick_driver.system.driver_log import log
from ontick_driver.system.power import Wakefulness
from ontick_registry.config import Config
from ontick_registry.durations import SECOND

_ZONE_CHECK = 30 * SECOND


class Surroundings:
    def __init__(self, ledger: Ledger, me: Worker, read_zone: Callable[[], str], now: int) -> None:
        self._ledger, self._me, self._read_zone = ledger, me, read_zone
        self.zone, self._zone_read_at = read_zone(), now
        self._heartbeat, self._wakefulness, self._was_busy = Heartbeat(), Wakefulness(), False
        self._suspicion = str(ledger.home.state / SUSPICION)

    def show_signs_of_life(self, config: Config, now: int, *, is_busy: bool, is_firing: bool) -> None:
        """The machine is kept awake for a run that lasts from one glance to the next."""
        self._wakefulness.keep(self._was_busy and is_busy and config.keep_awake)
        self._was_busy = is_busy
        if is_firing:
            self._heartbeat.beat(config, now)

    def has_zone_changed(self, now: int, *, look_now: bool) -> bool:
        before = self.zone
        if look_now or abs(now - self._zone_read_at) >= _ZONE_CHECK:
            self.zone, self._zone_read_at = self._read_zone(), now
        if self.zone != before:
            log.info("the machine's zone is now %s", self.zone)
        return self.zone != before

    def rebuild_a_damaged_ledger(self, now: int) -> None:
        if os.path.exists(self._suspicion):
            rebuild_if_damaged(self._ledger.home, self._me.queue, Moment(now, self.zone, boot=self._me.boot))

    def was_state_taken_away(self) -> bool:
        return self._ledger.store.was_replaced() or not self._ledger.liveness.has_lock_file(self._me.id)

    def close(self) -> None:
        self._wakefulness.keep(False)
