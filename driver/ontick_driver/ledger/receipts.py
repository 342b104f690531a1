from ontick_driver.ledger.store import Table
from ontick_driver.model.records import Receipt


class Receipts(Table[Receipt]):
    name, key, record = "receipts", ("queue", "request_key"), Receipt

    def get(self, request_key: str) -> Receipt | None:
        return self._first("queue = ? AND request_key = ?", self._queue, request_key)

    def delete_before(self, instant: int) -> None:
        self._store.execute("DELETE FROM receipts WHERE queue = ? AND created_at < ?", (self._queue, instant))
