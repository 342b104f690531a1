"""Whose a schedule file is, and whether anyone else could have written it."""

import os

from ontick_registry.errors import Invalid
from ontick_registry.host.accounts import is_sticky, other_writer, user_name
from ontick_registry.identity import parse_identity, user_identity
from ontick_registry.schedules.document import Document, lookup


def identity_of_file(document: Document, status: os.stat_result) -> str:
    identity = lookup(document, "identity")
    try:
        return user_identity(user_name(status.st_uid)) if identity is None else parse_identity(identity)
    except Invalid as error:
        raise error.at(field="identity") from None


def unsafe_permissions(folder: str | None, status: os.stat_result) -> Invalid | None:
    """The refusal, if another user could change the file or, where one is named, its folder."""
    writer = other_writer(status)
    if writer is None:
        return None
    what = f"its folder {folder}" if folder else "the file"
    return Invalid(f"{what} can be changed by {writer}", "Make it yours (chown) and yours alone to write (chmod go-w)")


def unsafe_link_target(link: str) -> Invalid | None:
    """Whoever can write to the target's folder can replace the target, unless the folder is sticky."""
    folder = os.path.dirname(os.path.realpath(link))
    status = os.stat(folder)
    return None if is_sticky(status) else unsafe_permissions(folder, status)
