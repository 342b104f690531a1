"""The settings in `config.toml`."""

import os
import re
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from ontick_registry import values
from ontick_registry.alerting import Notify, parse_address, parse_notify
from ontick_registry.durations import MINUTE, SECOND, parse_duration
from ontick_registry.errors import Invalid
from ontick_registry.text import decode, read_bytes


class Config(Struct, frozen=True):
    max_parallel: int = 64
    path: str | None = None
    upstream_poll: int = 5 * MINUTE
    secrets_dir: str | None = None
    notify: Notify = Notify()
    heartbeat_url: str | None = None
    heartbeat_every: int = MINUTE
    keep_awake: bool = True
    keep_runs: int = 1000
    keep_days: int = 90
    max_log_mib: int = 8
    database_url: str | None = None
    pool_lease: int = 30 * SECOND


def _search_path(value: object) -> str:
    folders = value if isinstance(value, list) else values.text(value).split(os.pathsep)
    if any("$" in values.raw_text(folder) for folder in folders):
        raise Invalid("variables are not expanded here", "List the folders themselves; ~ stands for your home")
    return os.pathsep.join(values.path(folder) for folder in folders if folder)


def parse_database_url(value: object) -> str:
    """No message quotes it. An unescaped @ or / would make part of the password the host's name, which errors do."""
    url = value.strip() if isinstance(value, str) else ""
    if not (url.isprintable() and re.fullmatch(r"postgres(ql)?://([^@/?\[\]]*@)?[^@]*", url)):
        fix = "Write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE, with @ as %40 and / as %2F in a password"
        raise Invalid("this is not a PostgreSQL URL", fix)
    return url


_READERS: dict[str, Callable[[object], Any]] = {
    "max_parallel": partial(values.whole_number, least=1, most=4096),
    "path": _search_path,
    "upstream_poll": partial(parse_duration, least=SECOND),
    "secrets_dir": values.path,
    "notify": parse_notify,
    "heartbeat_url": parse_address,
    "heartbeat_every": partial(parse_duration, least=SECOND),
    "keep_awake": values.boolean,
    "keep_runs": partial(values.whole_number, least=1),
    "keep_days": partial(values.whole_number, least=1, most=36_500),
    "max_log_mib": partial(values.whole_number, least=1, most=4096),
    "database_url": parse_database_url,
    "pool_lease": partial(parse_duration, least=3 * SECOND),
}


def parse_config(text: str) -> Config:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"this is not TOML: {error}", 'Write one setting a line, like path = "/usr/bin"') from None
    settings = {}
    for name, value in values.known_fields(document.items(), _READERS):
        try:
            settings[name] = _READERS[name](value)
        except Invalid as error:
            raise error.at(field=name) from None
    return Config(**settings)


def load_config(file: Path) -> Config:
    try:
        return parse_config(decode(read_bytes(file)))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise Invalid(f"it cannot be read ({error.strerror})", "Check its permissions", file=str(file)) from None
    except Invalid as error:
        raise error.at(file=file) from None
