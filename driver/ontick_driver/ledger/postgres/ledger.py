import os
from contextlib import suppress
from pathlib import Path

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.postgres.declarations import Declarations
from ontick_driver.ledger.postgres.dispatch import PoolRuns, Route
from ontick_driver.ledger.postgres.leases import Leases
from ontick_driver.ledger.postgres.log_chunks import LogChunks
from ontick_driver.ledger.postgres.store import PostgresStore
from ontick_driver.model.records import new_id
from ontick_driver.runner.output import has_output
from ontick_registry.atomic import write_atomically
from ontick_registry.home import Home
from ontick_registry.identity import pool_of
from ontick_registry.workflows.job import Job


class PoolLedger(Ledger):
    is_pooled = True
    runs: PoolRuns

    def __init__(self, home: Home, queue: str, url: str, *, patience: float, goes_first: bool = False) -> None:
        self.database = PostgresStore(url, pool_of(queue) or queue, patience=patience, goes_first=goes_first)
        self.leases, self.home_id = Leases(home.drivers, self.database), _id_of(home)
        super().__init__(home, self.database, self.leases, queue)
        self.runs = PoolRuns(self.database, queue, self.leases, home, self.home_id)
        self.declarations, self.log_chunks = Declarations(self.database, queue), LogChunks(self.database, queue)
        self.clock = self.database.clock
        (home.pooled_runs / queue).mkdir(0o700, parents=True, exist_ok=True)

    def wants_of_a_worker(self, job: Job) -> str:
        return Route.of(job).wants

    def lacks_here(self, job: Job) -> str | None:
        route = Route.of(job)
        return None if route.leads_to(self.home, self.home_id) else route.wants

    def keep_track_of_files(self, run_id: str) -> None:
        """Whichever host prunes a run, the one that ran it has to remove the files that it left."""
        if has_output(self.home, run_id) or (self.home.journals / run_id).exists():
            with suppress(OSError):
                (self.home.pooled_runs / self.queue / run_id).touch()


def _id_of(home: Home) -> str:
    """Host names change, and repeat."""
    path = home.state / "home-id"
    if not path.exists():
        draft = Path(f"{path}.{new_id()}")
        write_atomically(draft, new_id().encode())
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    return path.read_text()
