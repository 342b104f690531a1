"""The settings that hold: those of `config.toml` or, while that is invalid, the last good ones that a driver read."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ontick_registry.atomic import write_atomically
from ontick_registry.config import Config, load_config
from ontick_registry.errors import Invalid
from ontick_registry.home import Home

_LAST_GOOD = "last-good-config.json"


def config_in_force(home: Home) -> tuple[Config, str | None]:
    """With what is wrong with the file."""
    try:
        return load_config(home.config), None
    except Invalid as error:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode((home.state / _LAST_GOOD).read_bytes(), type=Config), str(error)
        return Config(), str(error)


def keep_as_last_good(home: Home, config: Config) -> None:
    """Less the database's URL, which is only ever taken from the file."""
    path = home.state / _LAST_GOOD
    content = msgspec.json.encode(replace(config, database_url=None))
    with suppress(OSError):
        if not path.exists() or path.read_bytes() != content:
            write_atomically(path, content)
