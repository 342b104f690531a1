"""The one alert that cannot wait in the ledger: that the ledger cannot be written."""

import logging
import threading
from contextlib import suppress

from ontick_driver.alerts.messages import titled
from ontick_driver.alerts.sending import send
from ontick_registry.alerting import Notify, Topic, describe_address
from ontick_registry.config import Config
from ontick_registry.durations import SECOND
from ontick_registry.errors import OntickError
from ontick_registry.text import printable

log = logging.getLogger("ontick")

_BEFORE_FIRST_TRY = 10 * SECOND
_BETWEEN_TRIES = 30 * SECOND


class _Outage:
    """One unbroken period in which the ledger cannot be written."""

    def __init__(self, now: int) -> None:
        self.next_try = now + _BEFORE_FIRST_TRY
        self.told: set[str] = set()
        self.senders: dict[str, threading.Thread] = {}

    def is_to_be_told(self, target: str) -> bool:
        is_sending = target in self.senders and self.senders[target].is_alive()
        return not is_sending and target not in self.told


class LedgerAlarm:
    """Each default target is told once in an outage. One that is down is tried again while the outage lasts."""

    def __init__(self) -> None:
        self._outage: _Outage | None = None

    def note_trouble(self, trouble: str, config: Config, now: int) -> None:
        """Called each time that the ledger could not be written."""
        if self._outage is None:
            self._outage = _Outage(now)
        outage = self._outage
        if 0 < outage.next_try - now <= _BETWEEN_TRIES:
            return
        outage.next_try = now + _BETWEEN_TRIES
        for target in filter(outage.is_to_be_told, Notify().over(config.notify).targets_for(Topic.FAILURE)):
            arguments = (outage, target, trouble, config)
            outage.senders[target] = threading.Thread(target=_tell, args=arguments, name="ledger alarm", daemon=True)
            with suppress(RuntimeError):  # No thread is to be had until a later try.
                outage.senders[target].start()

    def note_recovery(self) -> None:
        self._outage = None


def _tell(outage: _Outage, target: str, trouble: str, config: Config) -> None:
    body = f"{printable(trouble)}\nNo schedule fires until this clears."
    try:
        send(target, config, title=titled("the ledger cannot be written"), body=body)
    except OntickError as error:
        log.warning("could not tell %s about the ledger: %s", describe_address(target), error)
    else:
        outage.told.add(target)
