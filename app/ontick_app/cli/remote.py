"""Asking for consent when a command is given a git ref."""

import sys
from contextlib import redirect_stdout

from ontick_app.cli.output import say, show, show_diff, show_fields, show_notes, warn
from ontick_app.cli.pick_workflow import pick_workflow
from ontick_app.cli.prompts import at_terminal, confirm
from ontick_app.cli.secret import ask_for_unset
from ontick_app.cli.usage import UsageError
from ontick_app.phrases import capability_rows, commit_line
from ontick_driver.remote.workflows_in import SeveralWorkflows
from ontick_driver.usecases.inbox import trust as trusting
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.workflows.model import Header


def pin_source(
    space: Workspace, fields: dict[str, object], trust: str | None, *, required: bool = False
) -> Header | None:
    """Resolve a git ref among the fields and, if its commit is or becomes trusted, pin it there."""
    offer = _offer_for_one_workflow(space, fields, trust)
    if offer is None:
        if trust:
            raise UsageError("--trust goes with a SOURCE that is a git ref.")
        return None
    warn(offer.warning)
    ask = _ask if at_terminal() else None
    if commit := trusting.commit_to_pin(space, offer, approved=trust, required=required, show=_describe, ask=ask):
        fields["resolved_sha"] = commit
        ask_for_unset(space, offer.contents.capabilities["secrets"], asking=at_terminal())
    return offer.contents.header


def _offer_for_one_workflow(space: Workspace, fields: dict[str, object], trust: str | None) -> trusting.Offer | None:
    try:
        return trusting.offer_for_fields(space, fields, approved=trust)
    except SeveralWorkflows as several:
        if not at_terminal():
            raise
        fields["source"] = pick_workflow(several)
    return trusting.offer_for_fields(space, fields, approved=trust)


def _ask() -> bool:
    say(trusting.FULL_RIGHTS)
    return confirm("Trust this commit?")


def _describe(offer: trusting.Offer) -> None:
    with redirect_stdout(sys.stderr):
        show_fields(
            [
                ("source", offer.source),
                ("commit", offer.commit.sha),
                ("", commit_line(offer.commit)),
                *capability_rows(offer.contents.capabilities),
            ]
        )
        show("files\n" + "\n".join(f"  {name}" for name in offer.contents.files) + "\n")
        show_diff(offer.diff)
        show_notes(offer.notes)
