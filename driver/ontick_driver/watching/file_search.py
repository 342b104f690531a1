"""Finding the files that globs match, and how each one stands."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath

from ontick_driver.model.watches import Finding, Place
from ontick_driver.runner.file_states import NOT_THERE, device_of, examine
from ontick_registry.errors import explain_os_error
from ontick_registry.schedules.globs import FolderGlobs, Globs

MOST_FILES = 500_000  # Matching files and folders searched, together, for one schedule.

Listing = Iterator[tuple[str, os.stat_result]]  # Paths of regular files.


class TooManyFiles(Exception):
    def __init__(self) -> None:
        self.problem = f"its globs cover over {MOST_FILES:,} files and folders"
        self.fix = "Narrow them, or move old files away"
        super().__init__(f"{self.problem}. {self.fix}")


def _identity_of(folder: str | Path) -> str:
    try:
        status = os.stat(folder)
    except OSError:
        return ""
    return f"{status.st_dev} {status.st_ino}"


class FileSearch:
    """One search. It never enters Ontick's own home, even through a link."""

    def __init__(self, globs: Globs, home: Path) -> None:
        self._globs = globs
        self._home = os.path.realpath(home)
        self._places: dict[str, Place] = {}
        self._inner: dict[str, FolderGlobs] = {}  # Of the folder that was last listed.
        self._count = 0
        self.problem: str | None = None  # The first folder that could not be read.

    def place_of(self, folder: str) -> Place:
        if folder not in self._places:
            roots = [root for root in self._globs.roots if PurePath(folder).is_relative_to(root)]
            self._places[folder] = Place(device_of(folder), _identity_of(max(roots, key=len, default="")))
        return self._places[folder]

    def examine(self, path: str) -> Finding:
        return examine(path, self.place_of(os.path.dirname(path)))

    def folders(self, starts: Iterable[str]) -> Iterator[tuple[str, Callable[[], Listing]]]:
        """Each folder, with a way to list its matching files. Those inside it follow once it has been listed."""
        ahead = {start: self._globs.at(start) for start in starts}
        done = set()
        while ahead:
            folder, globs = ahead.popitem()
            if folder in done or PurePath(os.path.realpath(folder)).is_relative_to(self._home):
                continue
            done.add(folder)
            self._inner = {}
            counted = self._count + 1

            def listing(folder: str = folder, globs: FolderGlobs = globs, counted: int = counted) -> Listing:
                self._count = counted  # A folder may be listed twice.
                return self._list(folder, globs)

            yield folder, listing
            ahead |= self._inner

    def _list(self, folder: str, globs: FolderGlobs) -> Listing:
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if self._count > MOST_FILES:
                        raise TooManyFiles
                    if status := self._visit(entry, globs):
                        self._count += 1
                        yield entry.path, status
        except NOT_THERE:
            pass
        except OSError as error:
            self.problem = self.problem or f"it cannot read a folder: {explain_os_error(error).rstrip('.')}"

    def _visit(self, entry: os.DirEntry[str], globs: FolderGlobs) -> os.stat_result | None:
        try:
            if globs.goes_deeper and entry.is_dir():
                inner = globs.inside(entry.name, is_link=entry.is_symlink())
                if inner.is_watched:
                    self._inner[entry.path] = inner
            elif globs.matches_file(entry.name) and entry.is_file():
                return entry.stat()
        except OSError:  # It has just gone, or is a link that leads nowhere.
            pass
        return None
