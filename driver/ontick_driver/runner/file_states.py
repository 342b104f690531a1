"""How a watched file stands, for a watch that finds it and for an attempt that leaves it."""

import os
import stat

from ontick_driver.model.watches import Finding, Place

NOT_THERE = (FileNotFoundError, NotADirectoryError)


def stamp_of(status: os.stat_result) -> str:
    """Inodes and times of change are left out, because some drives give new ones each time they are mounted."""
    return f"{status.st_size} {status.st_mtime_ns}"


def examine(path: str, place: Place | None = None) -> Finding:
    try:
        status = os.stat(path)
        stamp = stamp_of(status) if stat.S_ISREG(status.st_mode) else None
    except NOT_THERE:
        stamp = None
        place = place and place._replace(device=device_of(os.path.dirname(path)))  # It may be unmounted by now.
    except OSError:
        return Finding(path, None, Place(""))
    return Finding(path, stamp, place or Place(device_of(os.path.dirname(path))))


def device_of(folder: str) -> str:
    try:
        return str(os.stat(folder).st_dev)
    except NOT_THERE:
        above = os.path.dirname(folder)
        return device_of(above) if above != folder else ""
    except OSError:
        return ""
