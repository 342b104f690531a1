"""Which of a repository's refs a source means."""

import re
from collections.abc import Mapping

_VERSION = re.compile(r"v?([0-9]{1,9}(?:\.[0-9]{1,9})*)")


def parse_listing(listing: str) -> dict[str, str]:
    """`ls-remote` output as name → commit. An annotated tag is peeled: its `^{}` line follows its own."""
    pairs = (line.split("\t", 1) for line in listing.split("\n") if "\t" in line)
    return {name.removesuffix("^{}"): commit for commit, name in pairs}


def choose(refs: Mapping[str, str], wanted: str) -> str | None:
    """The tag of that name, else the highest version under it, else the branch. No name is the highest version."""
    if wanted and f"refs/tags/{wanted}" in refs:
        return f"refs/tags/{wanted}"
    prefix = _version(wanted) if wanted else ()
    if prefix is not None:
        versions = {name: _version(name.removeprefix("refs/tags/")) for name in refs if name.startswith("refs/tags/")}
        under = [(version, name) for name, version in versions.items() if version and version[: len(prefix)] == prefix]
        if under:
            return max(under)[1]
    candidates = (f"refs/heads/{wanted}", wanted) if wanted else ("HEAD",)
    return next((name for name in candidates if name in refs), None)


def _version(name: str) -> tuple[int, ...] | None:
    """None for a pre-release, and for a bare number, which is more often a build or a date."""
    match = _VERSION.fullmatch(name)
    return tuple(map(int, match[1].split("."))) if match and not name.isdigit() else None


def label(name: str) -> str:
    return "the default branch" if name == "HEAD" else re.sub(r"^refs/(tags|heads)/", "", name)
