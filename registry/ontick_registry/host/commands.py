"""Running a short command to its end, and reading what it said. A run's own processes do not start here."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ontick_registry.host.processes import APART


class CommandTimedOut(Exception):
    """The command did not end in time, and has been killed."""


class CommandResult(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes

    @property
    def stdout_text(self) -> str:
        return _as_text(self.stdout)

    @property
    def stderr_text(self) -> str:
        return _as_text(self.stderr)


def run_command(
    command: Sequence[str],
    *,
    seconds: float | None,
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
    may_use_terminal: bool = False,
    discard_stderr: bool = False,
) -> CommandResult:
    """Raises CommandTimedOut, or OSError if it cannot start. An exit code other than 0 is for the caller to judge.

    Unless it `may_use_terminal`, the command cannot prompt and does not get a Ctrl-C that is meant for Ontick.
    """
    try:
        done = subprocess.run(
            command,
            input=stdin,
            stdin=subprocess.DEVNULL if stdin is None else None,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if discard_stderr else subprocess.PIPE,
            env=env,
            timeout=seconds,
            **({} if may_use_terminal else APART),
        )
    except subprocess.TimeoutExpired:
        raise CommandTimedOut from None
    return CommandResult(done.returncode, done.stdout, done.stderr or b"")


def _as_text(output: bytes) -> str:
    return output.decode(errors="replace").strip()
