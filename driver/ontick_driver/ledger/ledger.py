"""One queue's view of the ledger."""

from collections.abc import Iterable

from ontick_driver.ledger.consent import Sightings, Trust, Upstreams
from ontick_driver.ledger.cursors import Cursors
from ontick_driver.ledger.definitions import Graphs, Handlers
from ontick_driver.ledger.history import History
from ontick_driver.ledger.inbox import Inbox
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
from ontick_driver.records import Role
from ontick_registry.home import Home


class Ledger:
    def __init__(self, store: Store, liveness: Liveness, queue: str) -> None:
        self.store, self.liveness, self.queue = store, liveness, queue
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
        self.close = store.close
        self.pruning = Pruning(store, queue)

    def for_queue(self, queue: str) -> "Ledger":
        return self if queue == self.queue else Ledger(self.store, self.liveness, queue)

    def is_served(self, requires: Iterable[str] = ()) -> bool:
        """Whether a driver is up that will claim this queue's slots and start its runs."""
        return any(
            worker.role is Role.ONLINE and worker.can_serve(requires) and self.liveness.is_alive(worker.id)
            for worker in self.workers.of_queue()
        )

    def wake_drivers(self) -> None:
        for worker in self.workers.of_queue():
            self.liveness.wake(worker.id)


def open_ledger(home: Home, queue: str, *, patience: float = 15) -> Ledger:
    home.prepare()
    return Ledger(SqliteStore(home.state, patience=patience), Liveness(home.drivers), queue)
