"""Where the crons in use read the same crontab differently, and which of them a machine has."""

import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple


class Cron(NamedTuple):
    name: str
    path: str = "/usr/bin:/bin"
    options: str = ""  # The letters that may follow a dash before the command.
    halves_backslashes: bool = False
    reads_cron_tz: bool = False


DEBIAN = Cron("Debian's cron", halves_backslashes=True)
MACOS = Cron("the cron of macOS", halves_backslashes=True)
CRONIE = Cron("cronie", path="/usr/bin:/bin:/usr/sbin:/sbin", options="n", reads_cron_tz=True)
# Its jobs inherit the PATH of whatever started it. It also differs in %, #, variables and days: see where it is named.
BUSYBOX = Cron("BusyBox's cron", path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
# For a file, which any cron may have been meant to read. The options are those of the BSDs.
UNKNOWN = Cron("cron", options="nqs", reads_cron_tz=True)

# Text that only one cron's `crontab` program holds.
_MARKS = {rb"cronie \d": CRONIE, rb"CRONTAB_NOHEADER": DEBIAN, rb"BusyBox v\d": BUSYBOX}


def installed_cron() -> Cron:
    """Told from the `crontab` program's file, since the crons share no option that prints a version."""
    program = os.path.realpath(shutil.which("crontab") or os.devnull)
    if os.path.basename(program) in ("busybox", "bbsuid"):  # Alpine's cannot be read.
        return BUSYBOX
    if sys.platform == "darwin" and program == "/usr/bin/crontab":
        return MACOS
    try:
        content = Path(program).read_bytes()
    except OSError:
        return UNKNOWN
    return next((cron for mark, cron in _MARKS.items() if re.search(mark, content)), UNKNOWN)
