"""Whose a schedule is. An identity is the text ontick.user.NAME or ontick.service.POOL."""

import re
import sys

from ontick_registry import values
from ontick_registry.errors import Invalid, quoted

_USER = "ontick.user."
_SERVICE = "ontick.service."
_FORMS = 'Write {"Person": {"user_id": "NAME"}} or {"Service": {"pool": "NAME"}}'


def user_identity(user: str) -> str:
    return sys.intern(_USER + user)


def pool_identity(pool: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", pool):
        raise Invalid(f"{quoted(pool)} is not a pool name", "Use letters, digits, dots, dashes and underscores")
    return sys.intern(_SERVICE + pool)


def pool_of(identity: str) -> str | None:
    return identity.removeprefix(_SERVICE) if identity.startswith(_SERVICE) else None


def parse_identity(value: object) -> str:
    if isinstance(value, str):
        if match := re.fullmatch(r".+?\.(user|service)\.(.+)", values.text(value), re.IGNORECASE | re.DOTALL):
            return user_identity(match[2]) if match[1].lower() == "user" else pool_identity(match[2])
    elif isinstance(value, dict) and len(value) == 1:
        [(kind, inner)] = value.items()
        if isinstance(inner, dict) and len(inner) == 1:
            [(key, name)] = inner.items()
            form = values.field_name(kind), values.field_name(key)
            if form == ("person", "user_id"):
                return user_identity(values.text(values.label(name)))
            if form == ("service", "pool"):
                return pool_identity(values.label(name))
    raise Invalid(f"{quoted(value)} is not an identity", _FORMS)


def identity_document(identity: str) -> dict[str, dict[str, str]]:
    pool = pool_of(identity)
    return {"Service": {"pool": pool}} if pool else {"Person": {"user_id": identity.removeprefix(_USER)}}


def shared_flag(identity: str) -> str:
    """What a suggested command needs at its end to act for this identity."""
    return f" --shared {pool}" if (pool := pool_of(identity)) else ""
