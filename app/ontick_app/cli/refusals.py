"""Telling a person what a confined run was refused."""

from ontick_app.cli.output import say
from ontick_driver.model.runs import Run
from ontick_driver.usecases.runs.wider_access import about_refused_hosts
from ontick_driver.usecases.workspace import Workspace


def say_refusals(space: Workspace, run: Run) -> None:
    for line in about_refused_hosts(space, run):
        say(line)
