"""`ontick` with no command."""

from typing import Annotated

from cyclopts import Parameter

from ontick_registry.errors import OntickError


def open_app(
    *,
    tray: Annotated[bool, Parameter(help="Start in the tray, without opening the window.")] = False,
    home: Annotated[str | None, Parameter(show=False)] = None,
) -> int:
    """Run workflows on a schedule, with every slot accounted for. With no command, opens the app."""
    from ontick_app.instance import Instance
    from ontick_registry.home import Home
    from ontick_registry.host.machine import has_display

    headless = "To fire schedules without the app, run `ontick work`; `ontick --help` lists the other commands."
    if not has_display():
        raise OntickError(f"There is no display to open the app on. {headless}")
    place = Home.from_environment(home)
    instance = Instance.claim(place, raise_other=not tray)
    if instance is None:
        return 0
    try:
        from ontick_app.gui.application import run
    except ImportError as error:
        raise OntickError(f"The app needs a library that is not installed ({error}). {headless}") from None
    return run(place, instance, in_tray=tray, advice=headless)
