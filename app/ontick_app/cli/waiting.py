"""Seeing a run through from a command. The driver's loop is imported only by the commands that may become one."""

import time

from ontick_app.cli.output import say, show
from ontick_driver.model.runs import Run, Status
from ontick_driver.usecases.runs.lookup import get_run, is_abandoned
from ontick_driver.usecases.runs.starting import Handled, run_now
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import OntickError
from ontick_registry.identity import shared_flag

_CANCEL_PATIENCE_SECONDS = 30


def start_now(
    space: Workspace,
    schedule_id: str,
    *,
    alongside: bool = False,
    wait: bool = False,
    slot: int | None = None,
    quiet: bool,
) -> Run:
    from ontick_driver.process.foreground import recover_if_no_driver

    recover_if_no_driver(space.ledger, space.clock)
    try:
        started = run_now(space, schedule_id, alongside=alongside, slot=slot)
    except Handled as handled:
        for handler_run in handled.runs:
            see_through(space, handler_run, wait=wait)
        raise
    if not quiet:
        show(started.id)
    return see_through(space, started, wait=wait)


def see_through(space: Workspace, run: Run, *, wait: bool) -> Run:
    """Leave the run to a driver, unless told to wait or none is online."""
    from ontick_driver.process.foreground import wait_for_runs

    return wait_for_runs(space.ledger, space.clock, [run])[0] if wait or not space.ledger.is_served() else run


def await_cancellation(space: Workspace, current: Run) -> Run:
    from ontick_driver.process.foreground import recover_if_no_driver

    deadline = time.monotonic() + _CANCEL_PATIENCE_SECONDS
    while current.finished_at is None:
        if time.monotonic() > deadline:
            raise OntickError(f"Run {current.id} was asked to stop, but its driver has not answered. Is it stopped?")
        if is_abandoned(space, current):
            recover_if_no_driver(space.ledger.for_identity(current.identity), space.clock)
        time.sleep(0.02)
        current = get_run(space, current.id)
    return current


def report_end(run: Run, *, was_log_shown: bool = False) -> int:
    """Say how it ended, if it has, and give the command's exit code."""
    if run.finished_at is None:
        return 0
    say(f"Run {run.id} {run.status.words}" + (f": {run.reason}" if run.reason else "."))
    if run.status.is_failure and not was_log_shown:
        say(f"See its output with: ontick runs logs {run.id}{shared_flag(run.identity)}")
    return 0 if run.status is Status.SUCCEEDED else 1
