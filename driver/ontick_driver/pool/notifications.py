"""Waking a driver when Procrastinate has a new job, or one to abort."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from procrastinate import PsycopgConnector
from procrastinate.manager import JobManager


def listen(settings: Mapping[str, Any], wake: Callable[[], None]) -> Callable[[], None]:
    """Returns how to stop. A lost notification costs a second, since the driver looks that often anyway."""
    loop = asyncio.SelectorEventLoop()

    async def notified(**_: object) -> None:
        wake()

    async def keep_listening() -> None:
        while True:
            connector = PsycopgConnector(kwargs=dict(settings), min_size=0, max_size=1)
            try:
                with suppress(Exception):  # The driver's loop reports a database in trouble.
                    await connector.open_async()
                    await JobManager(connector).listen_for_jobs(on_notification=notified)
            finally:
                await connector.close_async()
            await asyncio.sleep(1)

    def run() -> None:
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    task = loop.create_task(keep_listening())
    thread = threading.Thread(target=run, name="notifications", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # No thread is to be had, so every job is found by the driver's own looks.
        task.cancel()
        run()
        loop.close()
        return lambda: None

    def stop() -> None:
        loop.call_soon_threadsafe(task.cancel)
        thread.join(2)

    return stop
