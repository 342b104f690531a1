"""What has been approved, and what upstream was last seen to hold."""

from ontick_driver.ledger.store import Table
from ontick_driver.model.records import Approval, RefTip, Upstream
from ontick_registry.durations import MINUTE
from ontick_registry.gitref import GitRef


class Trust(Table[Approval]):
    name = "trust"
    key = ("identity", "repository", "subfolder", "sha")
    record = Approval

    def get(self, source: GitRef, commit: str | None) -> Approval | None:
        clause = "queue = ? AND repository = ? AND subfolder = ? AND sha = ?"
        return self._first(clause, self._identity, source.repository, source.subfolder, commit)

    def covers(self, source: GitRef, commit: str | None) -> bool:
        return self.get(source, commit) is not None

    def newest(self, source: GitRef) -> Approval | None:
        """Of any commit of this workflow."""
        clause = "queue = ? AND repository = ? AND subfolder = ? ORDER BY approved_at DESC"
        return self._first(clause, self._identity, source.repository, source.subfolder)

    def all(self) -> list[Approval]:
        return self._where("queue = ? ORDER BY repository, subfolder, approved_at", self._identity)


class Upstreams(Table[Upstream]):
    name = "upstreams"
    key = ("identity", "repository")
    record = Upstream

    def get(self, repository: str) -> Upstream:
        stored = self._first("queue = ? AND repository = ?", self._identity, repository)
        return stored or Upstream(self._identity, repository)


class RefTips(Table[RefTip]):
    name = "sightings"
    key = ("identity", "repository", "ref")
    record = RefTip

    def get(self, source: GitRef) -> RefTip | None:
        return self._first("queue = ? AND repository = ? AND ref = ?", self._identity, source.repository, source.ref)

    def note(self, source: GitRef, seen_at: int, *, sha: str | None, error: str | None = None) -> None:
        """A slow look that began before a quicker one does not overwrite it."""
        known = self.get(source)
        if known is None or not 0 < known.seen_at - seen_at < 15 * MINUTE:
            self.save(RefTip(self._identity, source.repository, source.ref, seen_at, sha, error))
