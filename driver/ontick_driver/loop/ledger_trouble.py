"""A stretch of time in which a driver cannot write its ledger: saying so once, and when to try again."""

from ontick_driver.alerts.ledger_alarm import LedgerAlarm
from ontick_driver.system.driver_log import log
from ontick_registry.config import Config
from ontick_registry.durations import SECOND

_RETRY = SECOND // 2


class LedgerTrouble:
    def __init__(self) -> None:
        self._alarm = LedgerAlarm()
        self._message: str | None = None
        self.try_again_at = 0

    @property
    def is_ongoing(self) -> bool:
        return self._message is not None

    def is_too_soon(self, now: int) -> bool:
        return 0 < self.try_again_at - now <= _RETRY

    def note(self, message: str, config: Config, now: int) -> None:
        self.try_again_at = now + _RETRY
        self._alarm.note_trouble(message, config, now)
        if message != self._message:
            self._message = message
            log.error("%s Nothing can fire until this clears; trying again.", message)

    def end(self) -> None:
        if self.is_ongoing:
            self._message = None
            self._alarm.note_recovery()
            log.info("the ledger can be written again")
