"""Replacing a file so that a reader, or a crash, finds the old content or the new and nothing between."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from ontick_registry.host.files import BINARY, sync_folder


def write_atomically(path: Path, content: bytes, *, mode: int = 0o600) -> None:
    """A symlink stays one, and an existing file keeps its permissions."""
    target = Path(os.path.realpath(path))
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(target.stat().st_mode)
    draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            draft.chmod(mode)
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None
    sync_folder(target.parent)
