"""Showing access in a review, and asking the person to choose it."""

from collections.abc import Sequence

from ontick_app.cli.field_flags import field_value, pairs_of
from ontick_app.cli.output import say, show, show_notes, warn
from ontick_app.cli.prompts import ask
from ontick_driver.usecases.inbox.access_review import AccessReview
from ontick_driver.usecases.inbox.terms import Choices
from ontick_registry.errors import Invalid, OntickError
from ontick_registry.workflows.access import Access, parse_access, require_path_parameters

_OPTIONS = """What may it touch? Type one of:
  none    none of your files, and no network
  {"read": ["~/in"], "write": ["~/out"], "network": ["example.org"]}    only these
  full    anything that you can"""


def choices_in(access: str | None, secret_as: list[str] | None) -> Choices:
    return Choices(_parse(access) if access else None, pairs_of("secret-as", secret_as or []))


def _parse(written: str) -> Access:
    return parse_access(field_value("access", written, editing=False))


def show_access(review: AccessReview) -> None:
    if review.asks_for_more:
        show_notes([review.asks_for_more])
    show(f"\nAccess: {review.summary}")
    for widening in review.widenings:
        show(f"  + wider than now: {widening}")
    for note in review.notes:
        show(f"  {note}")
    show_notes(f"Warning: {warning}" for warning in review.warnings)
    show("")


def say_access(review: AccessReview) -> None:
    """After an approval that showed no review."""
    say(f"Access: {review.summary}")
    for note in review.notes:
        say(f"  {note}")
    for warning in review.warnings:
        warn(warning)


def ask_for_access(path_parameters: Sequence[str]) -> Access:
    """There is no default: an empty answer approves nothing."""
    say(_OPTIONS)
    while answer := ask("Access:"):
        try:
            access = _parse(answer)
            require_path_parameters(access, path_parameters)
        except Invalid as error:
            say(str(error))
        else:
            return access
    raise OntickError("No access was chosen, so nothing was approved.")
