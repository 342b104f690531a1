"""Serving clients that ignore the proxy: their lookups, their connections, and noting those that were refused."""

import asyncio
from collections.abc import Sequence
from contextlib import closing

from ontick_driver.runner.network import dns
from ontick_driver.runner.network.dialing import Dialer
from ontick_driver.runner.network.handshakes import read_handshake
from ontick_driver.runner.network.http_proxy import serve_proxy
from ontick_driver.runner.network.layout import FILTER_ADDRESS, Layout
from ontick_driver.runner.network.policy import is_granted
from ontick_driver.runner.network.refusals import Refusal, Refusals, Refused, Why
from ontick_driver.runner.network.streams import Stream, relay
from ontick_registry.workflows.hosts import HostGrant, canonical_host, parse_address

_SCHEMES = {80: "http", 443: "https"}


class DirectClients:
    def __init__(self, grants: Sequence[HostGrant], layout: Layout, dialer: Dialer, refusals: Refusals) -> None:
        self._grants = grants
        self._layout = layout
        self._dialer = dialer
        self._refusals = refusals

    def answer_lookup(self, packet: bytes) -> bytes | None:
        question = dns.read_question(packet)
        if question is None:
            return None
        try:
            name = canonical_host(question.name)
        except ValueError:
            return dns.answer(question, dns.Code.NO_SUCH_NAME)
        if parse_address(name):
            return dns.answer(question, dns.Code.NO_SUCH_NAME)
        if name == "localhost" or any(grant.matches(name) for grant in self._grants):
            address = self._layout.address_of(name)
            return dns.answer(question, dns.Code.FOUND if address else dns.Code.FAILED, address)
        if question.asks_for_an_address:
            self._refusals.add(Refusal(name, None, Why.NOT_GRANTED))
        return dns.answer(question, dns.Code.NO_SUCH_NAME)

    async def serve(self, client: Stream, step_ended: asyncio.Event) -> None:
        address, port, *_ = client.writer.get_extra_info("sockname")
        host = self._layout.host_at(address)
        scheme = _SCHEMES.get(port, "all")
        try:
            proxy = self._dialer.route(scheme, host, port)
            if proxy and proxy.speaks_http and scheme == "http":  # Proxies seldom open a tunnel to port 80.
                await serve_proxy(client, self._dialer, step_ended, (host, port))
                return
            with closing(await self._dialer.connect(scheme, host, port)) as server:
                await relay(client, server, step_ended)
        except (Refused, OSError):
            client.reset()

    def note_handshake(self, packet: bytes) -> None:
        handshake = read_handshake(packet)
        host = self._layout.host_at(handshake.address)
        if host == FILTER_ADDRESS or not handshake.port or is_granted(self._grants, host, handshake.port):
            return
        refusal = Refusal(host, handshake.port, Why.NOT_GRANTED)
        if not handshake.was_taken:
            self._refusals.add(refusal)
        elif ("0.0.0.0", handshake.port) not in self._layout.direct_listeners:
            self._refusals.withdraw(refusal)  # The run was waiting for a server of its own to start.
