"""The catalog and the logs that go with a ledger. A pool's are imported only when there is one."""

from typing import TYPE_CHECKING, cast

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.runner.logs import RunLog
from ontick_registry.schedules.catalog import Catalog

if TYPE_CHECKING:
    from ontick_driver.ledger.postgres.ledger import PoolLedger


def catalog_of(ledger: Ledger) -> Catalog:
    if not ledger.is_pooled:
        return Catalog(ledger.home, ledger.queue)
    from ontick_driver.pool.catalog import PoolCatalog

    return PoolCatalog(cast("PoolLedger", ledger))


def run_log(ledger: Ledger, run_id: str, position: int | None = None) -> RunLog:
    if not ledger.is_pooled:
        return RunLog(ledger.home, run_id, position)
    from ontick_driver.pool.logs import PoolLog

    return PoolLog(cast("PoolLedger", ledger), run_id, position)
