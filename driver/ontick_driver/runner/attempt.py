"""One attempt of one run, from compiling its body to its last step's exit. It blocks, on a thread of its own."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ontick_driver.model.runs import DURABLE_MARK, Status, StepRecord
from ontick_driver.runner.condition import ask_condition
from ontick_driver.runner.context import AttemptContext, explained
from ontick_driver.runner.environment import run_variables
from ontick_driver.runner.graph import run_graph
from ontick_driver.runner.output import make_folder, output_folder, remove_if_empty
from ontick_driver.runner.process import end_processes
from ontick_driver.runner.reports import DriverServices, Ending, Report, Start
from ontick_driver.runner.waiting import Interrupted, when_resources_allow
from ontick_registry.errors import Invalid
from ontick_registry.host.shortage import shortage_of
from ontick_registry.schedules.build import fitted
from ontick_registry.text import printable
from ontick_registry.workflows.inputs import input_variables
from ontick_registry.workflows.job import compile_graph, compile_job
from ontick_registry.workflows.model import Workflow

_FIRST_DURABLE_POSITION = 1_000_000
_DRIVER_DIED = Ending(Status.INTERRUPTED, "its driver died while it was running")


class Attempt:
    def __init__(self, start: Start, setting: DriverServices, *, is_boot_run: bool = False) -> None:
        """A run of a `@reboot` schedule may be a server, which never ends by itself."""
        self.start, self._setting = start, setting
        self.is_boot_run = is_boot_run
        self.taken_at = setting.clock()
        self._context = context = AttemptContext(start.run, setting)
        self.output = output_folder(setting.home, start.run.id)
        self._export = setting.home.exports / f"{start.run.id}.{start.run.attempt}" if context.job.remote else None

    def stop(self, status: Status, reason: str | None) -> None:
        self._context.stop(Ending(status, reason))

    def run(self) -> None:
        context = self._context
        context.start_the_timeout()
        try:
            ending = self._run_steps()
        except Interrupted as interrupted:
            ending = interrupted.ending
        except Exception as error:  # A run must end in the ledger whatever went wrong.
            ending = Ending(Status.FAILED, explained(error))
            context.log.note(ending.reason or "")
        context.log.close()
        if ending.status is not Status.SUCCEEDED:  # Then another attempt may follow, so this cannot be left for later.
            remove_if_empty(self.output)
        if context.log.error:
            note = f"part of the log was lost ({context.log.error.strerror})"
            ending = ending._replace(reason=f"{ending.reason}; {note}" if ending.reason else note)
        self._end(ending)

    def end_survivors(self) -> None:
        """Instead of `run`, for an attempt whose driver died."""
        ending = _DRIVER_DIED
        try:
            ending = when_resources_allow(self._end_survivors, lambda: None)
        finally:
            self._end(ending)

    def _end_survivors(self) -> Ending:
        sleep = self._sleep_asked_for()
        leftovers = end_processes(self._context, None, None, time.sleep, gently=sleep is None)
        if sleep is not None:
            return Ending(Status.SLEEPING, sleep=sleep)
        return _DRIVER_DIED._replace(reason=f"{_DRIVER_DIED.reason}{leftovers}")

    def _sleep_asked_for(self) -> int | None:
        """A script that was only waiting to be put to sleep has lost nothing."""
        unfinished = [step.id for step in self.start.earlier_steps if step.finished_at is None]
        try:
            asked = [self._context.journal.sleep_asked_by(step_id) for step_id in unfinished]
        except (OSError, ValueError) as error:
            if shortage_of(error):
                raise
            return None  # A garbled journal must not spare its survivors.
        return min(length or 0 for length in asked) if asked and None not in asked else None

    def _end(self, ending: Ending) -> None:
        run, setting, journal, cost = self.start.run, self._setting, self._context.journal, 0
        with suppress(OSError, ImportError):
            self._remove_export()
        with suppress(Exception):  # The run wrote the journal, and must end whatever is in it.
            if journal.exists():
                cost = journal.cost()
                steps = sorted((it for it in journal.entries() if "name" in it), key=lambda it: it["started_at"])
                for position, it in enumerate(steps, _FIRST_DURABLE_POSITION):
                    status = Status.FAILED if it["exit_code"] else Status.SUCCEEDED
                    times = it["started_at"], it["finished_at"]
                    record = StepRecord(
                        run.identity,
                        run.id,
                        run.attempt,
                        position,
                        printable(f"{DURABLE_MARK} {it['name']}"),
                        status,
                        *times,
                        it["exit_code"],
                    )
                    setting.report(Report(run.id, setting.clock(), record))
        setting.report(Report(run.id, setting.clock(), ending=ending, cost=cost))

    def _compile(self) -> Workflow:
        job = self._context.job
        if job.graph:
            workflow = compile_graph(job.graph, self.start.graph)
            self._context.job = fitted(job, workflow.header)  # The graph may be newer than the schedule.
            return workflow
        if not job.source:
            return compile_job(job)
        if not (self._export and job.remote and job.commit):
            compiled, source = self._setting.compiled, (job.source, job.kind)
            return compiled.get(source) or compiled.setdefault(source, compile_job(job))
        from ontick_driver.remote.export import export

        self._remove_export()  # Of a driver that died before it could start this attempt.
        self._export.mkdir(0o700, parents=True)
        return export(self._setting.home, job.remote, job.commit, str(self._export))

    def _remove_export(self) -> None:
        if self._export:
            from ontick_driver.remote.export import remove_tree

            remove_tree(self._export)

    def _secrets(self, workflow: Workflow) -> dict[str, str]:
        """What the schedule grants, and what a commit asked for when it was approved."""
        job = self._context.job
        names = list(dict.fromkeys((*job.secrets, *(workflow.header.secrets if self._export else ()))))
        if not names:
            return {}
        from ontick_driver.secrets.loans import secrets_for_run

        return secrets_for_run(self._setting.home, self.start.run.id, names, self._setting.config.secrets_dir)

    def _run_steps(self) -> Ending:
        context, run = self._context, self.start.run
        if ending := ask_condition(context, self.start, self.output):
            return ending
        workflow = when_resources_allow(self._compile, context.interruption)
        job = context.job
        env = {**self._setting.environment, **(job.env or {})}
        if missing := [tool for tool in workflow.header.tools_required if not shutil.which(tool, path=env["PATH"])]:
            problem = f"{', '.join(missing)} is not on the run's PATH"
            raise Invalid(problem, "Install it, or set path in config.toml", field="tools_required")
        context.secrets = when_resources_allow(lambda: self._secrets(workflow), context.interruption)
        context.env = env | {
            **context.secrets,
            **run_variables(run, last_success=self.start.last_success, output=self.output),
            **input_variables(job.input or {}),
            "ONTICK_JOURNAL": f"{context.journal.folder}#{run.attempt}",
            **({"ONTICK_SECRETS": " ".join(context.secrets)} if context.secrets else {}),
            **({"ONTICK_BUDGET": str(job.budget)} if job.budget else {}),
        }
        context.cwd = job.cwd or workflow.folder or self._setting.environment["HOME"]
        make_folder(self.output)
        if job.stdin:
            context.journal.create()
            context.stdin = os.path.join(context.journal.folder, "stdin")
            Path(context.stdin).write_bytes(job.stdin.encode())
        if not workflow.steps[0].argv:  # Nodes leave their outputs there.
            context.journal.create()
        return run_graph(context, workflow, self.start.earlier_steps)
