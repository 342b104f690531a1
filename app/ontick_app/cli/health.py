"""`ontick doctor` and `ontick notify ...`."""

from typing import Annotated

from cyclopts import App, Parameter

from ontick_app.cli.options import Json, Shared, workspace
from ontick_app.cli.output import say, show_json, show_table
from ontick_driver.usecases.admin.doctor import diagnose
from ontick_driver.usecases.admin.notifying import send_test
from ontick_registry.text import counted

notify = App(name="notify", help="Try the targets that alerts go to.")


def doctor(*, shared: Shared = None, json: Json = False) -> int:
    """Say what would stop the next run. Exits with 1 if anything would."""
    found, notes = diagnose(workspace(shared))
    if json:
        show_json(found)
    else:
        show_table(None, [(it.check, it.schedule_id, it.problem) for it in found])
    for note in notes:
        say(note)
    say(f"Found {counted(len(found), 'problem')}." if found else "Nothing stands in the way of the next run.")
    return 1 if found else 0


@notify.command
def test(
    target: Annotated[
        str | None, Parameter(help="A schedule, or an address. The default is the targets in config.toml.")
    ] = None,
    /,
    *,
    shared: Shared = None,
    json: Json = False,
) -> int:
    """Send a test message to each target."""
    deliveries = send_test(workspace(shared), target)
    if json:
        show_json(deliveries)
    else:
        show_table(None, [(it.target, "failed" if it.error else "ok", it.error) for it in deliveries])
    return 1 if any(it.error for it in deliveries) else 0
