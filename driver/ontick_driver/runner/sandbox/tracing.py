"""The file calls that failed in a confined run, which strace notes from inside the sandbox.

The trace is in the run's journal, so it holds whatever the run likes.
"""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ontick_driver.system.confinement import system_program
from ontick_driver.system.untrusted_files import open_regular

_MAX_BYTES_READ = 32 * 2**20  # From the end, where a run fails.
_MAX_LINE_BYTES = 20_000
_OPTIONS = (
    "--daemonize",  # The step stays the process that is waited for and signalled.
    "--follow-forks",
    "--seccomp-bpf",
    "--trace=%file",
    "--failed-only",
    "--signal=none",
    "--decode-fds=path",
    "--string-limit=0",  # Paths are still whole, and arguments, which may hold secrets, are left out.
    "-qq",
    "--output-append-mode",
)
_CALL = re.compile(rb"(\d+) +(\w+)\((.*)\) += -1 (ENOENT|EROFS) ")
_PATH = re.compile(rb'(?:<([^<>]*)>, )?"((?:[^"\\]|\\.)+)"(?!\.\.\.)')
_WORKING_FOLDER = re.compile(rb"AT_FDCWD<([^<>]*)>")
_OPENS_TO_WRITE = re.compile(rb"O_(WRONLY|RDWR|CREAT)")
_CHANGES_A_FILE = (b"creat", b"mkdir", b"chmod", b"fchmod", b"truncate", b"utime", b"setxattr", b"lsetxattr")
_CHANGES_A_FOLDER = (b"rename", b"unlink", b"rmdir", b"mknod", b"link", b"symlink")


class Intent(Enum):
    READ = auto()
    WRITE = auto()  # Change it, or create it if it is missing.
    CHANGE_FOLDER = auto()  # Add or remove its name.


class FailedCall(NamedTuple):
    path: str
    intent: Intent
    was_read_only: bool  # Otherwise it seemed to be missing.


def strace() -> str | None:
    """From the system's folders, which a sandbox shows."""
    if sys.platform != "linux":
        return None
    return system_program("strace")


def trace_path(journal_folder: str) -> str:
    return os.path.join(journal_folder, "trace")


def traced(argv: Sequence[str], journal_folder: str) -> Sequence[str]:
    """Without strace, the command as it is."""
    program = strace()
    return (program, *_OPTIONS, f"--output={trace_path(journal_folder)}", "--", *argv) if program else argv


def failed_calls(journal_folder: str) -> list[FailedCall]:
    """Each once, the latest first. Raises OSError or UnfitFile if there is no trace to read."""
    with open_regular(trace_path(journal_folder)) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _MAX_BYTES_READ))
        lines = file.read(_MAX_BYTES_READ).split(b"\n")
    return list(dict.fromkeys(reversed(list(_calls_in(lines)))))


def _calls_in(lines: Sequence[bytes]) -> Iterator[FailedCall]:
    # The older calls do not name the working folder, so it is taken from their process's last call that did.
    working_folders: dict[bytes, bytes] = {}
    latest_folder = b""
    for line in lines:
        if len(line) > _MAX_LINE_BYTES:
            continue
        if named := _WORKING_FOLDER.search(line):
            latest_folder = working_folders[line.partition(b" ")[0]] = named[1]
        if not (call := _CALL.match(line)):
            continue
        pid, name, arguments, error = call.groups()
        paths = _PATH.findall(arguments)
        if name.startswith((b"link", b"symlink")):
            paths = paths[1:]
        elif not name.startswith(b"rename"):
            paths = paths[:1]
        intent = _intent(name, arguments, was_read_only=error == b"EROFS")
        for folder, written in paths:
            if path := _full_path(folder or working_folders.get(pid, latest_folder), written):
                yield FailedCall(path, intent, was_read_only=error == b"EROFS")


def _intent(name: bytes, arguments: bytes, *, was_read_only: bool) -> Intent:
    if name.startswith(_CHANGES_A_FOLDER):
        return Intent.CHANGE_FOLDER
    flags = arguments.rpartition(b'"')[2]
    if was_read_only or name.startswith(_CHANGES_A_FILE) or _OPENS_TO_WRITE.search(flags):
        return Intent.WRITE
    return Intent.READ


def _full_path(folder: bytes, written: bytes) -> str | None:
    """Both are escaped as in C. None for what cannot be a path."""
    try:
        path = os.fsdecode(os.path.join(folder, written).decode("unicode_escape").encode("latin-1"))
    except UnicodeError:
        return None
    if not path.startswith("/") or "\0" in path:
        return None
    return os.path.normpath("/" + path.lstrip("/"))
