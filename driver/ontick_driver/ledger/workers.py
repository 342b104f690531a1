from ontick_driver.ledger.store import Table
from ontick_driver.model.records import Worker


class Workers(Table[Worker]):
    name, key, record = "workers", ("id",), Worker

    def of_queue(self) -> list[Worker]:
        return self._where("queue = ? ORDER BY started_at", self._queue)

    def of_all_queues(self) -> list[Worker]:
        return self._where("1 = 1 ORDER BY queue, started_at")
