"""A run's journal: what `ontick step`, `sleep` and `cost` leave for the driver and for the run's later attempts.

It is a folder of small files, so that these commands start quickly and never wait for the ledger's lock.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ontick_registry.atomic import write_atomically

NANO = 10**9  # Costs are whole billionths of a dollar.


class Journal:
    def __init__(self, folder: str, attempt: int) -> None:
        self.folder = folder
        self._attempt = attempt

    def create(self) -> None:
        os.makedirs(self.folder, 0o700, exist_ok=True)

    def exists(self) -> bool:
        return os.path.exists(self.folder)

    def next_key(self, name: str, step_try: str) -> str:
        """The same for the nth use of a name in every attempt and try."""
        self.create()
        stem = _digest(name)
        counter = os.open(
            self._path(f"{stem}.{self._attempt}.{step_try}.count"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600
        )
        try:
            os.write(counter, b".")
            return f"{stem}.{os.lseek(counter, 0, os.SEEK_CUR)}"
        finally:
            os.close(counter)

    def read(self, key: str) -> dict[str, Any] | None:
        with suppress(FileNotFoundError):
            return dict(json.loads(self._path(f"{key}.json").read_bytes()))
        return None

    def write(self, key: str, entry: dict[str, Any]) -> None:
        write_atomically(self._path(f"{key}.json"), json.dumps({**entry, "attempt": self._attempt}).encode())

    def entries(self) -> Iterator[dict[str, Any]]:
        """Those made in this attempt."""
        found = (json.loads(file.read_bytes()) for file in Path(self.folder).glob("*.json"))
        return (entry for entry in found if entry["attempt"] == self._attempt)

    def ask_to_sleep(self, step: str, length: int) -> None:
        write_atomically(self._path(f"{_digest(step)}.{self._attempt}.sleep"), b"%d" % length)

    def sleep_asked_by(self, step: str) -> int | None:
        with suppress(FileNotFoundError):
            return int(self._path(f"{_digest(step)}.{self._attempt}.sleep").read_bytes())
        return None

    def add_cost(self, nanodollars: int) -> None:
        self.create()
        with open(self._path("cost"), "ab") as file:
            file.write(b"%d\n" % nanodollars)

    def cost(self) -> int:
        with suppress(FileNotFoundError):
            return sum(map(int, self._path("cost").read_bytes().split(b"\n")[:-1]))
        return 0

    def _path(self, name: str) -> Path:
        return Path(self.folder, name)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:20]


def dollars(nanodollars: int) -> str:
    whole, _, fraction = f"{nanodollars / NANO:,.9f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"
