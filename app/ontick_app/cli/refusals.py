"""Telling a person what a confined run was refused."""

from typing import Annotated

from cyclopts import Parameter

from ontick_app.cli.output import say
from ontick_driver.model.runs import Run
from ontick_driver.usecases.runs.wider_access import about_refused_hosts
from ontick_driver.usecases.workspace import Workspace

Explain = Annotated[bool, Parameter(help="Name the paths and hosts that a confined run was refused, and their grant.")]


def say_refusals(space: Workspace, run: Run, *, explain: bool = False) -> None:
    if explain:
        from ontick_driver.usecases.runs import explaining

        lines = explaining.explain(space, run)
    else:
        lines = about_refused_hosts(space, run)
    for line in lines:
        say(line)
