"""The watches, and the files that each has seen. A path is stored quoted, since it need not be text."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import quote, unquote_to_bytes

from ontick_driver.ledger.store import Store, Table, placeholders
from ontick_driver.model.watches import Place, SeenFile, Watch

_BATCH = 500
_COLUMNS = "folder, name, stamp, device, root, event_id, out_of_sight_since"
_THIS_FILE = "watch_id = ? AND folder_key = ? AND name = ?"


class Watches(Table[Watch]):
    name = "watches"
    key = ("schedule_id", "identity")
    record = Watch

    def get(self, schedule_id: str) -> Watch | None:
        return self._first("schedule_id = ? AND queue = ?", schedule_id, self._identity)

    def schedule_ids(self) -> set[str]:
        return set(self._column("SELECT schedule_id FROM watches WHERE queue = ?", self._identity))


class SeenFiles:
    def __init__(self, store: Store) -> None:
        self._store = store

    def folders(self, watch: Watch) -> list[str]:
        rows = self._store.execute("SELECT DISTINCT folder FROM seen_files WHERE watch_id = ?", (watch.id,))
        return [_unquoted(folder) for (folder,) in rows]

    def in_folder(self, watch: Watch, folder: str) -> dict[str, SeenFile]:
        """By path. It is read in pages, so that other threads get their turn."""
        found: dict[str, SeenFile] = {}
        last = ""
        while page := self._where(watch, folder, f"name > ? ORDER BY name LIMIT {_BATCH}", [last]):
            found |= page
            last = _quoted(os.path.basename(next(reversed(page))))
        return found

    def at(self, watch: Watch, paths: Iterable[str]) -> dict[str, SeenFile]:
        by_folder = defaultdict(list)
        for folder, name in map(os.path.split, paths):
            by_folder[folder].append(_quoted(name))
        found: dict[str, SeenFile] = {}
        for folder, names in by_folder.items():
            for start in range(0, len(names), _BATCH):
                some = names[start : start + _BATCH]
                found |= self._where(watch, folder, f"name IN ({placeholders(some)})", some)
        return found

    def save(self, watch: Watch, files: Sequence[SeenFile]) -> None:
        changes = ", ".join(f"{column} = excluded.{column}" for column in _COLUMNS.split(", ")[2:])
        for start in range(0, len(files), _BATCH):
            rows = [_row(watch, file) for file in files[start : start + _BATCH]]
            values = ", ".join([f"({placeholders(rows[0])})"] * len(rows))
            sql = f"""INSERT INTO seen_files (watch_id, folder_key, {_COLUMNS}) VALUES {values}
                ON CONFLICT (watch_id, folder_key, name) DO UPDATE SET {changes}"""
            self._store.execute(sql, [value for row in rows for value in row])

    def forget(self, watch: Watch, path: str) -> None:
        folder, name = os.path.split(path)
        self._store.execute(f"DELETE FROM seen_files WHERE {_THIS_FILE}", (watch.id, _key(folder), _quoted(name)))

    def delete_unused(self, out_of_sight_before: int) -> bool:
        """Some of those whose watch has gone, or that are long out of sight. Returns whether there may be more."""
        sql = "SELECT watch_id FROM seen_files WHERE watch_id > ? ORDER BY watch_id LIMIT 1"
        watch_id = ""
        while following := self._store.execute(sql, (watch_id,)):
            [(watch_id,)] = following
            if not self._store.execute("SELECT 1 FROM watches WHERE id = ?", (watch_id,)):
                return self._delete_some("watch_id = ?", watch_id)
        return self._delete_some("out_of_sight_since < ?", out_of_sight_before)

    def _delete_some(self, clause: str, parameter: object) -> bool:
        key = "watch_id, folder_key, name"
        some = f"SELECT {key} FROM seen_files WHERE {clause} LIMIT {_BATCH}"
        return bool(self._store.execute(f"DELETE FROM seen_files WHERE ({key}) IN ({some}) RETURNING 1", (parameter,)))

    def _where(self, watch: Watch, folder: str, clause: str, parameters: Sequence[str]) -> dict[str, SeenFile]:
        sql = f"SELECT {_COLUMNS} FROM seen_files WHERE watch_id = ? AND folder_key = ? AND {clause}"
        found = {}
        for _, name, stamp, device, root, event_id, since in self._store.execute(
            sql, (watch.id, _key(folder), *parameters)
        ):
            path = os.path.join(folder, _unquoted(name))
            found[path] = SeenFile(path, stamp, Place(device, root), event_id, since)
        return found


def _row(watch: Watch, file: SeenFile) -> tuple[object, ...]:
    folder, name = os.path.split(file.path)
    where = (watch.id, _key(folder), _quoted(folder), _quoted(name))
    return *where, file.stamp, *file.place, file.event_id, file.out_of_sight_since


def _key(folder: str) -> str:
    """PostgreSQL refuses a long key."""
    return hashlib.blake2b(os.fsencode(folder), digest_size=12).hexdigest()


def _quoted(path: str) -> str:
    return quote(os.fsencode(path))


def _unquoted(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(text))
