"""Reading and changing `config.toml`, keeping its comments."""

import os
from collections.abc import Mapping

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ontick_driver.usecases.workspace import Workspace
from ontick_registry.atomic import write_atomically
from ontick_registry.config import load_config, parse_config
from ontick_registry.text import decode, read_bytes
from ontick_registry.values import field_name


def _document(space: Workspace) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(decode(read_bytes(space.home.config)) if space.home.config.exists() else "")
    except TOMLKitError:
        load_config(space.home.config)  # Says what is wrong, in the usual words.
        raise


def written_settings(space: Workspace) -> dict[str, str]:
    written = _document(space).unwrap()
    return {
        field_name(key): os.pathsep.join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in written.items()
    }


def change_settings(space: Workspace, changes: Mapping[str, str]) -> None:
    """An empty value goes back to the default."""
    document = _document(space)
    spellings = {field_name(key): key for key in document}
    for name, value in changes.items():
        if value := value.strip():
            document[spellings.get(name, name)] = int(value) if value.isdecimal() else value
        else:
            document.pop(spellings.get(name, name), None)
    parse_config(document.as_string())
    space.home.prepare()
    write_atomically(space.home.config, document.as_string().encode())
