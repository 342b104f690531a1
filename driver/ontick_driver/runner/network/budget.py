"""How many connections one attempt may have at once. Further ones wait in the kernel's queue, at no cost."""

import asyncio
import sys
from contextlib import suppress

if sys.platform != "win32":
    import resource

    from ontick_driver.system.descriptors import descriptors

_MOST_CONNECTIONS = 128
_DESCRIPTORS_EACH = 2
_SECONDS_BETWEEN_TRIES = 0.1


class ConnectionBudget:
    def __init__(self) -> None:
        self._most = _most_connections()
        self._open = 0
        self._one_ended = asyncio.Event()

    async def take(self) -> None:
        """The first needs no reservation, or steps that hold every descriptor would wait for ever."""
        while self._open and not (self._open < self._most and _reserve()):
            self._one_ended.clear()
            with suppress(TimeoutError):  # Other runs free descriptors too.
                async with asyncio.timeout(_SECONDS_BETWEEN_TRIES):
                    await self._one_ended.wait()
        self._open += 1

    def give_back(self) -> None:
        self._open -= 1
        if self._open and sys.platform != "win32":
            descriptors.release(_DESCRIPTORS_EACH)
        self._one_ended.set()


def _reserve() -> bool:
    return sys.platform == "win32" or descriptors.reserve(_DESCRIPTORS_EACH, 0)


def _most_connections() -> int:
    """An attempt gets at most a quarter of the driver's descriptors."""
    if sys.platform != "win32":
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if limit != resource.RLIM_INFINITY:
            return min(_MOST_CONNECTIONS, limit // 4 // _DESCRIPTORS_EACH)
    return _MOST_CONNECTIONS
