"""Checking an upstream repository, and recording its ref tips in the ledger. Drivers and commands both do it."""

from collections.abc import Collection
from contextlib import suppress

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.records import Upstream
from ontick_driver.remote.export import keep_approved_copy
from ontick_driver.remote.fingerprints import missing_fingerprints
from ontick_driver.remote.git import GitError
from ontick_driver.remote.repository import Repository, Unreachable
from ontick_registry.errors import OntickError
from ontick_registry.gitref import GitRef
from ontick_registry.home import Home


def look(ledger: Ledger, home: Home, sources: Collection[tuple[GitRef, str | None]], now: int) -> None:
    """Resolve the refs, and fetch the pins, of sources in one repository. Failures are recorded, not raised."""
    any_source = next(iter(sources))[0]
    repository = Repository(home, any_source)
    tips: dict[GitRef, str | OntickError] = {}
    failure = None
    try:
        refs = repository.list_refs()
        for source in {source._replace(subfolder="") for source, _ in sources}:
            try:
                tips[source] = repository.resolve(refs, source.ref).commit
            except Unreachable:
                raise
            except OntickError as error:
                tips[source] = error
        for absent in {pin for _, pin in sources if pin and not repository.has(pin)}:
            lacking = OntickError(f"{any_source.url} has no commit {absent}.")
            tips[any_source._replace(ref=absent)] = repository.obtain(refs, absent) or lacking
    except OntickError as error:
        failure = str(error)
    for source, pin in sources:
        if ledger.trust.covers(source, pin) and pin:
            with suppress(OntickError):  # Its runs say what is wrong.
                keep_approved_copy(home, source, pin)
    _save_fingerprints(ledger, repository, sources, [tip for tip in tips.values() if isinstance(tip, str)])
    with ledger.transaction():
        failures = ledger.upstreams.get(any_source.repository).failures + 1 if failure else 0
        ledger.upstreams.save(Upstream(ledger.identity, any_source.repository, now, failures, failure))
        for source, tip in tips.items():
            if isinstance(tip, OntickError):
                ledger.ref_tips.note(source, now, sha=None, error=str(tip))
            else:
                ledger.ref_tips.note(source, now, sha=tip, error=None)


def compare_with_tip(ledger: Ledger, home: Home, source: GitRef, commit: str) -> None:
    """Without the network, record what tells whether a fetched commit differs from the ref's last known tip."""
    tip = ledger.ref_tips.get(source)
    _save_fingerprints(ledger, Repository(home, source), [(source, commit)], [tip.sha] if tip and tip.sha else [])


def _save_fingerprints(
    ledger: Ledger, repository: Repository, sources: Collection[tuple[GitRef, str | None]], tips: list[str]
) -> None:
    """This goes before a new tip is recorded, or a driver would take it for a change in between."""
    with suppress(GitError):  # A commit with no fingerprint counts as a change, and its review says what is wrong.
        if fingerprints := missing_fingerprints(ledger, repository, sources, tips):
            with ledger.transaction():
                for fingerprint in fingerprints:
                    ledger.fingerprints.save(fingerprint)
