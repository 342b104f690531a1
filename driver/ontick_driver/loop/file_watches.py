"""Keeping a watch going for each of a driver's schedules that has `watch`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ontick_driver.ledger.ledger import Ledger
from ontick_registry.instants import Clock
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.schedules.model import Schedule

if TYPE_CHECKING:
    from ontick_driver.watching.file_watch import FileWatch
    from ontick_driver.watching.watch_threads import WatchThread, WatchThreads


class FileWatches:
    def __init__(self, ledger: Ledger, catalog: Catalog, clock: Clock, *, has_threads: bool) -> None:
        """Without threads, files are looked at only by `look`."""
        self._ledger = ledger
        self._catalog = catalog
        self._clock = clock
        self._has_threads = has_threads
        self._watches: dict[str, FileWatch] = {}
        self._threads: dict[str, WatchThread] = {}
        self._shared: WatchThreads | None = None

    def note(self, schedule_ids: Iterable[str]) -> None:
        """The driver has looked at these."""
        for schedule_id in schedule_ids:
            schedule = self._catalog.own_schedule(schedule_id)
            watch = self._watches.get(schedule_id)
            if watch and schedule and watch.schedule.events == schedule.events:
                watch.schedule = schedule
                continue
            if watch:
                self._stop(schedule_id)
            if schedule and schedule.events and schedule.events.watch:
                self._start(schedule)

    def look(self) -> None:
        """Search every watched folder now, and record the files that have been still for long enough."""
        for watch in self._watches.values():
            watch.look()

    def close(self) -> None:
        for schedule_id in list(self._watches):
            self._stop(schedule_id)
        if self._shared:
            self._shared.close()

    def _start(self, schedule: Schedule) -> None:
        from ontick_driver.watching.file_watch import FileWatch
        from ontick_driver.watching.watch_threads import WatchThreads

        ledger = self._ledger
        if self._has_threads:
            self._shared = self._shared or WatchThreads(ledger.home, ledger.identity, self._clock)
            self._threads[schedule.id] = self._shared.start(schedule)
            self._watches[schedule.id] = self._threads[schedule.id].watch
        else:
            self._watches[schedule.id] = FileWatch(schedule, ledger.home.root, lambda task: task(ledger), self._clock)

    def _stop(self, schedule_id: str) -> None:
        del self._watches[schedule_id]
        if thread := self._threads.pop(schedule_id, None):
            thread.stop()
