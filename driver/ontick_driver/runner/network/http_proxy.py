"""The HTTP proxy. A connection carries one tunnel or one request, so nothing on it reaches a second host."""

import asyncio
from collections.abc import Iterable
from contextlib import closing, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from ontick_driver.runner.network.dialing import Dialer
from ontick_driver.runner.network.refusals import Refused
from ontick_driver.runner.network.streams import Stream, relay, running
from ontick_registry.workflows.hosts import HostGrant, canonical_host

_LONGEST_HEAD = 64 * 1024
_SECONDS_TO_TAKE_AN_ERROR = 2
_FOR_ONE_HOP = (b"connection", b"proxy-connection", b"keep-alive", b"proxy-authorization", b"upgrade", b"host")


class _Peer:
    """A stream that speaks HTTP."""

    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.http = h11.Connection(role, max_incomplete_event_size=_LONGEST_HEAD)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.stream.receive())
        return event

    async def send(self, event: h11.Event) -> None:
        await self.stream.send(self.http.send(event) or b"")

    async def pass_body_to(self, other: "_Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())


async def serve_proxy(
    stream: Stream, dialer: Dialer, step_ended: asyncio.Event, dialled: tuple[str, int] | None = None
) -> None:
    """`dialled` is the host and port of a client that believes that it talks to the server itself."""
    client = _Peer(stream, h11.SERVER)
    try:
        request = await client.receive()
        if not isinstance(request, h11.Request):
            return
        if request.method == b"CONNECT" and not dialled:
            await _tunnel(client, request, dialer, step_ended)
        else:
            await _forward(client, request, dialer, dialled)
    except Refused as refusal:
        await _fail(client, HTTPStatus.FORBIDDEN, str(refusal))
    except (h11.ProtocolError, ValueError):
        status = HTTPStatus.BAD_GATEWAY if client.http.their_state is h11.DONE else HTTPStatus.BAD_REQUEST
        await _fail(client, status, "the request or its answer is not valid HTTP, or its head is too long")
    except OSError as error:
        await _fail(client, HTTPStatus.BAD_GATEWAY, f"the host could not be reached: {str(error) or 'it timed out'}")


async def _tunnel(client: _Peer, request: h11.Request, dialer: Dialer, step_ended: asyncio.Event) -> None:
    host, port = _host_and_port(f"//{request.target.decode()}", 443)
    with closing(await dialer.connect("https", host, port)) as server:
        await client.receive()
        await client.send(h11.Response(status_code=200, reason=b"Connected", headers=[]))
        await server.send(client.http.trailing_data[0])
        await relay(client.stream, server, step_ended)


async def _forward(client: _Peer, request: h11.Request, dialer: Dialer, dialled: tuple[str, int] | None) -> None:
    path = request.target.decode()
    if dialled:
        host, port = dialled
    else:
        host, port = _host_and_port(path, 80)
        scheme_and_host = f"http://{urlsplit(path).netloc}"
        if not path.lower().startswith(scheme_and_host.lower()):
            raise ValueError("Only http:// is forwarded")
        path = path[len(scheme_and_host) :]
    if not path.startswith("/"):
        path = f"/{path}"
    authority = str(HostGrant(host, None if port == 80 else port))
    headers = [(b"Host", authority.encode()), *_passed_on(request.headers.raw_items())]
    if {b"content-length", b"transfer-encoding"} <= {name for name, _ in request.headers}:
        raise ValueError("The next hop might see another end of the body, and a second request after it")
    proxy = dialer.route("http", host, port)
    is_for_a_proxy = proxy is not None and proxy.speaks_http
    if proxy and is_for_a_proxy:
        path = f"http://{authority}{path}"
        headers += proxy.headers
    with closing(await dialer.connect("http", host, port, tunnel=not is_for_a_proxy)) as stream:
        server = _Peer(stream, h11.CLIENT)
        await server.send(h11.Request(method=request.method, target=path, headers=headers))
        async with running(_pass_request_body(client, server), _pass_response(server, client)) as tasks:
            finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in finished:
                task.result()


async def _pass_request_body(client: _Peer, server: _Peer) -> None:
    """Returns once the client has gone."""
    with suppress(OSError):  # A server that stops reading may still have an answer on its way.
        await client.pass_body_to(server)
    while await client.stream.receive():
        pass


async def _pass_response(server: _Peer, client: _Peer) -> None:
    while isinstance(head := await server.receive(), h11.InformationalResponse):
        await client.send(h11.InformationalResponse(status_code=head.status_code, headers=head.headers))
    if not isinstance(head, h11.Response):
        raise OSError("it closed the connection")
    headers = _passed_on(head.headers.raw_items())
    await client.send(h11.Response(status_code=head.status_code, reason=head.reason, headers=headers))
    await server.pass_body_to(client)


def _host_and_port(url: str, usual_port: int) -> tuple[str, int]:
    parts = urlsplit(url)
    return canonical_host(parts.hostname or ""), parts.port or usual_port


def _passed_on(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [*(header for header in headers if header[0].lower() not in _FOR_ONE_HOP), (b"Connection", b"close")]


async def _fail(client: _Peer, status: HTTPStatus, message: str) -> None:
    if client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        client.stream.reset()
        return
    body = f"Ontick: {message}.\n".encode()
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), ("Connection", "close")]
    await client.send(h11.Response(status_code=status, reason=status.phrase, headers=headers))
    await client.stream.send(body)
    client.stream.writer.write_eof()
    async with asyncio.timeout(_SECONDS_TO_TAKE_AN_ERROR):  # Closing with input unread would discard the answer.
        while await client.stream.receive():
            pass
