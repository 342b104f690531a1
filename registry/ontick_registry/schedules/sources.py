"""The files behind a schedule's `source`, and telling without reading them whether they have changed."""

import os
from collections.abc import Iterable

from msgspec import Struct

from ontick_registry.errors import Invalid
from ontick_registry.workflows.job import SourceKind, load_source
from ontick_registry.workflows.model import Header

_ABSENT = 0


class Sources(Struct, eq=False):
    """What one source's header was when its files last had this stamp. Entries with the same source share it."""

    paths: tuple[str, ...]
    stamp: int
    header: Header | Invalid | None

    def is_current(self) -> bool:
        return _joint_stamp(self.paths) == self.stamp


def stamp_of(status: os.stat_result) -> int:
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def _joint_stamp(paths: Iterable[str]) -> int:
    stamps = []
    for path in paths:
        try:
            stamps.append(stamp_of(os.stat(path)))
        except OSError:
            stamps.append(_ABSENT)
    return hash(tuple(stamps))


def read_sources(source: str, kind: SourceKind | None) -> Sources:
    try:
        workflow = load_source(source, kind)
    except Invalid as error:
        paths = (source, error.file or source, os.path.dirname(error.file or source))
        return Sources(paths, _joint_stamp(paths), error.at())  # A copy, which holds no traceback in memory.
    return Sources(workflow.files, _joint_stamp(workflow.files), workflow.header)


def unapproved_sources(path: str) -> Sources:
    """Current for as long as there is no approved copy at `path`."""
    return Sources((path,), hash((_ABSENT,)), None)
