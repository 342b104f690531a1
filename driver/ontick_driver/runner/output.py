"""A run's output folder. It is there while the run goes on, and stays only if the run put something in it."""

import os
from contextlib import suppress

from ontick_registry.home import Home


def output_folder(home: Home, run_id: str) -> str:
    return f"{home.output}{os.sep}{run_id}"


def make_folder(folder: str) -> None:
    try:
        os.mkdir(folder, 0o700)
    except (FileExistsError, FileNotFoundError):
        os.makedirs(folder, 0o700, exist_ok=True)


def has_output(home: Home, run_id: str) -> bool:
    folder = output_folder(home, run_id)
    with suppress(OSError), os.scandir(folder) as files:
        return any(files) and not os.path.islink(folder)
    return False


def remove_if_empty(*folders: str) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)
