"""Alerts that have yet to be delivered, in order for each target."""

from msgspec.structs import replace

from ontick_driver.ledger.store import Table, limited
from ontick_driver.model.records import Alert

_MOST_BODIES_FOR_A_TARGET = 500
_OF_TARGET = "queue = ? AND target = ?"


class Outbox(Table[Alert]):
    name = "outbox"
    key = ("seq",)
    record = Alert

    def add(self, alert: Alert) -> None:
        """Once very many wait for a target, only the title is kept, which is all that a digest uses of them."""
        sql = f"SELECT seq FROM outbox WHERE {_OF_TARGET} LIMIT 1 OFFSET {_MOST_BODIES_FOR_A_TARGET - 1}"
        is_far_back = bool(self._column(sql, self._identity, alert.target))
        self._append(replace(alert, body="") if is_far_back else alert)

    def heads(self) -> list[Alert]:
        """Each target's oldest, so that a recovery never overtakes its failure."""
        oldest_of_each = "SELECT MIN(seq) FROM outbox WHERE queue = ? GROUP BY target"
        return self._where(f"seq IN ({oldest_of_each}) ORDER BY seq", self._identity)

    def oldest(self, target: str, limit: int) -> list[Alert]:
        return self._where(f"{_OF_TARGET} ORDER BY seq{limited(limit)}", self._identity, target)

    def newest_seq(self, target: str) -> int:
        return int(self._column(f"SELECT MAX(seq) FROM outbox WHERE {_OF_TARGET}", self._identity, target)[0])

    def count_by_title(self, target: str) -> list[tuple[str, int]]:
        """In the order of each title's newest alert, so that a schedule's present state comes last."""
        sql = f"SELECT title, COUNT(*) FROM outbox WHERE {_OF_TARGET} GROUP BY title ORDER BY MAX(seq)"
        return [(title, count) for title, count in self._store.execute(sql, (self._identity, target))]

    def count_a_try(self, target: str, up_to_seq: int) -> None:
        sql = f"UPDATE outbox SET tries = tries + 1 WHERE {_OF_TARGET} AND seq <= ?"
        self._store.execute(sql, (self._identity, target, up_to_seq))

    def delete_up_to(self, target: str, seq: int) -> None:
        self._store.execute(f"DELETE FROM outbox WHERE {_OF_TARGET} AND seq <= ?", (self._identity, target, seq))

    def delete_tried(self, target: str, tries: int) -> int:
        """Returns how many there were."""
        tried = f"FROM outbox WHERE {_OF_TARGET} AND tries >= ?"
        [count] = self._column(f"SELECT COUNT(*) {tried}", self._identity, target, tries)
        self._store.execute(f"DELETE {tried}", (self._identity, target, tries))
        return int(count)
