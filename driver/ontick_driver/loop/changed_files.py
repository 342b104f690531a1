"""Which schedules a driver has to look at because their files, or something that concerns them all, changed."""

from collections import deque

from ontick_driver.ledger.ledger import Ledger
from ontick_registry.schedules.catalog import Catalog

_FILES_A_PASS = 200


class ChangedFiles:
    def __init__(self, catalog: Catalog, ledger: Ledger) -> None:
        self._catalog = catalog
        self._ledger = ledger
        self._reported: deque[set[str]] = deque()
        self._ids: set[str] = set()
        self.is_everything = True  # At the start, and after a change of zone, clock, folder or ledger.

    def report(self, schedule_ids: set[str]) -> None:
        """Safe from any thread."""
        self._reported.append(schedule_ids)

    def any(self) -> bool:
        self._collect()
        return self.is_everything or bool(self._ids)

    def read(self) -> list[str]:
        """Parse outside the lock, and only so many at a time that no slot waits for it. Returns their ids."""
        if self.is_everything:
            ledger = self._ledger
            return sorted({*self._catalog.load(), *ledger.cursors.known_ids(), *ledger.inbox.ids_with_items()})
        self._collect()
        changed = [self._ids.pop() for _ in range(min(_FILES_A_PASS, len(self._ids)))]
        for schedule_id in changed:
            self._catalog.refresh(schedule_id, force=True)
        return changed

    def _collect(self) -> None:
        if self._catalog.chains:
            self._ids |= self._catalog.chains.take_affected()
        while self._reported:
            self._ids |= self._reported.popleft()
