"""Asking git which files a commit holds for a workflow, so that the ledger alone can tell if they have changed."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from ontick_driver.ledger.fingerprints import Fingerprint
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.remote.git import git
from ontick_driver.remote.repository import Repository
from ontick_registry.gitref import GitRef


def missing_fingerprints(
    ledger: Ledger, repository: Repository, sources: Collection[tuple[GitRef, str | None]], tips: Iterable[str]
) -> list[Fingerprint]:
    """Those that the ledger lacks, of the tips and of each commit that is pinned or approved.

    Every workflow that follows a ref shares its tip, so a tip is taken for all that are known in the repository.
    """
    root = next(iter(sources))[0]._replace(subfolder="")
    approvals = [it for it in ledger.trust.all() if it.repository == root.repository]
    known = {(source.subfolder, pin) for source, pin in sources} | {(it.subfolder, it.sha) for it in approvals}
    subfolders = {subfolder for subfolder, _ in known}.union(ledger.fingerprints.subfolders_in(root.repository))
    wanted = known | {(subfolder, tip) for tip in tips for subfolder in subfolders}
    by_commit: dict[str, list[str]] = defaultdict(list)
    for subfolder, commit in wanted:
        if commit and ledger.fingerprints.get(root._replace(subfolder=subfolder), commit) is None:
            by_commit[commit].append(subfolder)
    return [
        Fingerprint(ledger.identity, root.repository, subfolder, commit, fingerprint)
        for commit, lacking in by_commit.items()
        if repository.has(commit)
        for subfolder, fingerprint in _fingerprints_at(repository.store, commit, lacking).items()
    ]


def _fingerprints_at(store: Path, commit: str, subfolders: Collection[str]) -> dict[str, str]:
    """A tree's id covers the names, bytes and modes of all below it. A single file's mode stands beside its id."""
    entries = {}
    if "" in subfolders:
        entries[""] = f"040000 tree {git(store, 'rev-parse', f'{commit}^{{tree}}').text}"
    if paths := list(filter(None, subfolders)):
        listing = git(store, "ls-tree", "-t", "-z", "--full-tree", commit, "--", *paths)
        for row in listing.data.split(b"\0")[:-1]:
            entry, _, path = os.fsdecode(row).partition("\t")
            entries[path] = entries.get(path, "") + entry  # A malformed tree can hold one name twice.
    return {subfolder: entries.get(subfolder, "") for subfolder in subfolders}
