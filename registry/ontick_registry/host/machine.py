"""Facts about this machine."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from ontick_registry.host.accounts import current_user, login_shell

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
DEFAULT_SHELL = "/bin/sh"
UTF8_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"

_NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "afpfs", "afs", "ceph", "lustre", "gpfs", "9p", "webdav", "virtiofs")
_NETWORK_FUSE = ("fuse.sshfs", "fuse.glusterfs", "fuse.rclone", "fuse.ceph", "fuse.s3fs")


def host_name() -> str:
    return os.uname().nodename


@cache
def boot_id() -> str:
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()


def is_on_network(path: Path) -> bool:
    import psutil

    real = path.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    deepest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return deepest is not None and deepest.fstype.startswith(_NETWORK_FILESYSTEMS + _NETWORK_FUSE)


def account_variables() -> dict[str, str]:
    return {"HOME": os.path.expanduser("~"), "USER": current_user(), "LOGNAME": current_user()}


def login_path() -> str | None:
    """The PATH that the user's login shell builds from nothing, or None if it does not say within seconds."""
    try:
        printed = subprocess.run(
            [login_shell(), "-l", "-c", "echo; /usr/bin/env"],
            env={**account_variables(), "PATH": SYSTEM_PATH},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=5,
            start_new_session=True,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    paths = [line[5:] for line in os.fsdecode(printed).splitlines() if line.startswith("PATH=")]
    return paths[-1] if paths else None


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def own_command() -> list[str]:
    """How to run this installation's `ontick`, whatever is on PATH."""
    return [sys.executable, "-P", "-m", "ontick_app"]
