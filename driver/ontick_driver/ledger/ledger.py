"""One queue's view of the ledger."""

from collections.abc import Iterable

from ontick_driver.ledger.consent import Sightings, Trust, Upstreams
from ontick_driver.ledger.cursors import Cursors
from ontick_driver.ledger.definitions import Graphs, Handlers
from ontick_driver.ledger.history import History
from ontick_driver.ledger.inbox import Inbox
from ontick_driver.ledger.location import database_url
from ontick_driver.ledger.locks import Liveness
from ontick_driver.ledger.marks import Marks
from ontick_driver.ledger.outbox import Outbox
from ontick_driver.ledger.pruning import Pruning
from ontick_driver.ledger.receipts import Receipts
from ontick_driver.ledger.runs import Runs, Steps
from ontick_driver.ledger.secret_names import SecretNames
from ontick_driver.ledger.sqlite import SqliteStore
from ontick_driver.ledger.store import Store
from ontick_driver.ledger.workers import Workers
from ontick_driver.model.records import Role
from ontick_registry.extras import require_extra
from ontick_registry.home import Home
from ontick_registry.instants import Clock, system_clock
from ontick_registry.workflows.job import Job


class Ledger:
    is_pooled = False

    def __init__(self, home: Home, store: Store, liveness: Liveness, queue: str) -> None:
        self.home, self.store, self.liveness, self.queue = home, store, liveness, queue
        self.clock: Clock = system_clock
        self._others: dict[str, Ledger] = {}
        self.transaction = store.transaction
        self.cursors = Cursors(store, queue)
        self.history = History(store, queue)
        self.runs = Runs(store, queue)
        self.steps = Steps(store, queue)
        self.workers = Workers(store, queue)
        self.inbox = Inbox(store, queue)
        self.trust = Trust(store, queue)
        self.upstreams = Upstreams(store, queue)
        self.sightings = Sightings(store, queue)
        self.secret_names = SecretNames(store, queue)
        self.graphs = Graphs(store, queue)
        self.handlers = Handlers(store, queue)
        self.outbox = Outbox(store, queue)
        self.receipts = Receipts(store, queue)
        self.marks = Marks(store, queue)
        self.pruning = Pruning(store, queue)

    def for_queue(self, queue: str) -> "Ledger":
        if queue != self.queue and queue not in self._others:
            is_elsewhere = self.is_pooled or database_url(self.home, queue)
            self._others[queue] = (
                open_ledger(self.home, queue) if is_elsewhere else Ledger(self.home, self.store, self.liveness, queue)
            )
        return self._others.get(queue, self)

    def close(self) -> None:
        for other in self._others.values():
            other.close()
        self.store.close()

    def wants_of_a_worker(self, job: Job) -> str:
        """What a worker of a pool must be or have to run it, in words that follow "a worker that"."""
        return ""

    def lacks_here(self, job: Job) -> str | None:
        """What a worker must be or have, if this one is not it. Only in a pool can there be another."""
        return None

    def is_served(self, requires: Iterable[str] = ()) -> bool:
        """Whether a driver is up that will claim this queue's slots and start its runs."""
        return any(
            worker.role is Role.ONLINE and worker.can_serve(requires) and self.liveness.is_alive(worker.id)
            for worker in self.workers.of_queue()
        )

    def wake_drivers(self) -> None:
        for worker in self.workers.of_queue():
            self.liveness.wake(worker.id)


def open_ledger(home: Home, queue: str, *, patience: float = 15, goes_first: bool = False) -> Ledger:
    """`goes_first` is for a driver's loop, which gets the claim lock ahead of any commands that are waiting."""
    home.prepare()
    if url := database_url(home, queue):
        require_extra("pool", "procrastinate", "psycopg")
        from ontick_driver.ledger.postgres.ledger import PoolLedger

        return PoolLedger(home, queue, url, patience=patience, goes_first=goes_first)
    store = SqliteStore(home.state, patience=patience, goes_first=goes_first)
    return Ledger(home, store, Liveness(home.drivers), queue)
