"""Stored graphs and handlers."""

from collections.abc import Collection

from ontick_driver.ledger.store import Table
from ontick_driver.model.records import Event, Graph, Handler


class Graphs(Table[Graph]):
    name = "graphs"
    key = ("identity", "name", "version")
    record = Graph

    def get(self, reference: str) -> Graph | None:
        """`name` is the latest version, and `name@3` that one."""
        name, _, version = reference.partition("@")
        if version:
            return self._first("queue = ? AND name = ? AND version = ?", self._identity, name, int(version))
        return self._first("queue = ? AND name = ? ORDER BY version DESC", self._identity, name)

    def names(self) -> list[str]:
        return self._column("SELECT DISTINCT name FROM graphs WHERE queue = ? ORDER BY name", self._identity)


class Handlers(Table[Handler]):
    name = "handlers"
    key = ("identity", "name")
    record = Handler

    def save(self, record: Handler) -> None:
        self._memos().pop(self.name, None)
        super().save(record)

    def delete(self, record: Handler) -> None:
        self._memos().pop(self.name, None)
        super().delete(record)

    def all(self) -> list[Handler]:
        by_identity = self._memos().setdefault(self.name, {})
        if self._identity not in by_identity:
            by_identity[self._identity] = self._where("queue = ? ORDER BY name", self._identity)
        return list(by_identity[self._identity])

    def matching(self, event: Event, schedule_id: str | None, tags: Collection[str]) -> list[Handler]:
        return [
            it
            for it in self.all()
            if it.event is event and it.schedule_id in (None, schedule_id) and (it.tag is None or it.tag in tags)
        ]
