"""`ontick mcp`."""

import os

from ontick_app.api.listener import workflows_folder
from ontick_app.cli.options import Shared, Workflows
from ontick_driver.usecases.workspace import identity_for
from ontick_registry.extras import require_extra
from ontick_registry.home import Home


def serve(*, workflows: Workflows = None, shared: Shared = None) -> None:
    """Serve agents over MCP, on stdin and stdout."""
    require_extra("mcp", "mcp")
    from ontick_app.api.backend import Backend
    from ontick_app.api.mcp_server import build_server

    backend = Backend(Home.from_environment(), identity_for(shared), workflows_folder(workflows))
    os.chdir(backend.workflows or ".")  # Where a relative path in a caller's input starts.
    build_server(backend).run("stdio")
