"""What routes take from a request."""

from typing import Annotated

from fastapi import Depends, Header, Request
from starlette.requests import ClientDisconnect

from ontick_app.api.backend import Backend
from ontick_app.api.problems import Problem
from ontick_registry.errors import Invalid
from ontick_registry.schedules.document import Document, parse_document
from ontick_registry.text import MAX_FILE_BYTES

_TOO_LARGE = 413, "too_large", "A body may hold up to 1 MiB."


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_FILE_BYTES:
        raise Problem(*_TOO_LARGE)
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_FILE_BYTES:
                raise Problem(*_TOO_LARGE)
    except ClientDisconnect:
        raise Problem(400, "malformed", "The body stopped short.") from None
    return bytes(content)


async def _body(request: Request) -> Document:
    """Read as a schedule file is, so both take and refuse the same things."""
    content = await read_body(request)
    try:
        return parse_document(content) if content else {}
    except Invalid as error:
        raise Problem(400, "malformed", str(error).replace("the file", "the body")) from None


async def _revision(if_match: Annotated[str | None, Header(description="The ETag, or *.")] = None) -> str | None:
    if if_match is None or if_match == "*":
        return None
    return if_match.replace('"', "").replace(" ", "") or "(empty)"  # An empty one is stale, not absent.


TheBackend = Annotated[Backend, Depends(_backend)]
Body = Annotated[Document, Depends(_body)]
Revision = Annotated[str | None, Depends(_revision)]
Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", min_length=1, max_length=255, description="Sent again, it starts nothing more."),
]
