"""Run logs: live, and capped by keeping the head and the tail.

An attempt's first half-cap of output is `<run>.<attempt>.log`. Further output goes to pieces in a folder beside it,
each named by its offset in the whole, of which only the newest stay. So a reader can follow by offset, and the tail
is on disk even if the driver is killed.
"""

import os
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from ontick_registry.home import Home

_TAIL_PIECES = 4
_CHUNK = 256 * 1024


def log_path(home: Home, run_id: str, attempt: int) -> str:
    return f"{home.logs}{os.sep}{run_id}.{attempt}.log"


def delete_log(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
    shutil.rmtree(f"{path}.tail", ignore_errors=True)


class LogWriter:
    """A log that cannot be written loses output, never the run; `error` then says why."""

    def __init__(self, path: str, cap: int) -> None:
        self.error: OSError | None = None
        self._path, self._piece_size = path, max(1, cap // 2 // _TAIL_PIECES)
        self._offset, self._piece_end = 0, cap // 2
        self._file: int | None = None
        self._pieces: deque[str] = deque()

    def write(self, output: bytes) -> None:
        while output:
            try:
                written = os.write(self._open(), output[: self._piece_end - self._offset])
            except OSError as error:
                self.error = error
                return
            self._offset += written
            output = output[written:]

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError):
                os.close(file)

    def _open(self) -> int:
        if self._offset == self._piece_end:
            self.close()
            os.makedirs(f"{self._path}.tail", 0o700, exist_ok=True)
            self._pieces.append(os.path.join(f"{self._path}.tail", str(self._offset)))
            self._piece_end += self._piece_size
            if len(self._pieces) > _TAIL_PIECES:
                os.unlink(self._pieces.popleft())
        if self._file is None:
            path = self._pieces[-1] if self._pieces else self._path
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        return self._file


class LogReader:
    def __init__(self, path: str) -> None:
        self._path, self._offset = path, 0

    def read(self) -> Iterator[bytes]:
        """What has been written since the last call."""
        pieces = [(0, self._path)]
        with suppress(FileNotFoundError):
            tail = f"{self._path}.tail"
            pieces += sorted((int(name), os.path.join(tail, name)) for name in os.listdir(tail) if name.isdigit())
        for start, path in pieces:
            with suppress(FileNotFoundError), open(path, "rb") as file:
                if start > self._offset:
                    yield f"\n[ontick: {start - self._offset:,} bytes left out]\n".encode()
                    self._offset = start
                file.seek(self._offset - start)
                while chunk := file.read(_CHUNK):
                    self._offset += len(chunk)
                    yield chunk


class RunLog:
    """All of a run's attempts, in order."""

    def __init__(self, home: Home, run_id: str) -> None:
        self._home, self._run_id, self._attempt = home, run_id, 1
        self._reader = LogReader(log_path(home, run_id, 1))

    def read(self, attempts: int) -> Iterator[bytes]:
        yield from self._reader.read()
        while self._attempt < attempts and os.path.exists(
            path := log_path(self._home, self._run_id, self._attempt + 1)
        ):
            self._attempt += 1
            self._reader = LogReader(path)
            yield f"[ontick: attempt {self._attempt}]\n".encode()
            yield from self._reader.read()
