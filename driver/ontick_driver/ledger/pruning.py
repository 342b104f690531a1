"""Finding and deleting rows that are past retention."""

from collections.abc import Iterator, Sequence

from ontick_driver.ledger.store import Store

_BATCH = 200
_SETTLED = {"runs": "finished_at IS NOT NULL", "history": "outcome <> 'waiting'"}
_AGE = {"runs": "finished_at", "history": "decided_at"}


class Pruning:
    def __init__(self, store: Store, queue: str) -> None:
        self._store, self._queue = store, queue

    def expired(self, table: str, *, keep: int, before: int, spare: int, known: set[str]) -> Iterator[list[int]]:
        """In batches, each schedule's rows past its newest `keep`, or older than `before`.

        A schedule in `known` is spared its newest `spare` rows, however old.
        """
        settled = f"queue = ? AND {_SETTLED[table]}"
        groups = f"SELECT schedule_id, COUNT(*), MIN({_AGE[table]}) FROM {table} WHERE {settled} GROUP BY schedule_id"
        for schedule_id, count, oldest in self._store.execute(groups, (self._queue,)):
            spared = min(spare, keep) if schedule_id in known else 0
            if count <= spared or (count <= keep and oldest >= before):
                continue
            owner, arguments = (
                ("schedule_id IS NULL", ()) if schedule_id is None else ("schedule_id = ?", (schedule_id,))
            )
            sql = f"SELECT seq, {_AGE[table]} FROM {table} WHERE {settled} AND {owner} ORDER BY seq DESC"
            rows = self._store.execute(sql, (self._queue, *arguments))
            doomed = [seq for rank, (seq, at) in enumerate(rows) if rank >= keep or (rank >= spared and at < before)]
            yield from (doomed[start : start + _BATCH] for start in range(0, len(doomed), _BATCH))

    def run_files(self, seqs: Sequence[int]) -> list[tuple[str, int]]:
        """The id and number of attempts of each run."""
        return self._store.execute(f"SELECT id, attempt FROM runs WHERE {_among(seqs)}", seqs)

    def delete(self, table: str, seqs: Sequence[int]) -> None:
        if table == "runs":
            for part in ("steps", "log_chunks"):
                self._store.execute(
                    f"DELETE FROM {part} WHERE run_id IN (SELECT id FROM runs WHERE {_among(seqs)})", seqs
                )
        self._store.execute(f"DELETE FROM {table} WHERE {_among(seqs)}", seqs)


def _among(seqs: Sequence[int]) -> str:
    return f"seq IN ({', '.join('?' * len(seqs))})"
