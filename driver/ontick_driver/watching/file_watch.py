"""One schedule's watch: finding files that differ from what the ledger has seen, and recording them once still.

It has no thread of its own. What it finds is only a suspicion, which is checked again under the claim lock, so any
number of them may watch for one schedule, and any may be killed.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple, Protocol, TypeVar

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.reasons import Reason
from ontick_driver.model.watches import Finding, Place, SeenFile, Watch
from ontick_driver.runner.file_states import stamp_of
from ontick_driver.transitions import watches
from ontick_driver.watching.file_search import FileSearch, Listing, TooManyFiles
from ontick_registry.durations import SECOND
from ontick_registry.instants import NEVER, Clock
from ontick_registry.schedules.event_sources import EventSources
from ontick_registry.schedules.globs import Globs
from ontick_registry.schedules.model import Schedule

LARGEST_BATCH = 10_000
_EVENTS_A_COMMIT = 20  # So that no slot waits for the lock.
_FILES_A_COMMIT = 500
_GONE_AFTER = 250  # A run that replaces its file may leave the name free for a moment.
_LOOK_AT_A_BUSY_FILE = SECOND
_SETTLES_A_BATCH_WAITS = 10  # For files that go on changing.

Result = TypeVar("Result")


class WithLedger(Protocol):
    """Calls a function with a ledger, on the thread that may use it."""

    def __call__(self, task: Callable[[Ledger], Result], /) -> Result: ...


class _Suspect(NamedTuple):
    stamp: str | None
    since: int  # When it was first found like this.
    due: int


class _Outdated(Exception):
    """The ledger has another watch for the schedule, or none."""


class FileWatch:
    def __init__(
        self, schedule: Schedule, home: Path, with_ledger: WithLedger, clock: Clock, *, timer: Clock | None = None
    ) -> None:
        """`clock` dates events. `timer` measures how long a file is still, and must not jump."""
        self.schedule = schedule  # It may be replaced by one with the same `events`.
        self._sources = schedule.events or EventSources()
        self._globs = Globs(self._sources.watch)
        self.roots = self._globs.roots
        self._home = home
        self._with_ledger = with_ledger
        self._clock = clock
        self._timer = timer or clock
        self._watch: Watch | None = None
        self._suspects: dict[str, _Suspect] = {}
        self._digests: dict[str, int | None] = {}  # By folder, of its files when last compared with the ledger.
        self.before_listing: Callable[[str], None] = lambda folder: None
        self.problem: str | None = None  # As of the last full scan.

    @property
    def needs_a_scan(self) -> bool:
        return self._watch is None

    @property
    def folders(self) -> Iterable[str]:
        return self._digests.keys()

    def look(self) -> None:
        self.scan()
        self.record_settled()

    def scan(self) -> None:
        """Search all its folders. The first search for a watch notes the files that were there before it."""
        self.problem = None
        try:
            if watch := self.list_existing():
                self._compare_below(watch, self._globs.roots, is_everything=True)
        except TooManyFiles as error:
            self.problem = str(error)

    def list_existing(self) -> Watch | None:
        """Returns the watch, if it is this home's and for these globs."""
        watch = self._with_ledger(self._own_watch)
        if watch and not watch.is_listed:
            files = self._older_files(watch)
            try:
                while some := list(islice(files, _FILES_A_COMMIT)):
                    self._with_ledger(partial(self._note_existing, watch, some))
                self._with_ledger(partial(self._note_existing, watch, None))
            except _Outdated:  # Or someone else has finished the list.
                pass
            watch = self._with_ledger(self._own_watch)
        if watch != self._watch:
            folders = self._with_ledger(lambda ledger: ledger.seen_files.folders(watch)) if watch else []
            self._digests = dict.fromkeys(folders)
            self._watch = watch if watch and watch.is_listed else None
        return self._watch

    def notice(self, paths: Iterable[str]) -> None:
        """The system says that something happened at these."""
        search = FileSearch(self._globs, self._home)
        globs_at = {}
        folders = []
        for path in paths:
            folder, name = os.path.split(path)
            if folder in self._digests:
                if folder not in globs_at:
                    globs_at[folder] = self._globs.at(folder)
                if globs_at[folder].matches_file(name):
                    self._suspect(search.examine(path))
                if globs_at[folder].goes_deeper and os.path.isdir(path):
                    if globs_at[folder].inside(name, is_link=os.path.islink(path)).is_watched:
                        folders.append(path)
                    continue
            if path in self._digests:
                folders.append(path)
        if folders and self._watch:
            try:
                self._compare_below(self._watch, folders, is_everything=False)
            except TooManyFiles as error:
                self.problem = str(error)

    def next_due(self) -> int:
        """By the timer, when `record_settled` next has work."""
        if not self._sources.batch:
            return min((suspect.due for suspect in self._suspects.values()), default=NEVER)
        others = [it.due for it in self._suspects.values() if not self._is_settling(it)]
        return min([self._batch_due(), *others])

    def record_settled(self) -> None:
        now = self._timer()
        watch = self._watch
        if watch is None or self.next_due() > now:
            return
        holds_back = self._sources.batch and self._batch_due() > now
        due = sorted(
            (suspect.due, path)
            for path, suspect in self._suspects.items()
            if suspect.due <= now and not (holds_back and self._is_settling(suspect))
        )
        paths = [path for _, path in due]
        size = _EVENTS_A_COMMIT
        if self._sources.batch:
            size = LARGEST_BATCH
            paths.sort()
        try:
            for start in range(0, len(paths), size):
                self._record(watch, paths[start : start + size])
        except _Outdated:
            self._watch = None

    def _is_settling(self, suspect: _Suspect) -> bool:
        return suspect.stamp is not None and suspect.due == suspect.since + self._sources.settle

    def _batch_due(self) -> int:
        dues = [suspect.due for suspect in self._suspects.values() if self._is_settling(suspect)]
        return min(max(dues), min(dues) + _SETTLES_A_BATCH_WAITS * self._sources.settle) if dues else NEVER

    def _own_watch(self, ledger: Ledger) -> Watch | None:
        watch = ledger.watches.get(self.schedule.id)
        is_own = watch and watches.is_for(watch, ledger, self.schedule) and ledger.is_published_here(self.schedule.id)
        return watch if is_own else None

    def _older_files(self, watch: Watch) -> Iterator[SeenFile]:
        search = FileSearch(self._globs, self._home)
        for folder, listing in search.folders(self._globs.roots):
            for path, status in listing():
                if not watch.since_ns < status.st_ctime_ns <= time.time_ns():
                    yield SeenFile(path, stamp_of(status), search.place_of(folder))

    def _note_existing(self, watch: Watch, files: list[SeenFile] | None, ledger: Ledger) -> None:
        """None ends the list."""
        with ledger.transaction():
            if ledger.watches.get(watch.schedule_id) != watch:
                raise _Outdated
            if files is None:
                ledger.watches.update(watch, is_listed=1)
            else:
                ledger.seen_files.save(watch, files)

    def _compare_below(self, watch: Watch, starts: Sequence[str], *, is_everything: bool) -> None:
        search = FileSearch(self._globs, self._home)
        unvisited = set(self._digests)
        if not is_everything:
            tops = unvisited.intersection(starts)
            unvisited = {it for it in unvisited if any(map(PurePath(it).is_relative_to, tops))} if tops else set()
        for folder, listing in search.folders(starts):
            unvisited.discard(folder)
            digest = self._digests.setdefault(folder, None)
            self.before_listing(folder)
            # An idle driver does little but this, so the ledger is not read for a folder that is as it was.
            if digest is None or digest != sum(_digest_of(*file) for file in listing()):
                self._digests[folder] = self._compare(watch, folder, listing(), search.place_of(folder))
        for folder in unvisited:
            self._compare(watch, folder, iter(()), search.place_of(folder))
            del self._digests[folder]
        if is_everything:
            self.problem = search.problem

    def _compare(self, watch: Watch, folder: str, files: Listing, place: Place) -> int:
        """Returns the files' digest."""
        unmatched = self._with_ledger(lambda ledger: ledger.seen_files.in_folder(watch, folder))
        digest = 0
        for path, status in files:
            digest += _digest_of(path, status)
            finding = Finding(path, stamp_of(status), place)
            seen = unmatched.pop(path, None)
            if not (seen and seen.agrees_with(finding)):
                self._suspect(finding)
        for seen in unmatched.values():
            if not seen.agrees_with(absent := Finding(seen.path, None, place)):
                self._suspect(absent)
        return digest

    def _suspect(self, finding: Finding) -> None:
        known = self._suspects.get(finding.path)
        if known is None or known.stamp != finding.stamp:
            now = self._timer()
            due = now + self._sources.settle if finding.stamp else now
            self._suspects[finding.path] = _Suspect(finding.stamp, now, due)

    def _record(self, watch: Watch, paths: list[str]) -> None:
        search = FileSearch(self._globs, self._home)
        for path in paths:  # A share that hangs then hangs here, and not under the lock.
            self._suspect(search.examine(path))
        later = self._with_ledger(partial(self._judge, watch, paths))
        for path in paths:
            del self._suspects[path]
        self._suspects |= later

    def _judge(self, watch: Watch, paths: list[str], ledger: Ledger) -> dict[str, _Suspect]:
        """Returns those that must be looked at again."""
        with ledger.transaction():
            if self._own_watch(ledger) != watch:
                raise _Outdated
            verdicts = _Verdicts(ledger, watch, self._clock(), self._timer(), self._sources.settle)
            search = FileSearch(self._globs, self._home)
            seen = ledger.seen_files.at(watch, paths)
            for path in paths:  # Since the last look, another driver may have had the file through a whole run.
                verdicts.judge(search.examine(path), seen.get(path), self._suspects[path])
            ledger.seen_files.save(watch, verdicts.updated)
            arrived = verdicts.arrived
            for files in [arrived] if self._sources.batch and arrived else [[it] for it in arrived]:
                watches.record_files(ledger, watch, files, verdicts.now)
            if arrived and self.schedule.paused_until > verdicts.now:
                ledger.history.skip_waiting_events(watch.schedule_id, Reason.PAUSED, verdicts.now)
        if arrived:
            ledger.wake_drivers()
        return verdicts.later


