"""Run logs travel through the database, so that any host can follow one and none is lost with its host."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ontick_driver.ledger.postgres.ledger import PoolLedger
from ontick_driver.model.records import LogChunk, Run
from ontick_driver.runner.logs import LogReader, RunLog, delete_log, left_out, log_path, step_log_path

_WHOLE = -1


class Shipment:
    """One attempt's logs on this host, and how far they have been read."""

    def __init__(self, ledger: PoolLedger, run: Run) -> None:
        self._run_id, self.attempt, self._path = run.id, run.attempt, log_path(ledger.home, run.id, run.attempt)
        self._readers = {_WHOLE: LogReader(self._path)}

    def new_chunks(self) -> Iterator[LogChunk]:
        with suppress(FileNotFoundError):
            for part in {int(it) for it in os.listdir(f"{self._path}.steps") if it.isdigit()} - self._readers.keys():
                self._readers[part] = LogReader(step_log_path(self._path, part))
        for part, reader in self._readers.items():
            for start, data in reader.pieces():
                yield LogChunk(self._run_id, self.attempt, part, start, data)

    def discard(self) -> None:
        delete_log(self._path)


class _ChunkReader(LogReader):
    def __init__(self, ledger: PoolLedger, run_id: str, attempt: int, part: int) -> None:
        self._chunks, self._log, self._offset = ledger.log_chunks, (run_id, attempt, part), 0

    def exists(self) -> bool:
        return bool(self._chunks.starting_at(*self._log, 0))

    def read(self) -> Iterator[bytes]:
        while chunks := self._chunks.starting_at(*self._log, self._offset):
            for chunk in chunks:
                gap, self._offset = chunk.start - self._offset, chunk.start + len(chunk.data)
                yield left_out(gap) + chunk.data if gap else chunk.data


class PoolLog(RunLog):
    def __init__(self, ledger: PoolLedger, run_id: str, position: int | None = None) -> None:
        self._ledger = ledger
        super().__init__(ledger.home, run_id, position)

    def reader_of(self, attempt: int, position: int | None) -> LogReader:
        return _ChunkReader(self._ledger, self._run_id, attempt, _WHOLE if position is None else position)
