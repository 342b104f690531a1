"""One process of one step: starting it, copying its output, and ending it if it must."""

import os
import shutil
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ontick_driver.model.runs import Status
from ontick_driver.runner.context import AttemptContext
from ontick_driver.runner.reports import Ending
from ontick_driver.runner.waiting import when_resources_allow
from ontick_driver.system.process_tree import ProcessTree
from ontick_driver.system.spawn import Child
from ontick_registry.durations import SECOND, format_duration
from ontick_registry.errors import Invalid
from ontick_registry.host.shortage import shortage_of
from ontick_registry.workflows.model import Step

KILL_GRACE_SECONDS = 5.0
_GLANCE_SECONDS = 0.1
_SEARCH_PATIENCE_SECONDS = 2


def spawn(
    context: AttemptContext,
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
    *,
    keep: int = 0,
    marker: str | None = None,
) -> Child:
    program = argv[0] if os.sep in argv[0] else shutil.which(argv[0], path=env["PATH"])
    if program is None:
        raise Invalid(f"{argv[0]} is not on the run's PATH", "Install it, or set path in config.toml")
    try:
        return when_resources_allow(
            lambda: Child(
                (program, *argv[1:]), env=env, cwd=cwd, marker=marker or context.marker, keep=keep, stdin=context.stdin
            ),
            context.interruption,
        )
    except OSError as error:
        # The child cannot say which of its preparations failed, so try them here.
        logs = os.path.dirname(context.marker)
        if not os.path.isdir(logs):
            os.makedirs(logs, 0o700, exist_ok=True)
            return spawn(context, argv, env, cwd, keep=keep, marker=marker)
        os.close(os.open(context.marker, os.O_WRONLY | os.O_CREAT, 0o600))
        if not os.path.isdir(cwd) or not os.access(cwd, os.X_OK):
            raise Invalid(f"cannot enter the folder {cwd}", "Create it, or change cwd", field="cwd") from None
        raise Invalid(f"cannot start {program} ({error.strerror})", "Check that it is installed") from None


def wait_for_exit(context: AttemptContext, step: Step, child: Child, write: Callable[[bytes], None]) -> Ending:
    """Whether it returns or raises, the process has ended and been collected."""
    try:
        interruption = _watch(context, step, child, write)
    except BaseException:
        try:
            _end_child(context, child, step.id, time.sleep, gently=True)
        finally:
            child.kill()
            child.collect()
        raise
    code = child.collect()
    exit_code = code if code >= 0 else 128 - code
    if interruption:
        return interruption if interruption.status is Status.SLEEPING else interruption._replace(exit_code=exit_code)
    if code == 0:
        return Ending(Status.SUCCEEDED, None, 0)
    return Ending(
        Status.FAILED,
        f"exit code {code}" if code > 0 else f"ended by signal {-code} ({signal.strsignal(-code)})",
        exit_code,
    )


def _watch(context: AttemptContext, step: Step, child: Child, write: Callable[[bytes], None]) -> Ending | None:
    """Copy its output until it has exited. Returns why it was ended, if it was."""

    def copy_output(seconds: float) -> None:
        write(child.read(seconds))

    deadline = min(context.deadline, time.monotonic() + (step.timeout or float("inf")) / SECOND)
    interruption, of_step = None, None
    next_look = time.monotonic() + _GLANCE_SECONDS
    while not child.exited and not interruption:
        copy_output(max(0.0, min(next_look, deadline) - time.monotonic()))
        if not child.exited and time.monotonic() >= min(next_look, deadline):
            next_look = time.monotonic() + _GLANCE_SECONDS
            interruption = context.interruption() or (of_step := _own_interruption(context, step, deadline))
    if interruption:
        gently = interruption.status is not Status.SLEEPING  # A script's traps are not for a sleep.
        leftovers = _end_child(context, child, step.id if of_step else None, copy_output, gently=gently)
        if gently:
            interruption = interruption._replace(reason=f"{interruption.reason}{leftovers}")
    write(child.read_rest())
    return interruption


def _own_interruption(context: AttemptContext, step: Step, deadline: float) -> Ending | None:
    try:
        if (length := context.journal.sleep_asked_by(step.id)) is not None:
            return Ending(Status.SLEEPING, sleep=length)
    except OSError as error:
        if not shortage_of(error):  # After a shortage, the next glance sees it.
            raise
    if step.timeout and time.monotonic() >= deadline:
        return Ending(Status.TIMED_OUT, f"still running after {format_duration(step.timeout)}")
    return None


def _end_child(
    context: AttemptContext, child: Child, step_id: str | None, pause: Callable[[float], object], *, gently: bool
) -> str:
    """With no descriptor to search with, at least its process group is killed."""
    give_up_at = time.monotonic() + _SEARCH_PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        with suppress(OSError):
            return end_processes(context, child.pid, step_id, pause, gently=gently)
        time.sleep(_GLANCE_SECONDS)
    child.kill()
    return "; processes that had left its group could not be searched for"


def end_processes(
    context: AttemptContext, leader: int | None, step_id: str | None, pause: Callable[[float], object], *, gently: bool
) -> str:
    """Those of one step, or of the whole run. Returns a note if any could not be ended."""
    tree = ProcessTree(context.run.id, marker=context.marker, leader=leader, step_id=step_id)
    left = tree.end(grace=KILL_GRACE_SECONDS if gently else 0, pause=pause)
    return f"; could not end process {', '.join(map(str, left))}" if left else ""
