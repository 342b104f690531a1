"""One end of a connection, and copying between two of them with bounded buffers."""

import asyncio
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

_CHUNK = 128 * 1024


class Stream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        writer.transport.set_write_buffer_limits(0)  # So nothing that `send` took is lost by `close`.

    @classmethod
    async def open(cls, **where: Any) -> "Stream":
        return cls(*await asyncio.open_connection(**where))

    async def receive(self) -> bytes:
        return await self.reader.read(_CHUNK)

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    def close(self) -> None:
        self.writer.transport.abort()

    def reset(self) -> None:
        """Closes with an error, so that the other side does not take what it has for the whole."""
        with suppress(OSError):
            if own := self.writer.get_extra_info("socket"):
                own.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()


@asynccontextmanager
async def running(*jobs: Awaitable[Any]) -> AsyncIterator[Sequence[asyncio.Future[Any]]]:
    """Runs the jobs beside the block, and ends them with it."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def relay(client: Stream, server: Stream, step_ended: asyncio.Event) -> None:
    """Copies both ways until both have ended, or the step has and all that it sent is passed on."""
    async with running(_copy(client, server), _copy(server, client), step_ended.wait()) as (upload, download, ended):
        await asyncio.wait([upload, download], return_when=asyncio.FIRST_COMPLETED)
        if download.done():
            download.result()
            await upload
        elif client.reader.exception():
            server.reset()
        else:
            await asyncio.wait([download, ended], return_when=asyncio.FIRST_COMPLETED)
            if download.done():
                download.result()


async def _copy(source: Stream, target: Stream) -> None:
    while data := await source.receive():
        await target.send(data)
    if target.writer.can_write_eof():
        target.writer.write_eof()
