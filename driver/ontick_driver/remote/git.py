"""Running git so that it never prompts, never outstays its time and never floods us."""

import os
import re
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from ontick_registry.errors import OntickError
from ontick_registry.host.processes import APART, kill_helper
from ontick_registry.text import one_line

_SETTINGS = (
    "gc.auto=0",  # Fetched commits have no ref until they are kept.
    "maintenance.auto=false",
    "fetch.unpackLimit=1",  # Packs are synced to disk; loose objects are not.
    f"core.hooksPath={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "core.quotePath=false",
    "credential.interactive=false",
)
_QUIET = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
# Set inside a git hook, these would point git at another repository.
_LOCATING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|.*OBJECT_DIRECTOR.*|QUARANTINE_PATH)"
)

_running: set[subprocess.Popen[bytes]] = set()


class GitError(OntickError):
    """git failed; the message is what it said, made safe to show."""


class Output(NamedTuple):
    data: bytes
    cut: bool

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace").removesuffix("\n")


def git(
    store: Path | None,
    *arguments: str,
    stdin: bytes = b"",
    seconds: float = 60,
    limit: int = 2**26,
    env: Mapping[str, str] | None = None,
) -> Output:
    """Output past `limit` bytes ends git and is reported as cut."""
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting))]
    command += [f"--git-dir={store}", *arguments] if store else arguments
    inherited = {name: value for name, value in os.environ.items() if not _LOCATING.fullmatch(name)}
    with TemporaryFile() as given, TemporaryFile() as complaints:
        given.write(stdin)
        given.seek(0)
        process = _start(command, {**inherited, **_QUIET, **(env or {})}, given.fileno(), complaints.fileno())
        data, late = _collect(process, seconds, limit)
        if late:
            raise GitError(f"no answer within {seconds:.0f} s")
        if process.returncode and len(data) <= limit:
            complaints.seek(0)
            raise GitError(_gist(complaints.read(8192)) or f"git ended with status {process.returncode}")
    return Output(data[:limit], len(data) > limit)


def _start(command: Sequence[str], env: Mapping[str, str], stdin: int, stderr: int) -> subprocess.Popen[bytes]:
    try:
        # In a session of its own there is no terminal for ssh to ask on.
        return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=env, cwd="/", **APART)
    except FileNotFoundError:
        raise OntickError("Remote workflows need git, which is not on PATH. Install it.") from None


def _collect(process: subprocess.Popen[bytes], seconds: float, limit: int) -> tuple[bytes, bool]:
    late = threading.Event()

    def give_up() -> None:
        late.set()
        _end(process)

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    _running.add(process)
    with process:
        try:
            timer.start()
            data = process.stdout.read(limit + 1) if process.stdout else b""
            if len(data) <= limit:
                process.wait()
        finally:
            timer.cancel()
            _end(process)
            _running.discard(process)
    return data, late.is_set()


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:  # Not collected, so the group is still ours.
        kill_helper(process)


def end_all() -> None:
    """For a process that is exiting: leave no git behind."""
    for process in _running.copy():
        _end(process)


def _gist(complaints: bytes) -> str:
    lines = [
        re.sub("^(fatal|error): ", "", line).strip(" .") for line in complaints.decode(errors="replace").splitlines()
    ]
    telling = [
        line for line in lines if line and not line.startswith(("Please make sure", "and the repository", "hint:"))
    ]
    return one_line(re.sub(r"://[^/@\s]+@", "://", "; ".join(telling[:3])))[:400]
