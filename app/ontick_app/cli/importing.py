"""`ontick import ...` and `ontick apply`."""

import os
from typing import Annotated

from cyclopts import App, Parameter

from ontick_app.cli.options import Json, Shared, workspace
from ontick_app.cli.output import say, show_json, show_table, warn
from ontick_app.cli.prompts import at_terminal, confirm, read_input
from ontick_driver.usecases import importing
from ontick_driver.usecases.importing import Action, Change
from ontick_driver.usecases.status import unserved_warning
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.text import MAX_FILE_BYTES, counted, one_line

app = App(name="import", help="Bring schedules over from cron or Cori.")

Yes = Annotated[bool, Parameter(alias="-y", help="Act without asking.")]
CatchUp = Annotated[bool, Parameter(help="Run daily or slower jobs once after sleep or an outage.")]


@app.command
def crontab(
    file: Annotated[
        str | None, Parameter(help="A crontab, or - for stdin. The default is `crontab -l`.", allow_leading_hyphen=True)
    ] = None,
    /,
    *,
    yes: Yes = False,
    catch_up: CatchUp = False,
    shared: Shared = None,
    json: Json = False,
) -> int:
    """Preview a crontab's jobs as schedules, then create them. The crontab is left alone."""
    space = workspace(shared)
    changes = importing.plan_crontab(space, importing.own_crontab() if file is None else _read_crontab(file))
    code = _import(space, changes, yes=yes, catch_up=catch_up, json=json)
    if any(change.id for change in changes):
        say(importing.STILL_IN_CRON)
    return code


@app.command
def cori(
    folder: Annotated[
        str | None, Parameter(help="Cori's home or its schedules folder. The default is ~/.cori.")
    ] = None,
    /,
    *,
    yes: Yes = False,
    catch_up: CatchUp = False,
    shared: Shared = None,
    json: Json = False,
) -> int:
    """Preview Cori's schedules, then create them. Cori's files are left alone, and it will still fire them."""
    space = workspace(shared)
    return _import(space, importing.plan_cori(space, folder), yes=yes, catch_up=catch_up, json=json)


def apply(
    file: Annotated[str, Parameter(help="The default is ontick.yaml.")] = "ontick.yaml",
    /,
    *,
    prune: Annotated[bool, Parameter(help="Also remove what this file made and no longer declares.")] = False,
    dry_run: Annotated[bool, Parameter(help="Only show the plan.")] = False,
    yes: Yes = False,
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Make the schedules match a project file. On a terminal it asks first."""
    space = workspace(shared)
    project = os.path.join(file, "ontick.yaml") if os.path.isdir(file) else file
    changes = importing.plan_project(space, project, prune=prune)
    _show_plan(changes, json=json)
    writes, must_ask = _count_writes(changes), at_terminal() and not (yes or json)
    if writes and not dry_run and (not must_ask or confirm(f"Make {counted(writes, 'change')}?")):
        importing.carry_out(space, changes)
        say(f"Made {counted(writes, 'change')}.")
        warn(unserved_warning(space))
    else:
        say("Nothing changed.")


def _read_crontab(file: str) -> bytes:
    importing.require_a_users_crontab(file)
    return read_input(file, MAX_FILE_BYTES + 1)


def _show_plan(changes: list[Change], *, json: bool) -> None:
    if json:
        show_json(changes)
    else:
        show_table(
            ("FROM", "ACTION", "ID", "WHEN", "RUNS"),
            [(it.origin, it.action, it.id, it.cadence, it.body) for it in changes],
        )
    for change in changes:
        if change.action is not Action.UNCHANGED:
            verdict = "not carried over: " if change.action is Action.REFUSED else ""
            for note in change.notes:
                say(one_line(f"{change.origin or change.id}: {verdict}{note}"))


def _count_writes(changes: list[Change]) -> int:
    return sum(change.action in (Action.CREATE, Action.UPDATE, Action.REMOVE) for change in changes)


def _import(space: Workspace, changes: list[Change], *, yes: bool, catch_up: bool, json: bool) -> int:
    """Exits with 1 if there were jobs and none could be carried over."""
    _show_plan(changes, json=json)
    may_ask = at_terminal() and not (yes or json)
    writes, slow = _count_writes(changes), sum(change.can_catch_up for change in changes)
    schedules, slow_jobs = counted(writes, "schedule"), counted(slow, "daily or slower job")
    offers_catching_up = slow > 0 and not catch_up
    if writes and (yes or (may_ask and confirm(f"Create {schedules}?"))):
        if offers_catching_up and may_ask:
            catch_up = confirm(f"Have {slow_jobs} run once after sleep or an outage, if missed?")
        importing.carry_out(space, changes, catch_up=catch_up)
        say(f"Created {schedules}.")
        warn(unserved_warning(space))
    else:
        say("Nothing changed." + (f" Add --yes to create {schedules}." if writes and not may_ask else ""))
    if offers_catching_up and not may_ask:
        how = "import with --catch-up, or `schedule edit ID --missed catch-up-once`"
        say(f"{slow_jobs} could catch up after sleep: {how}.")
    some_refused = any(change.action is Action.REFUSED for change in changes)
    return 1 if some_refused and not any(change.id for change in changes) else 0
