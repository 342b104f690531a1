"""`ontick service ...`."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from ontick_app.cli.options import Capability, Json, Shared, workspace
from ontick_app.cli.output import say, show_fields, show_json
from ontick_driver.usecases import service
from ontick_registry.values import plain_names

app = App(name="service", help="Keep a driver running, with systemd, launchd or Task Scheduler.")

System = Annotated[bool, Parameter(help="A system service that runs as you, not one of your login session.")]


@app.command
def install(
    *, system: System = False, capability: Capability = None, shared: Shared = None, json: Json = False
) -> None:
    """Install the service and start it."""
    space = workspace(shared)
    _report(
        service.install(space, service.definition(space, system=system, capabilities=plain_names(capability or []))),
        json=json,
    )


@app.command
def uninstall(*, system: System = False, shared: Shared = None, json: Json = False) -> None:
    """Stop the service, letting its runs finish, and remove it."""
    space = workspace(shared)
    _report(service.uninstall(space, service.definition(space, system=system)), json=json)


@app.command
def status(*, system: System = False, shared: Shared = None, json: Json = False) -> int:
    """Say whether it is installed and running. Exits with 1 if not."""
    space = workspace(shared)
    view = service.status(space, service.definition(space, system=system))
    _report(view, json=json)
    return 0 if view.active else 1


@app.command(name="print")
def print_it(
    *,
    manager: Annotated[
        Literal["systemd", "launchd", "windows"] | None, Parameter(name="--for", help="Another system's.")
    ] = None,
    system: System = False,
    capability: Capability = None,
    shared: Shared = None,
) -> None:
    """Print the definition, and change nothing."""
    defined = service.definition(
        workspace(shared), system=system, capabilities=plain_names(capability or []), manager=manager
    )
    print(defined.text, end="")
    say("\n".join(filter(None, (f"It belongs in {defined.file}.", defined.advice))))


def _report(view: service.ServiceView, *, json: bool) -> None:
    state = "running" if view.active else "installed, but not running" if view.installed else "not installed"
    fields = [
        ("service", view.name),
        ("state", state),
        ("file", view.file),
        ("driver", "online" if view.driver_online else "none"),
    ]
    show_json(view) if json else show_fields(fields)
    if view.advice:
        say(view.advice)
