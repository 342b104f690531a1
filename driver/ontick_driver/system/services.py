"""The system's service manager: where a driver's definition goes, and the commands that start and stop it."""

import os
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ontick_driver.system import service_files
from ontick_registry.home import Home
from ontick_registry.host.accounts import current_user

Commands = list[list[str]]


class Service(NamedTuple):
    name: str
    file: Path
    text: str
    start: Commands
    stop: Commands
    is_active: list[str]
    advice: str | None = None
    encoding: str = "utf-8"


def own_manager() -> str:
    return {"darwin": "launchd", "win32": "windows"}.get(sys.platform, "systemd")


def define_service(manager: str, command: Sequence[str], home: Home, *, pool: str | None, system: bool) -> Service:
    user, root = current_user(), str(home.root)
    name = "ontick" + (f"-{pool}" if pool else f"-user-{user}" if system else "")
    name = name.encode("ascii", "backslashreplace").decode().replace("\\", "_")
    description = f"Ontick driver for the pool {pool}" if pool else "Ontick driver"
    if manager == "launchd":
        label, domain = (
            f"org.{name}.driver",
            "system" if system else f"gui/{home.root.stat().st_uid if home.root.exists() else 501}",
        )
        file = (Path("/Library/LaunchDaemons") if system else Path.home() / "Library/LaunchAgents") / f"{label}.plist"
        text = service_files.launchd_plist(command, home=root, label=label, user=user if system else None)
        target = f"{domain}/{label}"
        return Service(
            label,
            file,
            text,
            [["launchctl", "bootstrap", domain, str(file)]],
            [["launchctl", "bootout", target]],
            ["launchctl", "print", target],
        )
    if manager == "windows":
        file, task = home.state / f"{name}.xml", ["/TN", name]
        text = service_files.windows_task(command, home=root, description=description, user=user)
        start = [["schtasks", "/Create", "/F", *task, "/XML", str(file)], ["schtasks", "/Run", *task]]
        return Service(
            name,
            file,
            text,
            start,
            [["schtasks", "/End", *task], ["schtasks", "/Delete", "/F", *task]],
            ["schtasks", "/Query", *task],
            encoding="utf-16",
        )
    unit, control = f"{name}.service", ["systemctl"] if system else ["systemctl", "--user"]
    file = (Path("/etc/systemd/system") if system else platformdirs.user_config_path() / "systemd/user") / unit
    text = service_files.systemd_unit(command, home=root, description=description, user=user if system else None)
    lingers = system or Path("/var/lib/systemd/linger", user).exists()
    advice = (
        None
        if lingers
        else f"It stops when you log out. To keep it going, and start it at boot: loginctl enable-linger {user}"
    )
    start = [[*control, "daemon-reload"], [*control, "enable", "--now", unit]]
    return Service(
        unit,
        file,
        text,
        start,
        [[*control, "disable", "--now", unit]],
        [*control, "is-active", "--quiet", unit],
        advice,
    )


def tell_systemd(state: str) -> None:
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
