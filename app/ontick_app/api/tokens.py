"""The bearer tokens, and the check that every request passes first."""

import hmac
import os
import re
import secrets
from pathlib import Path

from starlette.types import ASGIApp, Receive, Scope, Send

from ontick_app.api.problems import problem
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.atomic import write_atomically
from ontick_registry.errors import Invalid
from ontick_registry.text import decode, read_bytes

HOOKS = "/v1/hooks"


def load_tokens(space: Workspace) -> tuple[bytes, bytes]:
    """The full one and the read-only one."""
    with space.ledger.transaction():  # Two first starts must not each make their own.
        return _token_in(space.home.root / "api.token"), _token_in(space.home.root / "api-read.token")


def _token_in(path: Path) -> bytes:
    if not path.exists():
        write_atomically(path, f"{secrets.token_urlsafe(32)}\n".encode())
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise Invalid("others can read or change it", "Run chmod 600 on it, or delete it for a new one", file=str(path))
    token = decode(read_bytes(str(path))).strip()
    if not re.fullmatch(r"[!-~]{16,}", token):
        raise Invalid("a token is one word of 16 or more characters", "Delete it for a new one", file=str(path))
    return token.encode()


def bearer_token(scope: Scope) -> bytes:
    headers: dict[bytes, bytes] = dict(scope["headers"])
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    return given.strip() if scheme.lower() == b"bearer" else b""


class RequireToken:
    def __init__(self, app: ASGIApp, tokens: tuple[bytes, bytes]) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        may_write, may_read = (hmac.compare_digest(bearer_token(scope), token) for token in self._tokens)
        answer = self._app
        if scope["path"] == "/healthz" or scope["path"].startswith(f"{HOOKS}/"):
            pass
        elif not (may_write or may_read):
            detail = "Send the token from api.token in Ontick's home, as Authorization: Bearer TOKEN."
            answer = problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        elif may_read and scope["method"] != "GET":
            answer = problem(403, "read_only", "This token can only read.")
        await answer(scope, receive, send)
