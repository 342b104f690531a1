"""Whether this machine can confine a run. On Linux only starting a sandbox tells."""

import os
import re
import shutil
import sys
import time

from ontick_driver.system.seccomp import is_known_machine
from ontick_registry.host import machine
from ontick_registry.host.commands import CommandResult, CommandTimedOut, run_command
from ontick_registry.host.shortage import shortage_of

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--unshare-uts")
_OLDEST_BUBBLEWRAP = (0, 10)  # For --bind-fd.
_ASK_AGAIN_SECONDS = 60
_APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

_last_probe: tuple[float, str | None] | None = None


def system_program(name: str) -> str | None:
    """From the system's folders only: a run may be able to write to others that are on PATH."""
    return shutil.which(name, path=f"{machine.SYSTEM_PATH}:/run/current-system/sw/bin")


def bubblewrap() -> str | None:
    return system_program("bwrap")


def obstacle() -> str | None:
    """As `probe`, remembered. An obstacle is looked for again after a minute, since someone may have removed it."""
    global _last_probe
    if _last_probe is None or (_last_probe[1] and time.monotonic() > _last_probe[0] + _ASK_AGAIN_SECONDS):
        _last_probe = time.monotonic(), probe()
    return _last_probe[1]


def probe() -> str | None:
    """Why no run can be confined here, with the fix; or None if they can."""
    if sys.platform == "darwin":
        return None if os.path.exists(SANDBOX_EXEC) else f"{SANDBOX_EXEC} is missing. Repair macOS"
    elif sys.platform == "linux":  # noqa: RET505
        return _probe_bubblewrap()
    else:
        return "only Linux and macOS can confine a run. Run it there, or under WSL 2"


def _probe_bubblewrap() -> str | None:
    if not is_known_machine():
        return "only 64-bit x86, ARM and RISC-V can confine a run. Run it on one of those"
    program = bubblewrap()
    if program is None:
        return "bubblewrap is not installed. Install your system's bubblewrap package"
    try:
        version = _ask(program, "--version").stdout_text
        is_old = tuple(map(int, re.findall(r"[0-9]+", version)[:2])) < _OLDEST_BUBBLEWRAP
        if is_old and "--bind-fd" not in _ask(program, "--help").stdout_text:  # Some systems added it to an older one.
            return f"{version} is too old. Install 0.10 or newer"
        trial = _ask(program, *NAMESPACES, "--ro-bind", "/", "/", "--proc", "/proc", "--", "/bin/sh", "-c", ":")
    except (OSError, CommandTimedOut) as error:
        if shortage_of(error):
            raise
        return f"bubblewrap cannot be started ({error}). Install it again"
    if trial.exit_code == 0:
        return None
    said = " ".join(trial.stderr_text.split())
    if os.path.exists(_APPARMOR_SWITCH):
        return f"bubblewrap cannot make a sandbox ({said}). As root, load AppArmor's profile bwrap-userns-restrict"
    return f"bubblewrap cannot make a sandbox ({said}). Allow user namespaces, which a container and WSL 1 may lack"


def _ask(*command: str) -> CommandResult:
    return run_command(command, seconds=10, env={})
