from typing import Annotated

from cyclopts import Parameter

from ontick_app.cli.options import Shared
from ontick_driver.loop import work as loop
from ontick_driver.usecases.workspace import queue_for
from ontick_registry.home import Home
from ontick_registry.values import plain_names


def work(
    *,
    shared: Shared = None,
    capability: Annotated[
        list[str] | None, Parameter(help="Advertise this, for `requires`. Repeatable.", json_list=False)
    ] = None,
    until_stdin_closes: Annotated[bool, Parameter(show=False)] = False,
) -> None:
    """Run a driver. SIGTERM or Ctrl-C lets running runs finish; a second one cancels them."""
    loop.work(
        Home.from_environment(),
        queue_for(shared),
        capabilities=plain_names(",".join(capability or ())),
        until_stdin_closes=until_stdin_closes,
    )
