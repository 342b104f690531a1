"""What the steps of one attempt share."""

import logging
import os
import time

from ontick_driver.journal import Journal, dollars
from ontick_driver.records import Run, Status
from ontick_driver.runner.logs import AttemptLog, log_path
from ontick_driver.runner.reports import Ending, Setting
from ontick_registry.durations import SECOND, format_duration
from ontick_registry.errors import OntickError, explain_os_error
from ontick_registry.text import printable

log = logging.getLogger("ontick")


class Context:
    def __init__(self, run: Run, setting: Setting) -> None:
        self.run, self.setting, self.job = run, setting, run.snapshot
        self.marker = log_path(setting.home, run.id, run.attempt)
        self.log = AttemptLog(self.marker, setting.config.max_log_mib * 2**20)
        self.journal = Journal(f"{setting.home.journals}{os.sep}{run.id}", run.attempt)
        self.deadline = float("inf")
        self.env: dict[str, str] = {}
        self.secrets: dict[str, str] = {}
        self.cwd, self.stdin = "", os.devnull
        self._stop: Ending | None = None

    def start_the_timeout(self) -> None:
        self.deadline = time.monotonic() + (self.job.timeout or float("inf")) / SECOND

    def stop(self, ending: Ending) -> None:
        self._stop = self._stop or ending

    def interruption(self) -> Ending | None:
        """Why the whole attempt must end now, if it must."""
        job = self.job
        if job.timeout and time.monotonic() >= self.deadline:
            self.stop(Ending(Status.TIMED_OUT, f"still running after {format_duration(job.timeout)}"))
        if job.budget and (spent := self.journal.cost()) > job.budget:
            reason = f"over budget: it spent {dollars(spent)}, and max_cost_usd is {dollars(job.budget)}"
            self.stop(Ending(Status.FAILED, reason, is_final=True))
        return self._stop


def explained(error: Exception) -> str:
    if isinstance(error, OntickError | OSError):
        return printable(explain_os_error(error) if isinstance(error, OSError) else str(error))
    log.exception("a fault in Ontick")
    return printable(f"a fault in Ontick: {error!r}")
