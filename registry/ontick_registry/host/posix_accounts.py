"""The operating system's users, and who may write what."""

import grp
import os
import pwd
import stat
import sys
from functools import cache

assert sys.platform != "win32"


def current_user() -> str:
    return user_name(os.geteuid())


@cache
def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def is_account(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return False
    return True


def login_shell() -> str | None:
    try:
        return pwd.getpwuid(os.geteuid()).pw_shell or "/bin/sh"
    except KeyError:
        return "/bin/sh"


def is_open_to_others(status: os.stat_result) -> bool:
    return bool(status.st_mode & 0o077)


def other_writer(status: os.stat_result) -> str | None:
    """Who, besides this user and the administrator, could change a file or folder."""
    if status.st_uid not in (0, os.geteuid()):
        return f"its owner, {user_name(status.st_uid)}"
    if status.st_mode & stat.S_IWOTH:
        return "every user"
    if status.st_mode & stat.S_IWGRP and _has_other_members(status.st_gid):
        return "other members of its group"
    return None


def is_sticky(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_ISVTX)


@cache
def _has_other_members(gid: int) -> bool:
    """Many systems give each user a group of their own and make new files writable by it."""
    try:
        group = grp.getgrgid(gid)
    except KeyError:
        return True
    members = {*group.gr_mem, *(account.pw_name for account in pwd.getpwall() if account.pw_gid == gid)}
    # A directory service may not list its accounts, so only a group named after the user counts as private.
    return group.gr_name not in (current_user(), "root") or bool(members - {current_user(), "root"})
