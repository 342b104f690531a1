"""What is remembered of the files that a schedule watches."""

from typing import NamedTuple

from msgspec import Struct


class Watch(Struct, array_like=True, gc=False):
    """A schedule gets a new one, which has seen nothing, when its globs or its home change."""

    identity: str
    schedule_id: str
    id: str
    globs: str  # As JSON.
    home: str | None  # In a pool, the home that watches.
    since_ns: int  # By the machine's own clock, which is the one that stamps files.
    is_listed: int = 0  # 1 once the files that were already there have been noted.


class Place(NamedTuple):
    """What a file was looked for on. If this changes, a file that is not there may only be out of sight."""

    device: str  # Of its folder, or of the nearest one above that exists.
    root: str = ""  # The identity of the folder at which the search starts.


class Finding(NamedTuple):
    path: str
    stamp: str | None  # Its size and time of modification. None if no file is there.
    place: Place


class SeenFile(NamedTuple):
    path: str
    stamp: str
    place: Place
    event_id: int = 0  # The latest that it caused.
    out_of_sight_since: int | None = None

    def agrees_with(self, finding: Finding) -> bool:
        if finding.stamp is None:
            return self.out_of_sight_since is not None and self.place != finding.place
        return (self.stamp, self.place, self.out_of_sight_since) == (finding.stamp, finding.place, None)
