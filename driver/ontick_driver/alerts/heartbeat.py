"""Asking for a URL at intervals, so that a monitor elsewhere notices when the asking stops."""

import logging
import threading
from contextlib import suppress

from ontick_driver.alerts.sending import resolved
from ontick_registry.config import Config
from ontick_registry.errors import OntickError

log = logging.getLogger("ontick")


class Heartbeat:
    def __init__(self) -> None:
        self._last: int | None = None
        self._thread: threading.Thread | None = None
        self._is_failing = False

    def beat(self, config: Config, now: int) -> None:
        """Called by the driver's own loop, and only while it can fire, so a beat shows that schedules can fire."""
        is_due = self._last is None or not 0 <= now - self._last < config.heartbeat_every
        if config.heartbeat_url and is_due and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._ask, args=(config.heartbeat_url, config), daemon=True)
            with suppress(RuntimeError):  # No thread is to be had. The beat stays due.
                self._thread.start()
                self._last = now

    def _ask(self, address: str, config: Config) -> None:
        try:
            from ontick_driver.system import http

            with http.request("GET", resolved(address, config), seconds=10) as response:
                trouble = None if response.is_success else f"status {response.status_code}"
        except OntickError as error:
            trouble = str(error)
        except Exception as error:  # Only its kind: the address is often a key.
            trouble = type(error).__name__
        if trouble and not self._is_failing:
            log.warning("the heartbeat is not getting through (%s)", trouble)
        self._is_failing = trouble is not None
