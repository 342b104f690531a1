"""Asking for consent when a command is given a git ref."""

import sys
from contextlib import redirect_stdout

from ontick_app.cli.output import say, show, show_diff, show_fields, show_notes, warn
from ontick_app.cli.prompts import at_terminal, confirm
from ontick_app.cli.secret import ask_for_unset
from ontick_app.cli.usage import UsageError
from ontick_app.phrases import capability_rows, commit_line
from ontick_driver.usecases.inbox import trust as trusting
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.errors import OntickError
from ontick_registry.gitref import is_remote, parse_commit
from ontick_registry.workflows.model import Header


def pin_source(
    space: Workspace, fields: dict[str, object], trust: str | None, *, required: bool = False
) -> Header | None:
    """Resolve a git ref among the fields and, if its commit is or becomes trusted, pin it there."""
    source = str(fields.get("source") or "").strip()
    if not is_remote(source):
        if trust:
            raise UsageError("--trust goes with a SOURCE that is a git ref.")
        return None
    if trust:
        trusting.require_a_person()
    pin = fields.get("resolved_sha")
    offer = trusting.offer_for(space, source, commit=parse_commit(pin) if pin else None)
    warn(offer.warning)
    if not trust and not offer.trusted:
        _describe(offer)
        if not at_terminal():
            if required:
                raise OntickError(f"This commit has not been approved. To approve it, add --trust {offer.commit.sha}")
            return offer.contents.header
        trusting.require_a_person()
        say(trusting.FULL_RIGHTS)
        if not confirm("Trust this commit?"):
            raise OntickError("It was not trusted, so nothing was done.")
    if trust or not offer.trusted:
        trusting.accept(space, offer, trust or offer.commit.sha)
    fields["resolved_sha"] = offer.commit.sha
    ask_for_unset(space, offer.contents.capabilities["secrets"], asking=at_terminal())
    return offer.contents.header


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
