"""Calling use cases from an event loop. A workspace belongs to one thread, and a write may wait for the lock."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ontick_driver.usecases.workspace import Workspace
from ontick_registry.home import Home

Result = TypeVar("Result")


class Backend:
    """Reads have threads of their own, so that they never wait behind a write."""

    def __init__(self, home: Home, identity: str, workflows: str | None) -> None:
        self.home = home
        self.identity = identity
        self.workflows = workflows
        self._per_thread = threading.local()
        self._readers = ThreadPoolExecutor(2)
        self._writer = ThreadPoolExecutor(1)

    async def read(self, task: Callable[[Workspace], Result]) -> Result:
        return await asyncio.wrap_future(self._readers.submit(self._call, task))

    async def write(self, task: Callable[[Workspace], Result]) -> Result:
        return await asyncio.wrap_future(self._writer.submit(self._call, task))

    def _call(self, task: Callable[[Workspace], Result]) -> Result:
        if not hasattr(self._per_thread, "space"):
            self._per_thread.space = Workspace(self.home, self.identity, exact_ids=True)
        self._per_thread.space.catalog.check_folder()
        return task(self._per_thread.space)
