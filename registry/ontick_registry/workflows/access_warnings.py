"""Grants that look narrow, and amount to full access."""

import os
from pathlib import PurePath

from ontick_registry.workflows.access import Access
from ontick_registry.workflows.access_comparison import is_within
from ontick_registry.workflows.access_words import path_in_words

_SHELL_FILES = (
    *("~/.profile", "~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases"),
    *("~/.bashrc.d", "~/.zshenv", "~/.zprofile", "~/.zshrc", "~/.zlogin", "~/.config/fish", "~/.cshrc", "~/.tcshrc"),
    *("/etc/profile", "/etc/profile.d", "/etc/bash.bashrc"),
)
_LOGIN_FILES = (
    *("~/.config/autostart", "~/.config/systemd", "~/.local/share/systemd", "~/.config/environment.d"),
    *("~/.xprofile", "~/.xsessionrc", "~/.xinitrc", "~/Library/LaunchAgents", "/etc/systemd", "/etc/xdg/autostart"),
)
# By what a run could do there. Each is somewhere that programs outside the sandbox take orders from.
_PLACES = {
    "change what your shell runs when it starts": _SHELL_FILES,
    "take your ssh keys, and let others log in as you": ("~/.ssh",),
    "add programs that start by themselves": (*_LOGIN_FILES, "/etc/cron.d", "/var/spool/cron"),
    "change what git runs for you": ("~/.gitconfig", "~/.config/git"),
}
_USUAL_PROGRAM_FOLDERS = ("~/.local/bin", "~/bin")


def warnings_about(access: Access) -> list[str]:
    """`access` has its input filled in."""
    warnings = [
        f"Writing {path_in_words(path)} amounts to full access: it could {danger}."
        for path in access.write
        if (danger := _danger_of_writing(path))
    ]
    if access.network:
        warnings += [
            f"Reading {path_in_words(path)} and connecting to a host amounts to full access: it could send your keys."
            for path in access.read
            if _overlaps(path, "~/.ssh")
        ]
    return warnings


def _danger_of_writing(path: str) -> str | None:
    if is_within("~", [path]):
        return "change any of your files, and what your shell runs"
    for danger, places in _PLACES.items():
        if any(_overlaps(path, place) for place in places):
            return danger
    if _reaches_git_hooks(path):
        return "add hooks that git runs for you"
    on_path = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if any(_overlaps(path, folder) for folder in (*on_path, *_USUAL_PROGRAM_FOLDERS)):
        return "replace the programs on your PATH"
    return None


def _overlaps(path: str, place: str) -> bool:
    return is_within(path, [place]) or is_within(place, [path])


def _reaches_git_hooks(path: str) -> bool:
    expanded = os.path.expanduser(path)
    if not os.path.isabs(expanded):
        return False
    real = os.path.realpath(expanded)
    return ".git" in PurePath(real).parts or os.path.lexists(os.path.join(real, ".git"))
