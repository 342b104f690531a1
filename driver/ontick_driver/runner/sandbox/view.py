"""The part of the file system that a confined run sees."""

import os
from enum import IntEnum
from typing import NamedTuple

_MOST_LINKS = 40  # As Linux allows in one path.


class Level(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


class Layer(NamedTuple):
    path: str
    level: Level


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class View:
    """Nothing is visible until it is shown. Of the rules for a path and its parents, the deepest holds."""

    def __init__(self) -> None:
        self.links: dict[str, str] = {}  # The symlinks on the way to what is shown, with their targets.
        self._levels: dict[str, Level] = {}  # By real path.

    def hide(self, path: str) -> None:
        if os.path.isdir(path) and path != "/":
            self._levels.setdefault(os.path.realpath(path), Level.HIDDEN)

    def show(self, path: str, level: Level = Level.READ) -> str | None:
        """Returns its real path. Show what is writable first: a link in there is never followed, which gives None."""
        real = self.follow(path)
        if real is not None and self.level_of(real) is not Level.WRITE:
            self._levels[real] = max(level, self._levels.get(real, level))
        return real

    def follow(self, path: str) -> str | None:
        """As `show`, but only the links on the way are made visible. None if the path is missing."""
        links: dict[str, str] = {}
        real = "/"
        names = path.split("/")[::-1]
        for _ in range(len(names) + _MOST_LINKS * 100):
            if not names:
                self.links |= links
                return real
            candidate = os.path.normpath(os.path.join(real, names.pop()))
            try:
                target = os.readlink(candidate)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                return None
            except OSError:  # It is no link.
                real = candidate
                continue
            if self.level_of(real) is Level.WRITE:
                return None
            links[candidate] = target
            names += target.split("/")[::-1]
            if os.path.isabs(target):
                real = "/"
        return None

    def level_of(self, real_path: str) -> Level:
        while real_path not in self._levels and real_path != "/":
            real_path = os.path.dirname(real_path)
        return self._levels.get(real_path, Level.HIDDEN)

    def layers(self) -> list[Layer]:
        """The rules that change something, parents first. None lies in a writable one, where a run could move it."""
        kept = View()
        for path in sorted(self._levels, key=len):
            around = kept.level_of(path)
            if around is not Level.WRITE and around is not self._levels[path]:
                kept._levels[path] = self._levels[path]
        return [Layer(path, level) for path, level in kept._levels.items()]
