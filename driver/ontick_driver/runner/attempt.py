"""One attempt of one run, from compiling its body to its last step's exit. It blocks, on a thread of its own."""

import logging
import os
import shutil
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ontick_driver.lifecycle import job_of
from ontick_driver.records import Run, Status, StepRecord
from ontick_driver.runner.environment import run_variables
from ontick_driver.runner.logs import LogWriter, log_path
from ontick_driver.secrets.masking import Masker
from ontick_registry.config import Config
from ontick_registry.durations import SECOND, format_duration
from ontick_registry.errors import Invalid, OntickError, explain_os_error
from ontick_registry.home import Home
from ontick_registry.host.spawn import Child
from ontick_registry.instants import Clock
from ontick_registry.text import printable
from ontick_registry.workflows.inputs import input_variables
from ontick_registry.workflows.job import compile_job
from ontick_registry.workflows.model import Step, Workflow

log = logging.getLogger("ontick")

KILL_GRACE_SECONDS = 5.0
_GLANCE_SECONDS = 0.2


class Ending(NamedTuple):
    status: Status
    reason: str | None = None
    exit_code: int | None = None


class Report(NamedTuple):
    """News of a run, for the driver's loop to record: a step's new state, or the attempt's end."""

    run_id: str
    at: int
    step: StepRecord | None = None
    ending: Ending | None = None


class Setting(Struct, frozen=True):
    """What every attempt under one driver shares."""

    home: Home
    clock: Clock
    report: Callable[[Report], None]
    environment: Mapping[str, str]
    config: Config


