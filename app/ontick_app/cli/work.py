import os
from typing import Annotated

from cyclopts import Parameter

from ontick_app.cli.options import Capability, Shared, Workflows
from ontick_app.cli.usage import UsageError
from ontick_driver.loop import work as loop
from ontick_driver.usecases.workspace import queue_for
from ontick_registry.extras import require_extra
from ontick_registry.home import Home
from ontick_registry.values import plain_names

Hidden = Parameter(show=False)


def work(
    *,
    shared: Shared = None,
    capability: Capability = None,
    listen: Annotated[str | None, Parameter(help="Serve the REST API here.", metavar="HOST:PORT")] = None,
    workflows: Workflows = None,
    tls_cert: Annotated[str | None, Parameter(help="The API's certificate, in PEM.", metavar="FILE")] = None,
    tls_key: Annotated[str | None, Parameter(help="Its private key.", metavar="FILE")] = None,
    allow_plain_http: Annotated[bool, Parameter(help="Listen beyond loopback without TLS.")] = False,
    home: Annotated[str | None, Hidden] = None,
    until_stdin_closes: Annotated[bool, Hidden] = False,
) -> None:
    """Run a driver. SIGTERM or Ctrl-C lets running runs finish; a second one cancels them."""
    capabilities, place, queue = plain_names(",".join(capability or ())), Home.from_environment(home), queue_for(shared)
    beside = None
    if tls_key and not tls_cert:
        raise UsageError("--tls-key goes with --tls-cert.")
    if listen is not None:
        from ontick_app.api.listener import Listener, Listening, parse_address, workflows_folder

        require_extra("api", "fastapi", "uvicorn")
        host, port = parse_address(listen, may_leave_the_host=bool(tls_cert) or allow_plain_http)
        cert, key = (os.path.abspath(file) if file else None for file in (tls_cert, tls_key))
        beside = Listener(Listening(str(place.root), queue, host, port, workflows_folder(workflows), cert, key))
    elif workflows or tls_cert or allow_plain_http:
        raise UsageError("--workflows and the TLS flags go with --listen.")
    loop.work(place, queue, capabilities=capabilities, until_stdin_closes=until_stdin_closes, beside=beside)
