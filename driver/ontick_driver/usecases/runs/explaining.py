"""`--explain`: the paths that a traced run could not reach, and the access that would allow them.

Only the person's command compares the trace with the real disk, so the run learns nothing from it.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

from ontick_driver.model.runs import Run
from ontick_driver.runner.environment import base_environment
from ontick_driver.runner.sandbox.grants import Grant, check_grants
from ontick_driver.runner.sandbox.tracing import FailedCall, Intent, failed_calls, strace, trace_path
from ontick_driver.runner.sandbox.view import Level, is_within
from ontick_driver.system.untrusted_files import UnfitFile, delete_file
from ontick_driver.usecases.runs.wider_access import access_now, how_to_allow
from ontick_driver.usecases.workspace import Workspace
from ontick_registry.config_in_force import config_in_force
from ontick_registry.errors import Invalid
from ontick_registry.text import one_line, with_tilde
from ontick_registry.workflows.access import Access, parse_access
from ontick_registry.workflows.access_warnings import warnings_about

_MOST_CALLS = 50_000
_MOST_LISTED = 20
# No grant makes a difference in these, or programs only probe them.
_NEVER_LISTED = ("/proc", "/sys", "/dev", "/run", "/var/run", "/var/cache", "/var/lib/sss", "/var/db")
_SYSTEM_SETTINGS = """ld.so.preload ld.so.conf ld.so.conf.d selinux nsswitch.conf host.conf gai.conf resolv.conf hosts
    locale.alias locale.conf machine-id mtab fstab gnutls gcrypt pkcs11 terminfo inputrc debian_version"""
_PROBED_SETTINGS = tuple(f"/etc/{name}" for name in _SYSTEM_SETTINGS.split())


def explain(space: Workspace, run: Run) -> list[str]:
    """Lines for a run that was started to be explained, and has ended. Its trace is deleted."""
    access = access_now(space, run.snapshot)
    if access is None or run.started_at is None:
        return ["No step of it started, so there is nothing to explain."]
    if access.is_full:
        return ["It had full access, so nothing was refused and there is nothing to explain."]
    calls, trouble = _take_trace(space, run)
    needs = _Needs(space, run, access)
    for call in calls[:_MOST_CALLS]:
        needs.add(call)
    wanted = needs.wanted()
    lines = [
        *_section("It could not read:", wanted.read),
        *_section("It could not write to:", wanted.write),
        *_section("It was refused these hosts:", wanted.network, most=len(wanted.network)),
        *_section("It also tried these, which cannot be granted:", list(needs.barred.values())),
        *_section("It also looked for settings and caches, which most programs do without:", needs.optional()),
    ]
    lines += [f"Warning: {warning}" for warning in warnings_about(wanted)]
    if trouble:
        lines.insert(0, trouble)
    return [*lines, *how_to_allow(space, run, wanted)] or ["It was refused no path and no host."]


def _take_trace(space: Workspace, run: Run) -> tuple[list[FailedCall], str | None]:
    """With why there is none, if so."""
    journal = str(space.home.journals / run.id)
    try:
        return failed_calls(journal), None
    except (OSError, UnfitFile):
        if strace() is None:
            return [], "Only hosts can be named here. To name paths too, install strace, on Linux."
        return [], "Only hosts can be named: strace left no trace on this machine. See the run's log."
    finally:
        delete_file(trace_path(journal))


def _section(heading: str, items: Sequence[str], *, most: int = _MOST_LISTED) -> list[str]:
    lines = [f"  {one_line(item)}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"  and {len(items) - most:,} more")
    return [heading, *lines] if lines else []


class _Needs:
    """The failed calls that would have worked outside the sandbox, sorted by what can be done about them."""

    def __init__(self, space: Workspace, run: Run, access: Access) -> None:
        self._home = space.home
        self._run = run
        config, _ = config_in_force(space.home)
        self._secrets_dir = config.secrets_dir
        self._user_home = os.path.normpath(os.path.expanduser("~"))
        environment = base_environment(space.home, config.path) | (run.snapshot.env or {})
        self._program_folders = environment["PATH"].split(os.pathsep)
        self._granted: list[Grant] = []
        with suppress(Invalid):
            self._granted = self._check(access)
        self._needed: dict[str, Level] = {}
        self._optional: dict[str, Level] = {}
        self.barred: dict[str, str] = {}  # By path, it and why.

    def add(self, call: FailedCall) -> None:
        if is_within(call.path, "/usr"):  # Some of its files are links to settings in /etc.
            call = call._replace(path=os.path.realpath(call.path))
        if self._is_noise(call) or not (path := _path_to_grant(call)):
            return
        level = Level.READ if call.intent is Intent.READ else Level.WRITE
        if any(is_within(path, grant.path) and grant.level >= level for grant in self._granted):
            return  # It was missing then, and has been made since.
        if reason := self._why_barred(path, level):
            self.barred[call.path] = f"{with_tilde(call.path)}: {reason}"
            return
        found = self._optional if self._is_a_setting(call) else self._needed
        found[path] = max(level, found.get(path, level))

    def wanted(self) -> Access:
        """No more paths than are listed, so that nothing unseen is suggested."""
        needed = dict(list(self._needed.items())[:_MOST_LISTED])
        paths = sorted(path for path in needed if not _is_covered(path, needed))
        return Access(
            read=tuple(with_tilde(path) for path in paths if needed[path] is Level.READ),
            write=tuple(with_tilde(path) for path in paths if needed[path] is Level.WRITE),
            network=tuple(self._run.refused_host_list),
        )

    def optional(self) -> list[str]:
        return [f"{with_tilde(path)} ({level.name.lower()})" for path, level in sorted(self._optional.items())]

    def _is_noise(self, call: FailedCall) -> bool:
        if "__pycache__" in call.path or call.path.endswith("/sitecustomize.py"):
            return True
        if any(is_within(call.path, folder) for folder in (*_NEVER_LISTED, *_PROBED_SETTINGS)):
            return True
        is_the_runs_own = is_within(call.path, str(self._home.root)) and self._run.id in call.path
        return is_the_runs_own and not call.was_read_only

    def _is_a_setting(self, call: FailedCall) -> bool:
        """These are never suggested. Most are only probed, and some hold credentials."""
        if is_within(call.path, "/etc") or call.path.startswith(os.path.join(self._user_home, ".")):
            return True
        path = PurePath(call.path)
        return call.intent is Intent.READ and (path.name.startswith(".") or str(path.parent) in self._program_folders)

    def _why_barred(self, path: str, level: Level) -> str | None:
        if is_within(path, str(self._home.root)):
            return "it is in Ontick's home."
        try:
            self._check(parse_access({level.name.lower(): [path]}))
        except Invalid as error:
            return f"{error.problem}. {error.fix}."
        return None

    def _check(self, access: Access) -> list[Grant]:
        job = self._run.snapshot
        return check_grants(access, job.input or {}, home=self._home, secrets_dir=self._secrets_dir, cwd=job.cwd or "~")


def _path_to_grant(call: FailedCall) -> str | None:
    """None if the call would have failed outside too."""
    exists = os.path.lexists(call.path)
    if call.intent is Intent.READ:
        return call.path if exists else None
    if call.intent is Intent.WRITE and exists:
        return call.path
    folder = os.path.dirname(call.path)
    return folder if call.was_read_only or os.path.isdir(folder) else None


def _is_covered(path: str, needed: dict[str, Level]) -> bool:
    return any(other != path and is_within(path, other) and level >= needed[path] for other, level in needed.items())
