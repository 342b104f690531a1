"""Putting a driver together from a ledger, a catalog and, if its identity is a pool on a database, the pool's hooks."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, cast

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.opening import open_ledger
from ontick_driver.ledger.runs import ChosenRuns
from ontick_driver.ledger.store import LedgerDamaged
from ontick_driver.loop.condition_watch import Facts
from ontick_driver.loop.driver import Driver, DriverParts
from ontick_driver.loop.rebuilding import rebuild_if_damaged
from ontick_driver.pool.hooks import PoolHooks
from ontick_driver.rules.plan import Moment
from ontick_registry import zones
from ontick_registry.home import Home
from ontick_registry.host.machine import boot_id
from ontick_registry.instants import Clock, system_clock
from ontick_registry.schedules.catalog import Catalog

if TYPE_CHECKING:
    from ontick_driver.ledger.postgres.ledger import PoolLedger

_PATIENCE_SECONDS = 2


def open_driver(
    home: Home,
    identity: str,
    *,
    only: ChosenRuns | None = None,
    capabilities: Iterable[str] = (),
    clock: Clock | None = None,
    machine_zone: Callable[[], str] = zones.machine_zone,
    boot: str | None = None,
    facts: Facts | None = None,
) -> Driver:
    """With `only`, it claims no slots and starts no other runs."""
    boot = boot or boot_id()
    try:
        ledger = open_ledger(home, identity, patience=_PATIENCE_SECONDS, goes_first=only is None)
    except LedgerDamaged:
        rebuild_if_damaged(home, identity, Moment((clock or system_clock)(), machine_zone(), boot=boot))
        ledger = open_ledger(home, identity, patience=_PATIENCE_SECONDS, goes_first=only is None)
    parts = parts_for(ledger)
    return Driver(
        parts, only=only, capabilities=capabilities, clock=clock, machine_zone=machine_zone, boot=boot, facts=facts
    )


def parts_for(ledger: Ledger) -> DriverParts:
    if not ledger.is_pooled:
        files = Catalog(ledger.home, ledger.identity)
        return DriverParts(ledger, catalog=files, files=files, pool=PoolHooks())
    from ontick_driver.pool.catalog import PoolCatalog
    from ontick_driver.pool.member import PoolMember

    pool_ledger = cast("PoolLedger", ledger)
    catalog = PoolCatalog(pool_ledger)
    return DriverParts(ledger, catalog=catalog, files=catalog.files, pool=PoolMember(pool_ledger, catalog))
