"""Waiting for runs from a command, which becomes their driver whenever none is online."""

import time
from collections.abc import Callable, Sequence

from ontick_driver.ledger.store import LedgerUnavailable
from ontick_driver.loop.driver import Driver
from ontick_driver.model.records import Run, Trigger
from ontick_driver.process.serving import on_stop_signals
from ontick_driver.process.wiring import open_driver
from ontick_driver.usecases.runs.lookup import cancel_runs, get_run
from ontick_driver.usecases.workspace import Workspace

_LOOK_EVERY = 50
_OUTAGE_SECONDS = 20  # Enough for a pool's database to restart.


def attend(space: Workspace, runs: Sequence[Run], watch: Callable[[Run], None] = lambda run: None) -> list[Run]:
    """Return once the runs (one, or a lane) have ended, calling `watch` on the way. A signal cancels them."""
    signals: list[None] = []
    solo: Driver | None = None
    ended: list[Run] = []
    last_seen = time.monotonic()
    with on_stop_signals(lambda: signals.append(None)):
        try:
            for run in runs:
                while True:
                    if signals:
                        signals.clear()
                        cancel_runs(space, runs[len(ended) :], words="its command was interrupted")
                    try:
                        if solo is None and not space.ledger.is_served():
                            solo = open_driver(space.home, run.queue, only=run.lane or run.id, clock=space.clock)
                        if solo:
                            solo.step()
                        run = get_run(space, run.id)
                        watch(run)
                        last_seen = time.monotonic()
                    except LedgerUnavailable:
                        if time.monotonic() - last_seen > _OUTAGE_SECONDS:
                            raise
                    if run.finished_at is not None:
                        break
                    solo.sleep(_LOOK_EVERY) if solo else time.sleep(_LOOK_EVERY / 1000)
                ended.append(run)
        except BaseException:
            if solo:
                cancel_runs(space, runs[len(ended) :], words="its command was interrupted")
            raise
        finally:
            if solo:
                _wind_up(solo)
    if solo and runs[0].trigger is not Trigger.HANDLER:
        for handler_run in [
            it for it in space.ledger.runs.queued() if it.trigger is Trigger.HANDLER and not it.requires
        ]:
            attend(space, [handler_run])
    return ended


def recover(space: Workspace) -> None:
    """With no driver online, do what one would at start: end a dead driver's runs and clear what went stale."""
    if not space.ledger.is_served() and (space.ledger.workers.of_queue() or space.ledger.runs.queued()):
        _wind_up(open_driver(space.home, space.queue, only="nothing", clock=space.clock))


def _wind_up(solo: Driver) -> None:
    try:
        solo.request_stop()
        solo.step()
        while not solo.is_done:
            solo.sleep(_LOOK_EVERY)
            solo.step()
    finally:
        solo.close()
