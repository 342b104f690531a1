"""Opening and syncing files."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    BINARY = os.O_BINARY
    READ = os.O_RDONLY | os.O_BINARY
else:
    BINARY = 0
    READ = os.O_RDONLY | os.O_NONBLOCK  # A named pipe must not block its reader.


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
