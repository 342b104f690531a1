"""The operating system's users, and who may write what."""

import os
import sys

if sys.platform == "win32":
    # A profile's folder is closed to other users by its access list, and `stat` knows no owners.

    def current_user() -> str:
        import psutil

        return psutil.Process().username().rpartition("\\")[2]

    def user_name(uid: int) -> str:
        return current_user()

    def is_account(name: str) -> bool:
        return False

    def login_shell() -> str | None:
        return None

    def is_open_to_others(status: os.stat_result) -> bool:
        return False

    def other_writer(status: os.stat_result) -> str | None:
        return None

    def is_sticky(status: os.stat_result) -> bool:
        return False

else:
    from ontick_registry.host.posix_accounts import (
        current_user,
        is_account,
        is_open_to_others,
        is_sticky,
        login_shell,
        other_writer,
        user_name,
    )

__all__ = ["current_user", "is_account", "is_open_to_others", "is_sticky", "login_shell", "other_writer", "user_name"]
