"""The catalog that goes with a ledger. A pool's is imported only when there is one."""

from typing import TYPE_CHECKING, cast

from ontick_driver.ledger.ledger import Ledger
from ontick_registry.schedules.catalog import Catalog

if TYPE_CHECKING:
    from ontick_driver.ledger.postgres.ledger import PoolLedger


def catalog_of(ledger: Ledger) -> Catalog:
    if not ledger.is_pooled:
        return Catalog(ledger.home, ledger.identity)
    from ontick_driver.pool.catalog import PoolCatalog

    return PoolCatalog(cast("PoolLedger", ledger))
