"""Which alerts there are to send: one for each cause."""

from collections.abc import Iterable

from ontick_driver.attention import UNDELIVERED
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.opening import run_log
from ontick_driver.records import Alert, Cause, Run, Status, is_a_schedule
from ontick_registry.alerting import Notify, Topic
from ontick_registry.host.machine import host_name
from ontick_registry.identity import shared_flag
from ontick_registry.schedules.catalog import Catalog
from ontick_registry.text import counted, one_line, printable

_OUTPUT_CHARACTERS = 4000
_TITLES = {
    Cause.CONSENT: "needs your approval",
    Cause.CHANGED: "has a new version to approve",
    Cause.REQUEST: "needs your approval",
    Cause.CONFLICT: "differs between hosts",
    Cause.DAMAGED: "was set aside",
    Cause.STRANDED: "has no worker",
    Cause.STARVED: "is waiting for a place to run",
    Cause.CONDITION: "keeps being skipped by its condition",
    Cause.CLOCK: "went back",
    Cause.SECRET: "needs a secret",
    Cause.DISK: "is full",
    Cause.INVALID: "is invalid",
    Cause.HUNG: "may be hung",
    Cause.MISSED: "was missed",
    Cause.OVERDUE: "has not succeeded in time",
}


class Alerts:
    def __init__(self, ledger: Ledger, catalog: Catalog, default: Notify) -> None:
        self._ledger, self._catalog, self._default = ledger, catalog, default
        self._shared = shared_flag(ledger.queue)

    def of_runs(self, ended: Iterable[Run]) -> None:
        for run in ended:
            policy = self._policy(run.schedule_id or "")
            if policy.to and run.schedule_id and not run.lane and (cursor := self._ledger.cursors.get(run.schedule_id)):
                if run.status.is_failure and not cursor.alerted and cursor.failures_in_a_row >= (policy.after or 1):
                    body = f"{counted(cursor.failures_in_a_row, 'failure')} in a row. Run {run.id}: {run.reason}"
                    body += f"\nSee its output with: ontick runs logs {run.id}{self._shared}"
                    self._ledger.cursors.update(cursor, alerted=1)
                    self._add(policy, Topic.FAILURE, run.schedule_id, run.status.words, body)
                elif run.status is Status.SUCCEEDED and cursor.alerted:
                    self._ledger.cursors.update(cursor, alerted=0)
                    self._add(policy, Topic.RECOVERY, run.schedule_id, "has recovered", f"Run {run.id} succeeded.")
                if policy.targets_for(Topic.OUTPUT) and (output := self._output_of(run)):
                    self._add(policy, Topic.OUTPUT, run.schedule_id, f"printed output ({run.status.words})", output)

    def of_new_items(self) -> None:
        for item in self._ledger.inbox.unalerted():
            self._ledger.inbox.update(item, alerted=1)
            if (item.cause is Cause.FAILED and is_a_schedule(item.schedule_id)) or item.schedule_id == UNDELIVERED:
                continue
            topic = Topic.APPROVAL if item.source or item.proposal else Topic.FAILURE
            review = f"\nReview it with: ontick inbox show {item.id}{self._shared}"
            body = item.summary + (review if topic is Topic.APPROVAL else "")
            self._add(
                self._policy(item.schedule_id), topic, item.schedule_id, _TITLES.get(item.cause, "needs you"), body
            )
            if item.cause is Cause.OVERDUE and (cursor := self._ledger.cursors.get(item.schedule_id)):
                self._ledger.cursors.update(cursor, alerted=1)

    def _policy(self, schedule_id: str) -> Notify:
        schedule = self._catalog.own_schedule(schedule_id)
        return ((schedule.notify if schedule else None) or Notify()).over(self._default)

    def _add(self, policy: Notify, topic: Topic, schedule_id: str, what: str, body: str) -> None:
        entry = self._catalog.entries.get(schedule_id)
        title = one_line(f"Ontick on {host_name()}: {entry.label if entry else schedule_id} {what}")[:200]
        for target in policy.targets_for(topic):
            self._ledger.outbox.add(Alert(self._ledger.queue, target, title, printable(body)))

    def _output_of(self, run: Run) -> str:
        return run_log(self._ledger, run.id).tail(run.attempt, _OUTPUT_CHARACTERS).strip()
