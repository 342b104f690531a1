"""What has been approved, and what upstream was last seen to hold."""

from ontick_driver.ledger.store import Table
from ontick_driver.model.records import Approval, Sighting, Upstream
from ontick_registry.durations import MINUTE
from ontick_registry.gitref import GitRef


class Trust(Table[Approval]):
    name, key, record = "trust", ("queue", "repository", "subfolder", "sha"), Approval

    def covers(self, source: GitRef, commit: str | None) -> bool:
        clause = "queue = ? AND repository = ? AND subfolder = ? AND sha = ?"
        return self._first(clause, self._queue, source.repository, source.subfolder, commit) is not None

    def all(self) -> list[Approval]:
        return self._where("queue = ? ORDER BY repository, subfolder, approved_at", self._queue)


class Upstreams(Table[Upstream]):
    name, key, record = "upstreams", ("queue", "repository"), Upstream

    def get(self, repository: str) -> Upstream:
        return self._first("queue = ? AND repository = ?", self._queue, repository) or Upstream(self._queue, repository)


class Sightings(Table[Sighting]):
    name, key, record = "sightings", ("queue", "repository", "ref"), Sighting

    def get(self, source: GitRef) -> Sighting | None:
        return self._first("queue = ? AND repository = ? AND ref = ?", self._queue, source.repository, source.ref)

    def note(self, source: GitRef, seen_at: int, *, sha: str | None, error: str | None = None) -> None:
        """A slow look that began before a quicker one does not overwrite it."""
        known = self.get(source)
        if known is None or not 0 < known.seen_at - seen_at < 15 * MINUTE:
            self.save(Sighting(self._queue, source.repository, source.ref, seen_at, sha, error))
