"""Runs' logs in pieces, kept in the database so that every host of a pool can read them."""

from ontick_driver.ledger.store import Table
from ontick_driver.model.records import LogChunk

_ONE_LOG = "run_id = ? AND attempt = ? AND part = ?"


class LogChunks(Table[LogChunk]):
    name = "log_chunks"
    key = ("run_id", "attempt", "part", "start")
    record = LogChunk

    def add(self, chunk: LogChunk, *, cap: int) -> None:
        """Past the cap, the head and the tail stay."""
        self.save(chunk)
        if (end := chunk.start + len(chunk.data)) > cap:
            sql = f"DELETE FROM log_chunks WHERE {_ONE_LOG} AND start >= ? AND start + LENGTH(data) < ?"
            self._store.execute(sql, (chunk.run_id, chunk.attempt, chunk.part, cap // 2, end - cap // 2))

    def starting_at(self, run_id: str, attempt: int, part: int, offset: int) -> list[LogChunk]:
        return self._where(f"{_ONE_LOG} AND start >= ? ORDER BY start LIMIT 64", run_id, attempt, part, offset)
