"""The logs and output folders in a home: how much room each takes, and deleting one while its run stays on record."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ontick_driver.runner.logs import Part, note_as_deleted
from ontick_registry.home import Home

_LOG = re.compile(r"([0-9a-f]{16})\.\d+\.log(\.tail|\.steps)?")
_OUTPUT = re.compile(r"([0-9a-f]{16})")
_BLOCK = 512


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
    if not entry.is_dir():
        return _room_taken(entry.stat())
    size = 0
    for folder, _, names in os.walk(entry.path):
        for name in names:
            with suppress(OSError):
                size += _room_taken(os.lstat(os.path.join(folder, name)))
    return size


def _room_taken(status: os.stat_result) -> int:
    """A sparse file takes less than its length, and a short one more. Windows does not say."""
    blocks: int | None = getattr(status, "st_blocks", None)
    return status.st_size if blocks is None else blocks * _BLOCK


def delete(home: Home, file: RunFile) -> bool:
    """Returns whether it is gone. A log's first file is only emptied, since it proves that its process started."""
    try:
        if os.path.isdir(file.path):
            shutil.rmtree(file.path)
        else:
            os.truncate(file.path, 0)
    except OSError:
        return False
    note_as_deleted(home, file.run_id, file.part)
    return True
