"""Starting a run's process."""

import os
import sys
from contextlib import suppress

from ontick_registry.host.processes import MARKER_DESCRIPTOR

if sys.platform == "win32":
    from ontick_driver.system.windows_spawn import Child
else:
    from ontick_driver.system.posix_spawn import Child

__all__ = ["Child", "is_inside_a_run"]


def is_inside_a_run() -> bool:
    with suppress(OSError):
        if os.readlink(f"/proc/self/fd/{MARKER_DESCRIPTOR}").endswith(".log"):
            return True
    return "ONTICK_RUN_ID" in os.environ
