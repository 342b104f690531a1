"""Asking which of a repository's workflows is meant."""

import sys
from contextlib import redirect_stdout

from ontick_app.cli.output import say, show_table
from ontick_app.cli.prompts import ask
from ontick_driver.remote.workflows_in import SeveralWorkflows
from ontick_registry.errors import OntickError


def pick_workflow(several: SeveralWorkflows) -> str:
    """The source of the one that the person at the terminal picks."""
    by_number = {str(number): found for number, found in enumerate(several.found, 1)}
    say(several.heading)
    with redirect_stdout(sys.stderr):
        show_table(None, [(number, found.source, found.about) for number, found in by_number.items()], indent="  ")
    if several.note:
        say(several.note)
    while True:
        answer = ask("Which one? Type its number, or nothing to stop:")
        if not answer:
            raise OntickError("No workflow was picked, so nothing was done.")
        if answer in by_number:
            return by_number[answer].source
