"""One step: its expressions, its tries, its outputs and its record."""

import json
import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from ontick_driver.model.runs import Status, StepRecord
from ontick_driver.runner.context import AttemptContext, explained
from ontick_driver.runner.process import spawn, wait_for_exit
from ontick_driver.runner.reports import Ending, Report
from ontick_driver.runner.step_secrets import NodeMessages, StepSecrets
from ontick_driver.runner.waiting import Interrupted
from ontick_driver.secrets.sealing import Seal
from ontick_registry import values
from ontick_registry.durations import DAY, SECOND
from ontick_registry.errors import Invalid, OntickError
from ontick_registry.host.processes import own_module, shell_script
from ontick_registry.text import printable, read_bytes
from ontick_registry.values import as_text
from ontick_registry.workflows.model import Workflow

MAX_OUTPUT_BYTES = 64 * 1024
_MAX_DEPTH = 60
_LEDGER_PATIENCE_SECONDS = 2


class Result(NamedTuple):
    ending: Ending
    data: Mapping[str, Any] = {}  # `output`, what it printed, and `outputs`, its named values.

    def as_seen_by_expressions(self) -> dict[str, object]:
        status, reason, exit_code = self.ending[:3]
        return {"status": status.value, "reason": reason or "", "exit_code": exit_code, "outputs": {}, **self.data}


