"""Stored graphs and handlers."""

from ontick_driver.ledger.store import Table
from ontick_driver.records import Event, Graph, Handler


class Graphs(Table[Graph]):
    name, key, record = "graphs", ("queue", "name", "version"), Graph

    def get(self, reference: str) -> Graph | None:
        """`name` is the latest version, and `name@3` that one."""
        name, _, version = reference.partition("@")
        if version:
            return self._first("queue = ? AND name = ? AND version = ?", self._queue, name, int(version))
        return self._first("queue = ? AND name = ? ORDER BY version DESC", self._queue, name)

    def names(self) -> list[str]:
        return self._column("SELECT DISTINCT name FROM graphs WHERE queue = ? ORDER BY name", self._queue)


class Handlers(Table[Handler]):
    name, key, record = "handlers", ("queue", "name"), Handler

    def all(self) -> list[Handler]:
        return self._where("queue = ? ORDER BY name", self._queue)

    def matching(self, event: Event, schedule_id: str | None, tags: "list[str] | tuple[str, ...]") -> list[Handler]:
        handlers = self._where("queue = ? AND event = ? ORDER BY name", self._queue, event)
        return [it for it in handlers if it.schedule_id in (None, schedule_id) and (it.tag is None or it.tag in tags)]
