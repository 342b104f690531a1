"""What became of each slot. One line stands for one slot, or for consecutive slots with the same outcome."""

from ontick_driver.ledger.store import Table, limited
from ontick_driver.model.reasons import Reason
from ontick_driver.model.slots import HistoryLine

# A state that lasts gives its slots one growing line, not one each.
LASTING = (Reason.PAUSED, Reason.ALL_PAUSED, Reason.CONSENT_REQUIRED, Reason.UPSTREAM_MOVED)


class History(Table[HistoryLine]):
    name = "history"
    key = ("seq",)
    record = HistoryLine

    def add(self, line: HistoryLine) -> None:
        if line.reason in LASTING and (last := self.newest(line.schedule_id, 1)):
            [previous] = last
            is_alike = (
                previous.identity == line.identity
                and previous.outcome == line.outcome
                and previous.reason == line.reason
            )
            if is_alike and previous.run_id is None and previous.last_slot < line.first_slot:
                self.update(
                    previous, last_slot=line.last_slot, slots=previous.slots + line.slots, decided_at=line.decided_at
                )
                return
        self._append(line)

    def newest(self, schedule_id: str, limit: int, before_seq: int | None = None) -> list[HistoryLine]:
        return self._where(
            f"schedule_id = ? AND seq < ? ORDER BY seq DESC{limited(limit)}", schedule_id, before_seq or 2**62
        )

    def tally(self, start: int, end: int) -> list[tuple[str, str, str | None, int, int]]:
        """Schedule, outcome, run status, earliest slot and count, by quarter of an hour, which no zone splits."""
        sql = """SELECT history.schedule_id, outcome, runs.status, MIN(last_slot), CAST(SUM(slots) AS BIGINT)
            FROM history LEFT JOIN runs ON runs.id = history.run_id
            WHERE history.queue = ? AND last_slot >= ? AND last_slot < ?
            GROUP BY history.schedule_id, outcome, runs.status, last_slot / 900000"""
        return self._store.execute(sql, (self._identity, start, end))

    def outcomes_since(self, start: int) -> list[tuple[str, str | None, int]]:
        sql = """SELECT outcome, reason, CAST(SUM(slots) AS BIGINT) FROM history
            WHERE queue = ? AND last_slot >= ? GROUP BY outcome, reason"""
        return self._store.execute(sql, (self._identity, start))

    def covering(self, schedule_id: str, start: int, end: int) -> HistoryLine | None:
        """The newest line with slots on both sides of, or within, a range."""
        return self._first(
            "schedule_id = ? AND first_slot <= ? AND last_slot >= ? AND slots > 0 ORDER BY seq DESC",
            schedule_id,
            end,
            start,
        )

    def fired(self, schedule_id: str, slot: int) -> HistoryLine | None:
        clause = "outcome = 'fired' AND schedule_id = ? AND last_slot = ? AND queue = ?"
        return self._first(clause, schedule_id, slot, self._identity)

    def waiting(self, schedule_id: str) -> list[HistoryLine]:
        return self._where(
            "outcome = 'waiting' AND queue = ? AND schedule_id = ? ORDER BY seq", self._identity, schedule_id
        )

    def ids_waiting(self, *, only_idle: bool = False) -> list[str]:
        """The schedules with a waiting slot; with `only_idle`, those that have no scheduled run in flight."""
        sql = "SELECT DISTINCT schedule_id FROM history WHERE outcome = 'waiting' AND queue = ?"
        idle = """ AND NOT EXISTS (SELECT 1 FROM runs WHERE finished_at IS NULL AND runs.queue = history.queue
            AND runs.schedule_id = history.schedule_id AND trigger = 'schedule')"""
        return self._column(sql + idle if only_idle else sql, self._identity)
