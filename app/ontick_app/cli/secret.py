"""`ontick secret ...`."""

from getpass import getpass
from typing import Annotated

from cyclopts import App, Parameter

from ontick_app.cli.options import Json, Shared, workspace
from ontick_app.cli.output import say, show_json, show_listing
from ontick_app.cli.prompts import at_terminal, read_input
from ontick_app.cli.usage import UsageError
from ontick_app.phrases import relative
from ontick_driver.secrets.store import typed_value
from ontick_driver.usecases import secrets
from ontick_registry import values

app = App(name="secret", help="Keep secrets for runs.")

Name = Annotated[str, Parameter(help="The variable under which a run sees it, like API_TOKEN.")]


@app.command(name="set")
def set_one(
    name: Annotated[Name, Parameter(allow_leading_hyphen=True)],
    /,
    *stray: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Store a secret, read from a prompt or from stdin."""
    if stray or "=" in name:  # Caught here so that the parser does not echo it.
        raise UsageError("A value is never an argument, which others could see. Type it at the prompt, or pipe it in.")
    name = values.secret_name(name)
    try:
        typed = getpass(f"Value of {name}: ").encode() if at_terminal() else read_input("-", 4 * values.MAX_TEXT_BYTES)
    except EOFError:
        typed = b""
    secrets.set_secret(workspace(shared), name, typed_value(typed))
    if json:
        show_json({"name": name})
    say(f"Stored {name}. A schedule gets it with --secrets {name}.")


@app.command(name="list", alias="ls")
def list_all(*, shared: Shared = None, json: Json = False) -> None:
    """List the secrets' names."""
    space = workspace(shared)
    found, now = secrets.list_secrets(space), space.clock()
    show_listing(
        found,
        ("NAME", "KEPT IN", "SET", "GRANTED TO"),
        lambda it: (it.name, it.kept_in, it.set_at and relative(it.set_at, now), ", ".join(it.used_by)),
        empty="No secrets.",
        json=json,
    )


@app.command
def rm(name: Name, /, *, shared: Shared = None, json: Json = False) -> None:
    """Delete a secret."""
    secrets.remove_secret(workspace(shared), name)
    if json:
        show_json({"name": name, "removed": True})
    say(f"Removed {name}.")
