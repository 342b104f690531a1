from typing import Any

from ontick_driver.ledger.location import database_url
from ontick_driver.loop.driver import Driver
from ontick_registry.extras import require_extra
from ontick_registry.home import Home


def open_driver(home: Home, queue: str, **options: Any) -> Driver:
    if database_url(home, queue) is None:
        return Driver(home, queue, **options)
    require_extra("pool", "procrastinate", "psycopg")
    from ontick_driver.loop.pool_driver import PoolDriver

    return PoolDriver(home, queue, **options)
