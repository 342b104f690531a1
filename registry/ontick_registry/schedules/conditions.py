"""`wait_for`: what must hold before a slot or an event starts."""

import os
import re
from enum import StrEnum

from msgspec import Struct

from ontick_registry import values
from ontick_registry.errors import Invalid, quoted, suggest

MAX_CONDITIONS = 20
_FORMS = "Use network, power, drive:PATH, path:PATH or host:NAME:PORT"
_ADDRESS = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-f:.]+(?:%\w+)?)\]|(?P<name>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)):(?P<port>\d+)"
)


class Need(StrEnum):
    NETWORK = "network"
    POWER = "power"
    DRIVE = "drive"
    PATH = "path"
    HOST = "host"


class Condition(Struct, frozen=True, gc=False):
    need: Need
    target: str = ""  # An absolute path, or a host's name or address.
    port: int = 0

    @property
    def words(self) -> str:
        """What follows "waiting for"."""
        match self.need:
            case Need.NETWORK:
                return "the network"
            case Need.POWER:
                return "mains power"
            case Need.DRIVE:
                return f"a drive at {self.target}"
            case Need.PATH:
                return self.target
        return f"{self.target} to answer on port {self.port}"


def parse_wait_for(value: object) -> tuple[Condition, ...]:
    items = value if isinstance(value, list) else [value]
    if len(items) > MAX_CONDITIONS:
        raise Invalid(f"there are over {MAX_CONDITIONS} conditions", "Use fewer")
    return tuple(dict.fromkeys(map(parse_condition, items)))


def parse_condition(value: object) -> Condition:
    written = values.text(value)
    word, colon, rest = written.partition(":")
    word = word.strip().lower()
    if written.startswith(("~", "/")):
        raise Invalid(f"{quoted(written)} does not say what to wait for there", "Put drive: or path: before it")
    if word not in list(Need):
        raise Invalid(f"{quoted(written)} is not a condition", suggest(word, list(map(str, Need)), _FORMS))
    need = Need(word)
    if need in (Need.NETWORK, Need.POWER):
        if colon:
            raise Invalid(f"{need} takes nothing after it", _FORMS)
        return Condition(need)
    if need is Need.HOST:
        return _host(rest.strip())
    if not rest.strip():
        raise Invalid(f"{need} needs a path", f"Write it like {need}:/media/backup")
    if need is Need.DRIVE and os.name == "nt" and re.fullmatch(r"[A-Za-z]:", rest.strip()):
        rest = rest.strip() + os.sep
    return Condition(need, values.path(rest))


def _host(address: str) -> Condition:
    match = _ADDRESS.fullmatch(address.lower()) if len(address) < 300 else None
    if match is None:
        fix = "Write it like host:nas.local:445, with an IPv6 address in square brackets"
        raise Invalid(f"{quoted(address)} is not a host and a port", fix)
    return Condition(Need.HOST, match["ipv6"] or match["name"], values.whole_number(match["port"], least=1, most=65535))
