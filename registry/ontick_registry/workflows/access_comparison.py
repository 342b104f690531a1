"""Comparing one access with another."""

import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from msgspec.structs import replace

from ontick_registry.workflows.access import FULL, NONE, Access, input_name
from ontick_registry.workflows.hosts import parse_host
from ontick_registry.workflows.model import Header


def resolved(access: Access, header: Header, given: Mapping[str, object]) -> Access:
    """With each `input.NAME` replaced by the value given, or else the default. One that has neither stays."""
    known = {parameter.name: parameter.default for parameter in header.parameters} | dict(given)

    def path_of(grant: str) -> str:
        name = input_name(grant)
        value = known.get(name) if name else None
        if not value:
            return grant
        path = os.path.normpath(str(value))
        return os.path.join(os.curdir, path) if input_name(path) else path

    return replace(
        access,
        read=tuple(dict.fromkeys(map(path_of, access.read))),
        write=tuple(dict.fromkeys(map(path_of, access.write))),
    )


def beyond(access: Access, limit: Access) -> Access:
    """The grants that `limit` does not include."""
    if limit.is_full:
        return NONE
    if access.is_full:
        return FULL
    hosts = [parse_host(host) for host in limit.network]
    return Access(
        read=tuple(path for path in access.read if not is_within(path, (*limit.read, *limit.write))),
        write=tuple(path for path in access.write if not is_within(path, limit.write)),
        network=tuple(host for host in access.network if not any(it.covers(parse_host(host)) for it in hosts)),
    )


def includes(limit: Access, access: Access) -> bool:
    return beyond(access, limit) == NONE


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Whether it leads to one of them, or into one."""
    real = _real(path)
    return any(real.is_relative_to(_real(folder)) for folder in folders)


def _real(path: str) -> PurePath:
    expanded = os.path.expanduser(path)
    return PurePath(os.path.realpath(expanded) if os.path.isabs(expanded) else expanded)
