"""The logs and output folders in a home: how much room each takes, and deleting one while its run stays on record."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ontick_driver.runner.logs import Part, note_as_deleted
from ontick_driver.system.untrusted_files import remove_tree, room_taken, tree_size
from ontick_registry.home import Home

_LOG = re.compile(r"([0-9a-f]{16})\.\d+\.log(\.tail|\.steps)?")
_OUTPUT = re.compile(r"([0-9a-f]{16})")


class RunFile(NamedTuple):
    """A file of a run's log, a folder of pieces of it, or its output folder."""

    changed_at: float
    size: int
    run_id: str
    part: Part
    path: str


def folder_of(home: Home, part: Part) -> Path:
    return home.logs if part is Part.LOG else home.output


def run_files(home: Home) -> Iterator[RunFile]:
    """Those that take any room. Whatever else has been put in these folders is not Ontick's to delete."""
    for part, pattern in ((Part.LOG, _LOG), (Part.OUTPUT, _OUTPUT)):
        with suppress(FileNotFoundError), os.scandir(folder_of(home, part)) as entries:
            for entry in entries:
                if (name := pattern.fullmatch(entry.name)) and not entry.is_symlink():
                    with suppress(FileNotFoundError):
                        if size := _size(entry):
                            yield RunFile(entry.stat().st_mtime, size, name[1], part, entry.path)


def _size(entry: os.DirEntry[str]) -> int:
    return tree_size(entry.path) if entry.is_dir() else room_taken(entry.stat())


def delete(home: Home, file: RunFile) -> bool:
    """Returns whether it is gone. A log's first file is only emptied, since it proves that its process started."""
    if os.path.isdir(file.path):
        remove_tree(file.path)
        if os.path.lexists(file.path):
            return False
    elif file.part is Part.OUTPUT:
        return False  # It has gone, or the run has put something else in its place.
    else:
        try:
            os.truncate(file.path, 0)
        except OSError:
            return False
    note_as_deleted(home, file.run_id, file.part)
    return True