class Attempt:
    def __init__(self, run: Run, setting: Setting, *, last_success: int | None = None) -> None:
        self._run, self._setting, self._last_success = run, setting, last_success
        self._job = job_of(run)
        self._marker = log_path(setting.home, run.id, run.attempt)
        self._output = f"{setting.home.output}{os.sep}{run.id}"
        self._log = LogWriter(self._marker, setting.config.max_log_mib * 2**20)
        self._masker = Masker(())
        self._export = setting.home.exports / f"{run.id}.{run.attempt}" if self._job.remote else None
        self._deadline = time.monotonic() + (self._job.timeout or float("inf")) / SECOND
        self._stop: Ending | None = None

    def stop(self, status: Status, reason: str | None) -> None:
        self._stop = self._stop or Ending(status, reason)

    def run(self) -> None:
        try:
            ending = self._run_steps()
        except OntickError as error:
            ending = self._failure(str(error))
        except OSError as error:
            ending = self._failure(explain_os_error(error))
        except Exception as error:  # A run must end in the ledger whatever went wrong.
            log.exception("run %s hit a fault in Ontick", self._run.id)
            ending = self._failure(f"a fault in Ontick: {error!r}")
        self._log.write(self._masker.flush())
        self._log.close()
        self._remove_export()
        with suppress(OSError):
            os.rmdir(self._output)  # Only if the run left nothing in it.
        if self._log.error:
            note = f"part of the log was lost ({self._log.error.strerror})"
            ending = ending._replace(reason=f"{ending.reason}; {note}" if ending.reason else note)
        self._setting.report(Report(self._run.id, self._setting.clock(), ending=ending))

    def end_survivors(self) -> None:
        """Instead of `run`, for an attempt whose driver died."""
        reason = "its driver died while it was running"
        try:
            reason += self._end_processes(None, time.sleep)
            self._remove_export()
        finally:
            self._setting.report(Report(self._run.id, self._setting.clock(), ending=Ending(Status.INTERRUPTED, reason)))

    def _failure(self, reason: str) -> Ending:
        self._log.write(self._masker.flush() + f"[ontick: {printable(reason)}]\n".encode())
        return Ending(Status.FAILED, printable(reason))

    def _compile(self) -> Workflow:
        job = self._job
        if not (job.remote and job.commit and self._export):
            return compile_job(job)
        from ontick_driver.git.export import export

        self._remove_export()  # Of a driver that died before it could start this attempt.
        self._export.mkdir(0o700, parents=True)
        return export(self._setting.home, job.remote, job.commit, str(self._export))

    def _remove_export(self) -> None:
        if self._export:
            from ontick_driver.git.export import remove_tree

            remove_tree(self._export)

    def _secrets(self, workflow: Workflow) -> dict[str, str]:
        """What the schedule grants, and what a commit asked for when it was approved."""
        names = list(dict.fromkeys((*self._job.secrets, *(workflow.header.secrets if self._job.remote else ()))))
        if not names:
            return {}
        from ontick_driver.secrets.store import SecretStore

        secrets = SecretStore(self._setting.config.secrets_dir).get(names)
        self._masker = Masker(secrets.values())
        return secrets

    def _run_steps(self) -> Ending:
        job, workflow = self._job, self._compile()
        env = {**self._setting.environment, **(job.env or {})}
        if missing := [tool for tool in workflow.header.tools_required if not shutil.which(tool, path=env["PATH"])]:
            problem = f"{', '.join(missing)} is not on the run's PATH"
            raise Invalid(problem, "Install it, or set path in config.toml", field="tools_required")
        env |= {
            **self._secrets(workflow),
            **run_variables(self._run, last_success=self._last_success, output=self._output),
            **input_variables(job.input or {}),
        }
        cwd = job.cwd or workflow.folder or self._setting.environment["HOME"]
        try:
            os.mkdir(self._output, 0o700)
        except (FileExistsError, FileNotFoundError):
            os.makedirs(self._output, 0o700, exist_ok=True)
        for position, step in enumerate(workflow.steps):
            ending = self._interruption() or self._run_step(step, position, {**env, **step.env}, cwd)
            if ending.status is Status.FAILED and len(workflow.steps) > 1:
                return ending._replace(reason=f"step {printable(step.id)}: {ending.reason}")
            if ending.status is not Status.SUCCEEDED:
                break
        return ending

    def _run_step(self, step: Step, position: int, env: Mapping[str, str], cwd: str) -> Ending:
        run, setting = self._run, self._setting
        record = StepRecord(
            run.queue, run.id, run.attempt, position, printable(step.id), Status.RUNNING, setting.clock()
        )
        child = self._spawn(step, env, cwd)
        setting.report(Report(run.id, record.started_at, record))
        ending = self._see_out(child)
        now = setting.clock()
        setting.report(
            Report(run.id, now, replace(record, status=ending.status, finished_at=now, exit_code=ending.exit_code))
        )
        return ending

    def _spawn(self, step: Step, env: Mapping[str, str], cwd: str) -> Child:
        name = step.argv[0]
        program = name if os.sep in name else shutil.which(name, path=env["PATH"])
        if program is None:
            raise Invalid(f"{name} is not on the run's PATH", "Install it, or set path in config.toml")
        try:
            return Child((program, *step.argv[1:]), env=env, cwd=cwd, marker=self._marker)
        except OSError as error:
            # The child cannot say which of its preparations failed, so try them here.
            logs = os.path.dirname(self._marker)
            if not os.path.isdir(logs):
                os.makedirs(logs, 0o700, exist_ok=True)
                return self._spawn(step, env, cwd)
            os.close(os.open(self._marker, os.O_WRONLY | os.O_CREAT, 0o600))
            if not os.path.isdir(cwd) or not os.access(cwd, os.X_OK):
                raise Invalid(f"cannot enter the folder {cwd}", "Create it, or change cwd", field="cwd") from None
            raise Invalid(f"cannot start {program} ({error.strerror})", "Check that it is installed") from None

    def _see_out(self, child: Child) -> Ending:
        def copy_output(seconds: float) -> None:
            self._log.write(self._masker.feed(child.read(seconds)))

        interruption = None
        while not child.exited and not (interruption := self._interruption()):
            copy_output(max(0.0, min(_GLANCE_SECONDS, self._deadline - time.monotonic())))
        leftovers = self._end_processes(child.pid, copy_output) if interruption else ""
        self._log.write(self._masker.feed(child.read_rest()))
        code = child.collect()
        exit_code = code if code >= 0 else 128 - code
        if interruption:
            return Ending(interruption.status, f"{interruption.reason}{leftovers}", exit_code)
        if code == 0:
            return Ending(Status.SUCCEEDED, None, 0)
        reason = f"exit code {code}" if code > 0 else f"ended by signal {-code} ({signal.strsignal(-code)})"
        return Ending(Status.FAILED, reason, exit_code)

    def _interruption(self) -> Ending | None:
        if self._job.timeout and time.monotonic() >= self._deadline:
            self.stop(Status.TIMED_OUT, f"still running after {format_duration(self._job.timeout)}")
        return self._stop

    def _end_processes(self, leader: int | None, pause: Callable[[float], object]) -> str:
        from ontick_registry.host.process_tree import ProcessTree

        left = ProcessTree(self._run.id, marker=self._marker, leader=leader).end(grace=KILL_GRACE_SECONDS, pause=pause)
        return f"; could not end process {', '.join(map(str, left))}" if left else ""
