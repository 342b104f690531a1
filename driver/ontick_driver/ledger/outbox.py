from ontick_driver.ledger.store import Table
from ontick_driver.records import Alert

_MOST_FOR_A_TARGET = 500


class Outbox(Table[Alert]):
    name, key, record = "outbox", ("seq",), Alert

    def add(self, alert: Alert) -> None:
        """A target that has been dead for long gets no more."""
        [waiting] = self._column(
            "SELECT COUNT(*) FROM outbox WHERE queue = ? AND target = ?", self._queue, alert.target
        )
        if waiting < _MOST_FOR_A_TARGET:
            self._append(alert)

    def heads(self) -> list[Alert]:
        """Each target's oldest, so that a recovery never overtakes its failure."""
        return self._where("seq IN (SELECT MIN(seq) FROM outbox WHERE queue = ? GROUP BY target)", self._queue)
