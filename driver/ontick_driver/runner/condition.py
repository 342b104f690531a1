"""Asking a slot's `when` condition, before its run does anything."""

import os

from ontick_driver.records import Status
from ontick_driver.runner.context import Context
from ontick_driver.runner.environment import run_variables
from ontick_driver.runner.process import see_out, spawn
from ontick_driver.runner.reports import Ending, Start
from ontick_registry.host.processes import shell_command
from ontick_registry.workflows.inputs import input_variables
from ontick_registry.workflows.model import Step

_TIMEOUT = 60_000


def ask_condition(context: Context, start: Start, output: str) -> Ending | None:
    """How the attempt ends, if it is not to go on. No marker is left: a driver that dies here has started nothing."""
    job, run = context.job, context.run
    if not (job.when and run.is_tick and run.attempt == 1):
        return None
    env = {**context.setting.environment, **(job.env or {}), **input_variables(job.input or {})}
    env |= run_variables(run, last_success=start.last_success, output=output)
    step = Step("when", shell_command(job.when, env), timeout=_TIMEOUT)
    child = spawn(context, step.argv, env | {"ONTICK_STEP_ID": step.id}, job.cwd or env["HOME"], marker=os.devnull)
    ending = see_out(context, step, child, lambda _: None)
    return context.interruption() or (None if ending.status is Status.SUCCEEDED else Ending(Status.SKIPPED))
