"""The files that a pool's run leaves on the host that ran it. Its logs go on to the database, for any host to read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ontick_driver.model.records import WHOLE_LOG, LogChunk
from ontick_driver.model.runs import Run
from ontick_driver.runner.logs import LogReader, delete_log, log_path, step_log_path
from ontick_driver.runner.output import has_output
from ontick_registry.home import Home

_MOST_ENTRIES_READ = 1000


class LogUpload:
    """One attempt's logs on this host, and how far they have been read."""

    def __init__(self, home: Home, run: Run) -> None:
        self._run_id = run.id
        self._attempt = run.attempt
        self._path = log_path(home, run.id, run.attempt)
        self._readers = {WHOLE_LOG: LogReader(self._path)}

    def new_chunks(self) -> Iterator[LogChunk]:
        with suppress(FileNotFoundError):
            positions = {int(name) for name in os.listdir(f"{self._path}.steps") if name.isdigit()}
            for position in positions - self._readers.keys():
                self._readers[position] = LogReader(step_log_path(self._path, position))
        for part, reader in self._readers.items():
            for start, data in reader.pieces():
                yield LogChunk(self._run_id, self._attempt, part, start, data)

    def discard(self) -> None:
        delete_log(self._path)


def has_left_state(home: Home, run_id: str) -> bool:
    """If so, a later attempt elsewhere would repeat its durable steps, or miss its earlier steps' files."""
    return has_output(home, run_id) or _has_durable_state(home.journals / run_id)


def _has_durable_state(journal: Path) -> bool:
    """This is asked under the pool's lock, so a journal with many entries is taken to have some."""
    with suppress(OSError), os.scandir(journal) as entries:
        names = [entry.name for entry in islice(entries, _MOST_ENTRIES_READ)]
        return len(names) == _MOST_ENTRIES_READ or any(name.endswith((".count", ".sleep")) for name in names)
    return False


def keep_track_of_files(home: Home, identity: str, run_id: str) -> None:
    """Whichever host prunes a run, the one that ran it has to remove the files that it left."""
    if has_output(home, run_id) or (home.journals / run_id).exists():
        with suppress(OSError):
            (home.pooled_runs / identity / run_id).touch()
