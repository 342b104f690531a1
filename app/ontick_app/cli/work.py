from typing import Annotated

from cyclopts import Parameter

from ontick_app.cli.options import Capability, Shared
from ontick_driver.loop import work as loop
from ontick_driver.usecases.workspace import queue_for
from ontick_registry.home import Home
from ontick_registry.values import plain_names

Hidden = Parameter(show=False)


def work(
    *,
    shared: Shared = None,
    capability: Capability = None,
    home: Annotated[str | None, Hidden] = None,
    until_stdin_closes: Annotated[bool, Hidden] = False,
) -> None:
    """Run a driver. SIGTERM or Ctrl-C lets running runs finish; a second one cancels them."""
    capabilities = plain_names(",".join(capability or ()))
    loop.work(
        Home.from_environment(home), queue_for(shared), capabilities=capabilities, until_stdin_closes=until_stdin_closes
    )
