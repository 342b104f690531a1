"""Keeping logs and outputs within `keep_mib`, and making room on a full disk. Nothing here writes to the ledger."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.locks import Liveness
from ontick_driver.model.runs import Run, Status
from ontick_driver.process.run_files import RunFile, delete, folder_of, run_files
from ontick_driver.runner.logs import Part
from ontick_registry.home import Home

MIB = 2**20
_FULL_BELOW = 32 * MIB  # Or a tenth of a very small disk.
_TRIM_TO = 0.9  # Of the budget, so that the next run does not set off another sweep.


class Disk(NamedTuple):
    device: int
    free: int
    full_below: int

    @property
    def lacks(self) -> int:
        """How much to free: nothing until it is full, and then enough to stay clear for a while."""
        return 2 * self.full_below - self.free if self.free < self.full_below else 0


def disks_of(home: Home) -> dict[Part, Disk]:
    """Either folder may be a link to another disk."""
    disks = {}
    for part in Part:
        folder = folder_of(home, part)
        usage = shutil.disk_usage(folder)
        disks[part] = Disk(os.stat(folder).st_dev, usage.free, min(_FULL_BELOW, usage.total // 10))
    return disks


def is_full(disks: Mapping[Part, Disk]) -> bool:
    return any(disk.lacks for disk in disks.values())


class Deletable:
    """The files of a home that may go for the sake of room: those of backfills and then the others, oldest first.

    That is never those of an unfinished run, nor the newest output that each schedule left in a success, which may be
    somebody's only backup, nor one that a follower is yet to be given.
    `unrecorded` has the attempts that have ended, though the ledger could not be told.
    """

    def __init__(self, ledger: Ledger, unrecorded: Callable[[], Mapping[str, Status]] = dict) -> None:
        self._ledger = ledger
        self._unrecorded = unrecorded
        # A pool has a ledger of its own, so a run that this one does not know may be alive in another.
        self._is_the_only_ledger = not ledger.home.pooled_runs.exists()
        self.files: list[RunFile] = []
        self.size_of_unfinished = 0
        others = []
        for file in self._without_the_newest_outputs(sorted(run_files(ledger.home))):
            run = ledger.runs.get(file.run_id)
            if not self._may_go(file, run):
                if run:
                    self.size_of_unfinished += file.size
            elif run and run.is_backfill:
                self.files.append(file)
            else:
                others.append(file)
        self.files += others

    def _without_the_newest_outputs(self, files: list[RunFile]) -> list[RunFile]:
        newest: dict[tuple[str, str], tuple[int, str]] = {}
        for file in files:
            run = self._ledger.runs.get(file.run_id) if file.part is Part.OUTPUT else None
            if run and run.schedule_id and run.status is Status.SUCCEEDED:
                rank = run.scheduled_for or run.created_at, run.id
                schedule = run.identity, run.schedule_id
                newest[schedule] = max(rank, newest.get(schedule, rank))
        kept = {run_id for _, run_id in newest.values()}
        return [file for file in files if not (file.part is Part.OUTPUT and file.run_id in kept)]

    def _may_go(self, file: RunFile, run: Run | None) -> bool:
        if run is None:
            return self._is_the_only_ledger
        if run.finished_at is not None:
            return file.part is Part.LOG or not self._ledger.events.await_output_of(run.id)
        ended_as = self._unrecorded().get(run.id)
        return ended_as is not None and (file.part is Part.LOG or ended_as.is_failure)

    def delete(self, file: RunFile) -> bool:
        """It asks again, since a run can be retried by hand."""
        return self._may_go(file, self._ledger.runs.get(file.run_id)) and delete(self._ledger.home, file)


class Trimmed(NamedTuple):
    freed: int
    room_left: int  # Once the runs under way have ended.


def total_size(home: Home) -> int:
    return sum(file.size for file in run_files(home))


def keep_within(ledger: Ledger, budget: int) -> Trimmed:
    """Only what may be deleted counts, or one large run under way would cost every other its log."""
    deletable = Deletable(ledger)
    before = sum(file.size for file in deletable.files)
    left = before
    if before > budget:
        # What is too large by itself has to go anyway, so it goes first and spares the older ones.
        too_large = [file for file in deletable.files if file.size > budget]
        others = [file for file in deletable.files if file.size <= budget]
        for file in too_large + others:
            if left <= budget * _TRIM_TO:
                break
            if deletable.delete(file):
                left -= file.size
    return Trimmed(before - left, budget - left - deletable.size_of_unfinished)


def make_room(ledger: Ledger, unrecorded: Callable[[], Mapping[str, Status]]) -> int:
    """Returns how much was freed."""
    deletable = Deletable(ledger, unrecorded)
    return _free_what_disks_lack(ledger.home, deletable.files, deletable.delete)


def make_room_without_a_ledger(home: Home) -> int:
    """For a driver that cannot even open it. With no other driver alive, no run is being looked after.

    Only logs go, since nothing says which outputs are the newest of their schedules.
    """
    locks = Liveness(home.drivers)
    if any(locks.is_alive(lock.stem) for lock in home.drivers.glob("*.lock")):
        return 0
    logs = [file for file in sorted(run_files(home)) if file.part is Part.LOG]
    return _free_what_disks_lack(home, logs, lambda file: delete(home, file))


def _free_what_disks_lack(home: Home, files: Iterable[RunFile], delete_one: Callable[[RunFile], bool]) -> int:
    """By adding up sizes, because some filesystems take seconds to show the room that a deletion made."""
    disks = disks_of(home)
    freed: dict[int, int] = defaultdict(int)
    for file in files:
        disk = disks[file.part]
        if freed[disk.device] < disk.lacks and delete_one(file):
            freed[disk.device] += file.size
    return sum(freed.values())
