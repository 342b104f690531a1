"""Emptying the outbox. Each target has a thread of its own while it has mail, so a dead one delays nothing else."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from ontick_driver import attention
from ontick_driver.alerts.sending import SEND_SECONDS, send
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.records import Alert, Cause
from ontick_registry.alerting import describe_address
from ontick_registry.config import Config
from ontick_registry.durations import HOUR, SECOND
from ontick_registry.errors import OntickError
from ontick_registry.instants import NEVER, Clock

log = logging.getLogger("ontick")

_LEASE = 2 * SEND_SECONDS * SECOND
_TRIES = 30  # About a day's worth.


class Courier:
    def __init__(self, open_ledger: Callable[[], Ledger], clock: Clock) -> None:
        self._open_ledger, self._clock = open_ledger, clock
        self._threads: list[threading.Thread] = []

    def lease(self, ledger: Ledger, now: int) -> tuple[list[Alert], int]:
        """Inside a transaction: the alerts that this driver is to send, and when to look again."""
        heads = ledger.outbox.heads()
        due = [alert for alert in heads if not now < alert.not_before <= now + HOUR]
        for alert in due:
            ledger.outbox.update(alert, not_before=now + _LEASE)
        return due, min((alert.not_before for alert in heads), default=NEVER)

    def deliver(self, alerts: list[Alert], config: Config) -> None:
        for alert in alerts:
            thread = threading.Thread(target=self._deliver, args=(alert, config), daemon=True)
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _deliver(self, alert: Alert, config: Config) -> None:
        failure = None
        try:
            send(alert.target, config, title=alert.title, body=alert.body)
        except (OntickError, OSError) as error:
            failure = f"An alert could not be sent to {describe_address(alert.target)}: {str(error).rstrip('.')}."
            log.warning("%s", failure)
        try:
            with closing(self._open_ledger()) as ledger:
                with ledger.transaction():
                    self._record(ledger, alert, failure)
                ledger.wake_drivers()
        except (OntickError, OSError) as error:
            log.warning("could not note an alert as sent: %s", error)

    def _record(self, ledger: Ledger, alert: Alert, failure: str | None) -> None:
        now = self._clock()
        if failure and alert.tries + 1 < _TRIES:
            ledger.outbox.update(alert, tries=alert.tries + 1, not_before=now + min(HOUR, 5 * SECOND << alert.tries))
        else:
            ledger.outbox.delete(alert)
        if failure and alert.tries:
            attention.raise_item(ledger, attention.UNDELIVERED, Cause.FAILED, failure, now)
        elif not failure and not any(other.tries for other in ledger.outbox.heads()):
            attention.clear(ledger, attention.UNDELIVERED, (Cause.FAILED,), now)
