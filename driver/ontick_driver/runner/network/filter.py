"""The filter of one attempt: the only way from its sandboxes to the network.

A sandbox has a loopback interface and nothing else. The driver holds sockets that listen there: an HTTP proxy, a name
server, and each granted port. The name server gives every granted name a loopback address of its own, so the address
that a client dials tells which host it means. One thread serves them all, and makes the real connections.
"""

import asyncio
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ontick_driver.runner.network.budget import ConnectionBudget
from ontick_driver.runner.network.dialing import Dialer, Resolver, system_resolver
from ontick_driver.runner.network.direct import DirectClients
from ontick_driver.runner.network.http_proxy import serve_proxy
from ontick_driver.runner.network.layout import FILTER_ADDRESS, Layout, proxy_variables
from ontick_driver.runner.network.refusals import Refusal, Refusals
from ontick_driver.runner.network.service import Handler, PacketHandler, Service
from ontick_driver.runner.network.streams import Stream
from ontick_registry.workflows.hosts import HostGrant


@dataclass(frozen=True)
class Attachment:
    """One step's use of the filter. Call `close` once the step has ended, and before reading the refusals."""

    port: int  # The proxy's.
    variables: dict[str, str]
    close: Callable[[], None]


class NetworkFilter:
    """Any thread may use it."""

    def __init__(
        self, hosts: Sequence[HostGrant], environ: Mapping[str, str], resolver: Resolver = system_resolver
    ) -> None:
        """`environ` is the driver's, and may name a proxy of its own."""
        grants = tuple(hosts)
        self._refusals = Refusals()
        self._layout = Layout(grants, socket.gethostname())
        self._dialer = Dialer(grants, dict(environ), resolver, self._refusals)
        self._direct = DirectClients(grants, self._layout, self._dialer, self._refusals)
        self._budget = ConnectionBudget()
        self._lock = threading.Lock()
        self._is_closed = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._services: set[Service] = set()  # Only the filter's thread touches it.
        self.variables = proxy_variables(FILTER_ADDRESS, self._layout.proxy_port, not_proxied=self._layout.not_proxied)
        self.files = self._layout.files  # Their text, by path in the sandbox.

    @property
    def refused(self) -> tuple[Refusal, ...]:
        return self._refusals.all()

    def attach(self, pid: int) -> Attachment:
        """Serves the sandbox of that process, which has its own user and network namespaces. Raises OSError."""
        if sys.platform == "linux":
            from ontick_driver.runner.network.listeners import open_in_sandbox

            port = self._layout.proxy_port
            wanted = [(FILTER_ADDRESS, port), *self._layout.direct_listeners]
            try:
                name_server, watcher, proxy, *direct = open_in_sandbox(pid, FILTER_ADDRESS, wanted)
            except OSError as error:
                raise OSError(f"the sandbox cannot be connected to its hosts: {error.strerror or error}") from None
            close = self._serve(
                {proxy: self._serve_proxy, **dict.fromkeys(direct, self._direct.serve)},
                {name_server: self._direct.answer_lookup, watcher: self._direct.note_handshake},
            )
            return Attachment(port, self.variables, close)
        raise OSError("only Linux has network namespaces")

    def listen_on_host(self) -> Attachment:
        """Only the proxy, on a free port of this machine's loopback, for a sandbox that has no network of its own."""
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        close = self._serve({listener: self._serve_proxy}, {})
        return Attachment(port, proxy_variables("127.0.0.1", port, not_proxied=""), close)

    def close(self) -> None:
        """Ends every connection at once. A name that is being looked up keeps its thread until the system answers."""
        with self._lock:
            was_closed = self._is_closed
            self._is_closed = True
            if was_closed or not self._loop or not self._thread:
                return
            asyncio.run_coroutine_threadsafe(self._close_services(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _serve_proxy(self, client: Stream, step_ended: asyncio.Event) -> None:
        await serve_proxy(client, self._dialer, step_ended)

    def _serve(
        self, listeners: dict[socket.socket, Handler], packet_sockets: dict[socket.socket, PacketHandler]
    ) -> Callable[[], None]:
        """Returns the function that stops serving them."""

        async def start() -> Service:
            service = Service(listeners, packet_sockets, self._budget)
            self._services.add(service)
            return service

        with self._lock:
            try:
                loop = self._running_loop()
            except OSError:
                for each in (*listeners, *packet_sockets):
                    each.close()
                raise
            return partial(self._detach, asyncio.run_coroutine_threadsafe(start(), loop).result())

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        if self._is_closed:
            raise OSError("the run's network filter has closed")
        if self._loop is None:
            loop = asyncio.SelectorEventLoop()
            self._thread = threading.Thread(target=loop.run_forever, name="network filter", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:
                loop.close()
                raise OSError("no thread could be started for the network filter. Raise ulimit -u") from None
            self._loop = loop
        return self._loop

    def _detach(self, service: Service) -> None:
        async def close() -> None:
            await service.close(deliver=True)
            self._services.discard(service)

        with self._lock:
            if self._is_closed or not self._loop:
                return
            closed = asyncio.run_coroutine_threadsafe(close(), self._loop)
        closed.result()

    async def _close_services(self) -> None:
        await asyncio.gather(*(service.close(deliver=False) for service in self._services))
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
