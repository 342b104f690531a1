from typing import Annotated

from cyclopts import Parameter

from ontick_app.cli.options import Shared
from ontick_driver.loop import work as loop
from ontick_driver.usecases.workspace import queue_for
from ontick_registry.home import Home


def work(*, shared: Shared = None, until_stdin_closes: Annotated[bool, Parameter(show=False)] = False) -> None:
    """Run a driver. SIGTERM or Ctrl-C lets running runs finish; a second one cancels them."""
    loop.work(Home.from_environment(), queue_for(shared), until_stdin_closes=until_stdin_closes)
