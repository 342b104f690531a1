"""`ontick trust ...`."""

from typing import Annotated

from cyclopts import App, Parameter

from ontick_app.cli.options import Json, Shared, workspace
from ontick_app.cli.output import say, show_json, show_listing
from ontick_app.phrases import relative
from ontick_driver.usecases.inbox import trust
from ontick_registry.gitref import short

app = App(name="trust", help="List and revoke approved commits.")


@app.command(name="list", alias="ls")
def list_all(*, shared: Shared = None, json: Json = False) -> None:
    """List the approved commits, and the schedules pinned to them."""
    space = workspace(shared)
    approvals = trust.list_trust(space)
    now = space.clock()

    def row_of(it: trust.ApprovalView) -> tuple[object, ...]:
        access = it.access if isinstance(it.access, str) else "limited"
        return short(it.sha), it.repository, it.subfolder, access, relative(it.approved_at, now), ", ".join(it.used_by)

    show_listing(
        approvals,
        ("COMMIT", "REPOSITORY", "FOLDER", "ACCESS", "APPROVED", "USED BY"),
        row_of,
        empty="No commit has been approved.",
        json=json,
    )


@app.command
def revoke(
    what: Annotated[str, Parameter(help="A commit's id or its start, or a git ref for all of its commits.")],
    /,
    *,
    sha: Annotated[str | None, Parameter(help="Only this commit of the git ref.", metavar="SHA")] = None,
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Take an approval back. Schedules pinned to it stop until it is approved again; a running run goes on."""
    revoked = trust.revoke(workspace(shared), what, sha=sha)
    if json:
        show_json(revoked)
    for approval in revoked:
        stopped = f" This stops {', '.join(approval.used_by)}." if approval.used_by else ""
        say(f"Revoked {short(approval.sha)} of {approval.repository}.{stopped}")
