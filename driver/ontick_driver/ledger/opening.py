"""Opening the ledger that keeps an identity: the home's SQLite file, or a pool's PostgreSQL schema."""

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.location import database_url
from ontick_driver.ledger.locks import Liveness
from ontick_driver.ledger.sqlite import SqliteStore
from ontick_registry.extras import require_extra
from ontick_registry.home import Home


def open_ledger(home: Home, identity: str, *, patience: float = 15, goes_first: bool = False) -> Ledger:
    """`goes_first` is for a driver's loop, which gets the claim lock ahead of any commands that are waiting."""
    home.prepare()
    if url := database_url(home, identity):
        require_extra("pool", "procrastinate", "psycopg")
        from ontick_driver.ledger.postgres.ledger import PoolLedger

        return PoolLedger(home, identity, url, open_ledger, patience=patience, goes_first=goes_first)
    store = SqliteStore(home.state, patience=patience, goes_first=goes_first)
    return Ledger(home, store, Liveness(home.drivers), identity, open_ledger)