class StepRun:
    def __init__(self, context: AttemptContext, workflow: Workflow, position: int) -> None:
        self._context, self._workflow, self._step = context, workflow, workflow.steps[position]
        run = context.run
        self._record = StepRecord(
            run.identity,
            run.id,
            run.attempt,
            position,
            printable(self._step.id),
            Status.RUNNING,
            context.setting.clock(),
        )
        self._started = False

    def run(self, names: Mapping[str, Any]) -> Result:
        """`names` is what its expressions can read."""
        context, step, workflow = self._context, self._step, self._workflow
        self._secrets = StepSecrets(context.secrets, step, names)
        self._log = context.log.of_step(
            self._record.position,
            step.id if workflow.is_pipeline else None,
            len(workflow.steps),
            self._secrets.to_mask,
        )
        for tries in range(1, step.retries + 2):
            try:
                result = self._try(names, tries)
            except Interrupted as interrupted:
                result = Result(interrupted.ending)
            except Exception as error:  # Other branches go on, and some step may be waiting for this one to fail.
                result = Result(Ending(Status.FAILED, self._explained(error)))
                self._log.write(f"[ontick: {result.ending.reason}]\n".encode())
            if not result.ending.status.is_failure or tries > step.retries or self._waited_in_vain(tries):
                break
            self._log.write(f"[ontick: {result.ending.reason}; trying again]\n".encode())
        self._log.close()
        return self.settle(result, tries) if self._started or len(workflow.steps) > 1 else result

    def settle(self, result: Result, tries: int = 0) -> Result:
        context, ending = self._context, result.ending
        now = context.setting.clock()
        record = replace(
            self._record,
            status=ending.status,
            finished_at=now,
            exit_code=ending.exit_code,
            reason=ending.reason,
            tries=tries,
        )
        if result.data:
            record.data = json.dumps(Seal(context.secrets, self._secrets.to_mask).close(dict(result.data)))
        # What follows a step starts only once its end is on disk, so that resuming after a crash never repeats it.
        is_followed = tries and self._record.position < len(self._workflow.steps) - 1
        recorded = threading.Event() if is_followed else None
        context.setting.report(Report(context.run.id, now, record, recorded=recorded))
        if recorded:
            recorded.wait(_LEDGER_PATIENCE_SECONDS)
        return result

    def _explained(self, error: Exception) -> str:
        if isinstance(error, Invalid):  # Only its problem quotes values.
            problem = self._secrets.hide(error.problem)
            return explained(Invalid(problem, error.fix, file=error.file, field=error.field, line=error.line))
        return self._secrets.hide(explained(error))

    def _waited_in_vain(self, tries: int) -> bool:
        end = time.monotonic() + min(DAY, self._step.retry_delay << min(tries - 1, 30)) / SECOND
        while not self._context.interruption() and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))
        return self._context.interruption() is not None

    def _try(self, names: Mapping[str, Any], tries: int) -> Result:
        context, step = self._context, self._step
        argv, env, cwd = step.argv, {**context.env, **step.env, "ONTICK_STEP_ID": step.id}, context.cwd
        if tries > 1:
            env["ONTICK_STEP_TRY"] = str(tries)
        outputs_file = os.path.join(context.journal.folder, f"{self._record.position}.outputs")
        if is_node := not argv:
            argv, cwd = self._prepare_node(names, env)
            env["ONTICK_STEP_OUTPUT"] = outputs_file
        child = spawn(context, argv, env, cwd, keep=MAX_OUTPUT_BYTES + 1 if is_node else 0)
        if not self._started:
            self._started = True
            context.setting.report(Report(context.run.id, self._record.started_at, self._record))
        if context.secrets and step.node not in ("shell", "code"):
            messages = NodeMessages(self._secrets, self._log.write)
            ending = wait_for_exit(context, step, child, messages.write)
            messages.flush()
        else:
            ending = wait_for_exit(context, step, child, self._log.write)
        if not is_node:
            return Result(ending)
        printed = (
            bytes(child.kept).decode(errors="replace").rstrip("\n") if len(child.kept) <= MAX_OUTPUT_BYTES else None
        )
        outputs = _take_outputs(outputs_file, printed or "")
        if ending.status is Status.FAILED and step.node != "shell" and ending.exit_code == 1 and "error" in outputs:
            outputs["error"] = self._secrets.hide(str(outputs["error"]))
            self._log.write(f"{outputs['error']}\n".encode(errors="backslashreplace"))
            ending = ending._replace(reason=printable(outputs["error"])[:500])
        return Result(ending, {"outputs": outputs, **({} if printed is None else {"output": printed})})

    def _prepare_node(self, names: Mapping[str, Any], env: dict[str, str]) -> tuple[tuple[str, ...], str]:
        from ontick_registry.workflows.expressions import expand
        from ontick_registry.workflows.nodes import PROGRAM_TEXT, read_config

        step = self._step
        for name, template in step.env.items():
            try:
                env[name] = values.raw_text(as_text(expand(template, names)))
            except Invalid as error:
                raise error.at(field=f"env.{name}") from None
        cwd = values.path(expand(step.cwd, names), base=self._context.cwd) if step.cwd else self._context.cwd
        if step.node == "shell":
            return shell_script(str(step.config["command"]), env), cwd
        config = {
            key: value if key == PROGRAM_TEXT.get(step.node) else expand(value, names)
            for key, value in step.config.items()
        }
        if "." not in step.node:  # A connector's is read where its code is loaded.
            config = read_config(step.node, config)
        needed = {need: names["steps"][need] for need in step.needs} if step.node == "code" else {}
        request = json.dumps({"kind": step.node, "config": config, "steps": needed})
        if len(request) > values.MAX_TEXT_BYTES:
            raise OntickError(f"Its config and inputs are over {values.MAX_TEXT_BYTES:,} bytes. Pass a file instead.")
        env["ONTICK_NODE"] = request
        return tuple(own_module("ontick_driver.nodes")), cwd


def _take_outputs(file: str, printed: str) -> dict[str, Any]:
    """A JSON object or `name=value` lines from the file; without one, a JSON object that the step printed."""
    try:
        text, was_written = read_bytes(file).decode(errors="replace"), True
    except FileNotFoundError:
        text, was_written = printed, False
    finally:
        with suppress(FileNotFoundError):
            os.unlink(file)
    if text.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            outputs = dict(json.loads(text))
            if values.depth_of(outputs) > _MAX_DEPTH:
                raise OntickError(f"Its outputs nest over {_MAX_DEPTH} deep.")
            return outputs
    pairs = [line.removesuffix("\r").partition("=") for line in text.split("\n") if line.strip() and was_written]
    if not all(equals for _, equals, _ in pairs):
        raise OntickError(
            "It wrote something to $ONTICK_STEP_OUTPUT that is neither a JSON object nor name=value lines."
        )
    return {name.strip(): value for name, _, value in pairs}
