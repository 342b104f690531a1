"""Asking for consent when a command is given a git ref."""

import sys
from contextlib import redirect_stdout

from ontick_app.cli.access import ask_for_access, say_access, show_access
from ontick_app.cli.field_flags import pairs_of
from ontick_app.cli.output import show, show_diff, show_fields, show_notes, warn
from ontick_app.cli.pick_workflow import pick_workflow
from ontick_app.cli.prompts import at_terminal, confirm
from ontick_app.cli.secret import ask_for_unset
from ontick_app.cli.usage import UsageError
from ontick_app.phrases import capability_rows, commit_line
from ontick_driver.remote.workflows_in import SeveralWorkflows
from ontick_driver.usecases.inbox import trust as trusting
from ontick_driver.usecases.inbox.terms import NO_CHOICES, Choices
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.workflows.access import Access
from ontick_registry.workflows.model import Header


def pin_source(
    space: Workspace,
    fields: dict[str, object],
    trust: str | None,
    secret_as: list[str] | None,
    *,
    required: bool = False,
    editing: str | None = None,
) -> Header | None:
    """Resolve a git ref among the fields and, if its commit is or becomes trusted, pin it there.

    With `editing`, the fields are changes to that schedule.
    """
    offer = _offer_for_one_workflow(space, fields, trust, editing)
    if offer is None:
        if trust or secret_as:
            raise UsageError(f"{'--trust' if trust else '--secret-as'} goes with a SOURCE that is a git ref.")
        return None
    warn(offer.warning)
    access = offer.fields["access"] if fields.get("access") else None
    commit = trusting.commit_to_pin(
        space,
        offer,
        approved=trust,
        required=required,
        show=_describe,
        ask=_ask if at_terminal() else None,
        choose=_choose if at_terminal() else None,
        choices=Choices(access, pairs_of("secret-as", secret_as or [])),
    )
    if commit:
        fields["resolved_sha"] = commit
        approved = trusting.with_choices(space, offer, NO_CHOICES)
        if trust and not offer.trusted:
            say_access(approved.access)
        ask_for_unset(space, approved.secrets, asking=at_terminal())
    return offer.contents.header


def _offer_for_one_workflow(
    space: Workspace, fields: dict[str, object], trust: str | None, editing: str | None
) -> trusting.Offer | None:
    try:
        return trusting.offer_for_fields(space, fields, approved=trust, editing=editing)
    except SeveralWorkflows as several:
        if not at_terminal():
            raise
        fields["source"] = pick_workflow(several)
    return trusting.offer_for_fields(space, fields, approved=trust, editing=editing)


def _choose(offer: trusting.Offer) -> Access:
    return ask_for_access(offer.header.path_parameters)


def _ask(offer: trusting.Offer) -> bool:
    with redirect_stdout(sys.stderr):
        show_access(offer.access)  # Again, since the code has scrolled it away.
    return confirm("Trust this commit?")


def _describe(offer: trusting.Offer) -> None:
    with redirect_stdout(sys.stderr):
        show_access(offer.access)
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
