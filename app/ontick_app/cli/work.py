"""`ontick work`."""

from typing import Annotated

from cyclopts import Parameter

from ontick_app.cli.api_flags import ApiFlags
from ontick_app.cli.options import Capability, Shared, capabilities_in
from ontick_driver.process import serving
from ontick_driver.usecases.workspace import identity_for
from ontick_registry.home import Home

Hidden = Parameter(show=False)


def work(
    *,
    shared: Shared = None,
    capability: Capability = None,
    api: ApiFlags | None = None,
    home: Annotated[str | None, Hidden] = None,
    until_stdin_closes: Annotated[bool, Hidden] = False,
) -> None:
    """Run a driver. SIGTERM or Ctrl-C lets running runs finish; a second one cancels them."""
    capabilities = capabilities_in(capability)
    place = Home.from_environment(home)
    identity = identity_for(shared)
    beside = None
    if api and (listening := api.listening(place, identity)):
        from ontick_app.api.listener import Listener

        beside = Listener(listening)
    serving.work(place, identity, capabilities=capabilities, until_stdin_closes=until_stdin_closes, beside=beside)