class _Verdicts:
    """On the files of one transaction."""

    def __init__(self, ledger: Ledger, watch: Watch, now: int, timer: int, settle: int) -> None:
        self._ledger = ledger
        self._watch = watch
        self._timer = timer
        self._settle = settle
        self._is_under_way: dict[int, bool] = {0: False}  # By event.
        self.now = now
        self.arrived: list[Finding] = []
        self.updated: list[SeenFile] = []
        self.later: dict[str, _Suspect] = {}

    def judge(self, finding: Finding, seen: SeenFile | None, suspect: _Suspect) -> None:
        timer = self._timer
        if seen and seen.agrees_with(finding):
            return
        if finding.stamp != suspect.stamp:
            self.later[finding.path] = _Suspect(finding.stamp, timer, timer + self._settle if finding.stamp else timer)
        elif suspect.due > timer:
            self.later[finding.path] = suspect
        elif finding.stamp is None:
            if seen:
                self._judge_absence(finding, seen, suspect)
        elif seen and seen.stamp == finding.stamp:
            self.updated.append(seen._replace(place=finding.place, out_of_sight_since=None))
        elif seen and self._has_a_run(seen):  # Its end will say whether the change was its own.
            self.later[finding.path] = suspect._replace(due=timer + _LOOK_AT_A_BUSY_FILE)
        else:
            self.arrived.append(finding)

    def _judge_absence(self, finding: Finding, seen: SeenFile, suspect: _Suspect) -> None:
        if finding.place != seen.place:
            self.updated.append(seen._replace(out_of_sight_since=self.now))
        elif self._timer < suspect.since + _GONE_AFTER and self._has_a_run(seen):
            self.later[finding.path] = suspect._replace(due=suspect.since + _GONE_AFTER)
        else:
            self._ledger.seen_files.forget(self._watch, finding.path)

    def _has_a_run(self, seen: SeenFile) -> bool:
        if seen.event_id not in self._is_under_way:
            self._is_under_way[seen.event_id] = self._ledger.events.is_under_way(seen.event_id)
        return self._is_under_way[seen.event_id]


def _digest_of(path: str, status: os.stat_result) -> int:
    return hash((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
