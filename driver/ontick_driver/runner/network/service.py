"""Serving the sockets of one step. All of it runs on the filter's thread."""

import asyncio
import selectors
import socket
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from functools import partial

from ontick_driver.runner.network.budget import ConnectionBudget
from ontick_driver.runner.network.streams import Stream

Handler = Callable[[Stream, asyncio.Event], Awaitable[None]]  # Takes a client, and the event that its step has ended.
PacketHandler = Callable[[bytes], bytes | None]  # Returns the answer to send, if any.

_SECONDS_TO_DELIVER = 2
_SECONDS_AFTER_A_FAILED_ACCEPT = 0.1
_LONGEST_PACKET = 1500
_PACKETS_AT_ONCE = 500


class Service:
    """It owns the sockets that it is given."""

    def __init__(
        self,
        listeners: dict[socket.socket, Handler],
        packet_sockets: dict[socket.socket, PacketHandler],
        budget: ConnectionBudget,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._budget = budget
        self._packet_sockets = packet_sockets
        self._listeners = listeners
        self._step_ended = asyncio.Event()
        self._has_client = {listener: asyncio.Event() for listener in listeners}
        self._tasks: set[asyncio.Task[None]] = set()
        for each in (*listeners, *packet_sockets):
            each.setblocking(False)
        for listener in listeners:
            self._start(self._accept(listener))
        for packet_socket in packet_sockets:
            self._loop.add_reader(packet_socket, self._read_packets, packet_socket)

    async def close(self, *, deliver: bool) -> None:
        """With `deliver`, what the step sent just before it ended gets a moment to reach its host."""
        self._step_ended.set()
        for event in self._has_client.values():
            event.set()
        deadline = self._loop.time() + _SECONDS_TO_DELIVER
        while deliver and self._tasks and self._loop.time() < deadline:
            await asyncio.wait(self._tasks, timeout=deadline - self._loop.time())
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
        for packet_socket in self._packet_sockets:
            self._read_packets(packet_socket)
        for each in (*self._listeners, *self._packet_sockets):
            if each.fileno() >= 0:  # Both the step and the filter may close it.
                self._loop.remove_reader(each)
                each.close()

    def _start(self, job: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = self._loop.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _accept(self, listener: socket.socket) -> None:
        has_client = self._has_client[listener]
        while True:
            if not self._step_ended.is_set():
                has_client.clear()
                self._loop.add_reader(listener, has_client.set)
                await has_client.wait()
                self._loop.remove_reader(listener)
            if self._step_ended.is_set() and not _is_readable(listener):
                return
            await self._budget.take()
            try:
                client, _ = listener.accept()
            except OSError as error:
                self._budget.give_back()
                if not isinstance(error, BlockingIOError):
                    await asyncio.sleep(_SECONDS_AFTER_A_FAILED_ACCEPT)
            else:
                serving = self._start(self._serve(client, self._listeners[listener]))
                serving.add_done_callback(partial(self._end_connection, client))

    async def _serve(self, client: socket.socket, handler: Handler) -> None:
        with suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with closing(await Stream.open(sock=client)) as stream:
                await handler(stream, self._step_ended)

    def _end_connection(self, client: socket.socket, _: object) -> None:
        """A callback, since a task that is cancelled before it starts runs no `finally`."""
        client.close()
        self._budget.give_back()

    def _read_packets(self, packet_socket: socket.socket) -> None:
        with suppress(OSError):
            for _ in range(_PACKETS_AT_ONCE):
                packet, sender = packet_socket.recvfrom(_LONGEST_PACKET)
                if answer := self._packet_sockets[packet_socket](packet):
                    packet_socket.sendto(answer, sender)


def _is_readable(listener: socket.socket) -> bool:
    if sys.platform == "win32":
        raise OSError("Windows has no sandbox to serve")
    with selectors.PollSelector() as selector:  # Unlike epoll, it needs no descriptor.
        selector.register(listener, selectors.EVENT_READ)
        return bool(selector.select(0))
