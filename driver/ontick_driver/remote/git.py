"""Running git with no prompts, a time limit and a limit on its output.

It does not use `run_command`, which holds all output in memory and kills only the command: git's output comes from
a stranger's repository, and its ssh and other children must end with it.
"""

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
_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
# Set inside a git hook, these would point git at another repository.
_REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|.*OBJECT_DIRECTOR.*|QUARANTINE_PATH)"
)
_GENERAL_ADVICE = ("Please make sure", "and the repository", "hint:")

_running: set[subprocess.Popen[bytes]] = set()


class GitError(OntickError):
    """git failed; the message is what it said, made safe to show."""


class Output(NamedTuple):
    data: bytes
    is_cut: bool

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
    inherited = {name: value for name, value in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(name)}
    variables = {**inherited, **_VARIABLES, **(env or {})}
    with TemporaryFile() as stdin_file, TemporaryFile() as stderr_file:
        stdin_file.write(stdin)
        stdin_file.seek(0)
        process = _start(command, variables, stdin_file.fileno(), stderr_file.fileno())
        data, timed_out = _collect(process, seconds, limit)
        if timed_out:
            raise GitError(f"no answer within {seconds:.0f} s")
        if process.returncode and len(data) <= limit:
            stderr_file.seek(0)
            raise GitError(_problem_in(stderr_file.read(8192)) or f"git ended with status {process.returncode}")
    return Output(data[:limit], is_cut=len(data) > limit)


def _start(command: Sequence[str], env: Mapping[str, str], stdin: int, stderr: int) -> subprocess.Popen[bytes]:
    try:
        # In a session of its own there is no terminal for ssh to ask on.
        return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=env, cwd="/", **APART)
    except FileNotFoundError:
        raise OntickError("Remote workflows need git, which is not on PATH. Install it.") from None


def _collect(process: subprocess.Popen[bytes], seconds: float, limit: int) -> tuple[bytes, bool]:
    """Its stdout, and whether it timed out."""
    timed_out = threading.Event()

    def give_up() -> None:
        timed_out.set()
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
    return data, timed_out.is_set()


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:  # Not collected, so the group is still ours.
        kill_helper(process)


def end_running_gits() -> None:
    """For a process that is exiting: leave no git behind."""
    for process in _running.copy():
        _end(process)


def _problem_in(stderr: bytes) -> str:
    """The first lines that say what went wrong, without any password in an address."""
    lines = [re.sub("^(fatal|error): ", "", line).strip(" .") for line in stderr.decode(errors="replace").splitlines()]
    useful = [line for line in lines if line and not line.startswith(_GENERAL_ADVICE)]
    return one_line(re.sub(r"://[^/@\s]+@", "://", "; ".join(useful[:3])))[:400]
