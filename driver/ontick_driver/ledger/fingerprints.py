"""Which commits of a repository hold the same files for a workflow."""

from msgspec import Struct

from ontick_driver.ledger.store import Table
from ontick_registry.gitref import GitRef

_OF_REPOSITORY = "queue = ? AND repository = ?"


class Fingerprint(Struct, array_like=True, gc=False):
    identity: str
    repository: str
    subfolder: str
    sha: str
    fingerprint: str  # The mode and id of git's tree or blob there. Empty if the commit has no such path.


class Fingerprints(Table[Fingerprint]):
    name = "fingerprints"
    key = ("identity", "repository", "subfolder", "sha")
    record = Fingerprint

    def get(self, source: GitRef, commit: str | None) -> str | None:
        clause = f"{_OF_REPOSITORY} AND subfolder = ? AND sha = ?"
        stored = self._first(clause, self._identity, source.repository, source.subfolder, commit)
        return stored.fingerprint if stored else None

    def are_same(self, source: GitRef, commit: str | None, other: str | None) -> bool:
        """Whether the workflow's files are known to be the same at both commits."""
        if commit == other:
            return True
        fingerprint = self.get(source, commit)
        return fingerprint is not None and fingerprint == self.get(source, other)

    def subfolders_in(self, repository: str) -> list[str]:
        return self._column(
            f"SELECT DISTINCT subfolder FROM fingerprints WHERE {_OF_REPOSITORY}", self._identity, repository
        )
