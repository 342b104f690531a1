from ontick_driver.ledger.store import Table, limited
from ontick_driver.model.records import Item, Resolution, is_a_schedule

_OPEN = "closed_at IS NULL AND queue = ?"
_REFUSED = "resolution IN ('declined', 'kept') AND queue = ?"


class Inbox(Table[Item]):
    name, key, record = "inbox", ("seq",), Item

    def add(self, item: Item) -> None:
        self._append(item)

    def close(self, item: Item, resolution: Resolution, now: int) -> None:
        self.update(item, closed_at=now, resolution=resolution)

    def starting_with(self, prefix: str, limit: int) -> list[Item]:
        return self._where(f"queue = ? AND id >= ? AND id < ?{limited(limit)}", self._queue, prefix, prefix + "z")

    def all_open(self) -> list[Item]:
        return self._where(f"{_OPEN} ORDER BY seq DESC", self._queue)

    def open_before(self, seq: int | None, limit: int) -> list[Item]:
        return self._where(f"{_OPEN} AND seq < ? ORDER BY seq DESC{limited(limit)}", self._queue, seq or 2**62)

    def unalerted(self) -> list[Item]:
        return self._where(f"{_OPEN} AND alerted = 0", self._queue)

    def open_for(self, schedule_id: str) -> list[Item]:
        return self._where(f"{_OPEN} AND schedule_id = ?", self._queue, schedule_id)

    def ids_with_items(self) -> set[str]:
        """The schedules with an item that is open, or whose answer still has an effect."""
        sql = f"SELECT schedule_id FROM inbox WHERE {_OPEN} UNION SELECT schedule_id FROM inbox WHERE {_REFUSED}"
        return set(filter(is_a_schedule, self._column(sql, self._queue, self._queue)))

    def refused_for(self, schedule_id: str) -> list[Item]:
        return self._where(f"{_REFUSED} AND schedule_id = ?", self._queue, schedule_id)

    def delete_settled(self, *, keep: int) -> None:
        sql = "DELETE FROM inbox WHERE queue = ? AND seq < ? AND resolution NOT IN ('declined', 'kept')"
        self._store.execute(sql, (self._queue, self._last_seq() + 1 - keep))
