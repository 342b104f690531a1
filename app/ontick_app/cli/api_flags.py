"""The flags that make a driver serve the REST API. `work` takes them, and `service` passes them on."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ontick_app.cli.options import Workflows
from ontick_app.cli.usage import UsageError
from ontick_registry.extras import require_extra
from ontick_registry.home import Home

if TYPE_CHECKING:  # Only a driver that listens imports it.
    from ontick_app.api.listener import Listening


@Parameter(name="*")
@dataclass
class ApiFlags:
    listen: Annotated[str | None, Parameter(help="Serve the REST API here.", metavar="HOST:PORT")] = None
    workflows: Workflows = None
    tls_cert: Annotated[str | None, Parameter(help="The API's certificate, in PEM.", metavar="FILE")] = None
    tls_key: Annotated[str | None, Parameter(help="Its private key.", metavar="FILE")] = None
    allow_plain_http: Annotated[bool, Parameter(help="Listen beyond loopback without TLS.")] = False

    def listening(self, home: Home, identity: str) -> "Listening | None":
        """The server's settings, checked, or None without --listen."""
        if self.tls_key and not self.tls_cert:
            raise UsageError("--tls-key goes with --tls-cert.")
        if self.listen is None:
            if self.workflows or self.tls_cert or self.allow_plain_http:
                raise UsageError("--workflows and the TLS flags go with --listen.")
            return None
        from ontick_app.api.listener import Listening, parse_address, workflows_folder

        require_extra("api", "fastapi", "uvicorn")
        host, port = parse_address(self.listen, may_leave_the_host=bool(self.tls_cert) or self.allow_plain_http)
        cert, key = (os.path.abspath(file) if file else None for file in (self.tls_cert, self.tls_key))
        return Listening(
            home=str(home.root),
            identity=identity,
            host=host,
            port=port,
            workflows=workflows_folder(self.workflows),
            tls_cert=cert,
            tls_key=key,
        )

    def as_arguments(self, home: Home, identity: str) -> list[str]:
        """The same flags, checked, for a command that starts later in another folder."""
        listening = self.listening(home, identity)
        if listening is None:
            return []
        values = {
            "--listen": self.listen,
            "--workflows": listening.workflows,
            "--tls-cert": listening.tls_cert,
            "--tls-key": listening.tls_key,
        }
        arguments = [word for flag, value in values.items() if value for word in (flag, value)]
        return [*arguments, "--allow-plain-http"] if self.allow_plain_http else arguments
