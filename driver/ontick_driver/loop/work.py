"""`ontick work`: a driver with its watcher, housekeeping, log and signals."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Protocol

from ontick_driver.ledger.ledger import open_ledger
from ontick_driver.ledger.sqlite import claim_for_this_host
from ontick_driver.loop.driver import Driver
from ontick_driver.loop.driver_log import log, log_to_stderr_and_file
from ontick_driver.loop.opening import open_driver
from ontick_driver.loop.retention import prune
from ontick_driver.runner.environment import login_path
from ontick_registry.errors import OntickError
from ontick_registry.home import Home
from ontick_registry.host.processes import stop_signals
from ontick_registry.schedules.watch import Watcher
from ontick_registry.text import counted

_HOUSEKEEPING_SECONDS = 30
_PRUNE_EVERY = 20  # rounds of housekeeping


class Companion(Protocol):
    """A service that is up from before the driver is ready until it has drained."""

    def open(self) -> None: ...

    def close(self) -> None: ...


def work(
    home: Home,
    queue: str,
    *,
    capabilities: Sequence[str] = (),
    until_stdin_closes: bool = False,
    beside: Companion | None = None,
) -> None:
    driver = open_driver(home, queue, capabilities=capabilities)
    log_to_stderr_and_file(home)
    watcher, stopping = Watcher(driver.files, driver.files_changed), threading.Event()
    if until_stdin_closes:
        threading.Thread(target=_drain_at_end_of_input, args=(driver,), daemon=True).start()
    with on_stop_signals(driver.request_stop):
        try:
            watcher.start()
            if beside:
                beside.open()
            _load(driver)
            while not driver.is_ready and not driver.is_done:
                driver.step()
                driver.sleep(at_most=0 if driver.is_ready else 100)
            _announce(driver)
            threading.Thread(target=_keep_house, args=(driver, stopping), daemon=True).start()
            _serve(driver)
        finally:
            stopping.set()
            watcher.stop()
            if beside:
                beside.close()
            driver.close()
    if driver.is_displaced:
        raise OntickError("The driver stopped because its ledger was taken away.")
    log.info("stopped")


def _drain_at_end_of_input(driver: Driver) -> None:
    """However the app that started this driver ends, its end of the pipe closes."""
    while os.read(0, 4096):
        pass
    if not driver.is_stopping:
        driver.request_stop()


def _load(driver: Driver) -> None:
    """A login shell can be slow, so it is asked for its PATH while the files are read, and before any slot waits."""
    driver.settings.refresh()
    if driver.settings.config.path is None:
        threading.Thread(target=login_path, daemon=True).start()
    with suppress(OSError):  # The first pass reports it.
        driver.files.load()
    log.info("runs get PATH=%s", driver.settings.environment["PATH"])


def _announce(driver: Driver) -> None:
    if driver.is_ready:
        _tell_service_manager("READY=1")
        own = sum(driver.catalog.own_schedule(schedule_id) is not None for schedule_id in driver.catalog.entries)
        log.info(
            "ready: %s on %s, pid %s, in %s", counted(own, "schedule"), driver.me.queue, driver.me.pid, driver.home.root
        )


def _tell_service_manager(state: str) -> None:
    if "NOTIFY_SOCKET" in os.environ:
        from ontick_registry.host.services import tell_systemd

        tell_systemd(state)


def _serve(driver: Driver) -> None:
    draining = False
    while True:
        driver.step()
        if driver.is_done:
            return
        if driver.is_stopping and not draining:
            draining = True
            _tell_service_manager("STOPPING=1")
            log.info("draining: running runs may finish; signal again to cancel them")
        driver.sleep()


@contextmanager
def on_stop_signals(react: Callable[[], None]) -> Iterator[None]:
    handlers = {number: signal.signal(number, lambda *_: react()) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _keep_house(driver: Driver, stopping: threading.Event) -> None:
    rounds = 0
    while not stopping.wait(_HOUSEKEEPING_SECONDS):
        try:
            claim_for_this_host(driver.home.state)
            if rounds % _PRUNE_EVERY == 0 and not driver.settings.error:
                with closing(open_ledger(driver.home, driver.me.queue)) as ledger:
                    prune(ledger, driver.home, driver.settings.config, ledger.clock())
        except (OntickError, OSError) as error:
            log.warning("housekeeping failed: %s", error)
        rounds += 1
