"""Changing what a schedule has seen of its files. Each function is called inside a transaction."""

import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.model.inbox import Cause
from ontick_driver.model.records import new_id
from ontick_driver.model.runs import Run, Trigger
from ontick_driver.model.slots import FileState
from ontick_driver.model.watches import Finding, SeenFile, Watch
from ontick_driver.transitions import inbox
from ontick_driver.transitions.events import record_event
from ontick_registry.schedules.model import Schedule
from ontick_registry.text import one_line


def follow_globs(ledger: Ledger, schedule: Schedule, now: int) -> None:
    """Give the schedule the watch that its file, as just read, asks for."""
    before = ledger.watches.get(schedule.id)
    if not (schedule.events and schedule.events.watch):
        if before:
            ledger.watches.delete(before)
            review_problem(ledger, schedule.id, None, now)
    elif ledger.is_published_here(schedule.id) and not (before and is_for(before, ledger, schedule)):
        since = _declared_at(ledger, schedule.id)
        home = ledger.home_in_the_pool()
        ledger.watches.save(Watch(ledger.identity, schedule.id, new_id(), _globs_of(schedule), home, since))


def is_for(watch: Watch, ledger: Ledger, schedule: Schedule) -> bool:
    return (watch.globs, watch.home) == (_globs_of(schedule), ledger.home_in_the_pool())


def _globs_of(schedule: Schedule) -> str:
    return json.dumps(sorted(schedule.events.watch if schedule.events else ()))


def _declared_at(ledger: Ledger, schedule_id: str) -> int:
    """When its file was saved, unless another ledger, host or watch may have seen files since."""
    cursor = ledger.cursors.get(schedule_id)
    was_removed = cursor is not None and cursor.file_state is FileState.REMOVED
    if not (ledger.is_pooled or was_removed):
        file = ledger.home.schedules / f"{schedule_id}.json"
        with suppress(OSError):
            statuses = (os.lstat(file), os.stat(file), os.stat(ledger.home.state / "ledger.made"))
            return max(max(status.st_ctime_ns, status.st_mtime_ns) for status in statuses)
    return time.time_ns()


def record_files(ledger: Ledger, watch: Watch, findings: Sequence[Finding], now: int) -> None:
    """One event for these files, which are seen from now on."""
    subject = one_line(findings[0].path)
    if len(findings) > 1:
        subject += f" and {len(findings) - 1:,} more"
    body = b"".join(os.fsencode(finding.path) + b"\0" for finding in findings)
    event = record_event(ledger, watch.schedule_id, Trigger.FILE, now, subject=subject, body=body, home=watch.home)
    ledger.seen_files.save(watch, [SeenFile(it.path, it.stamp or "", it.place, event.seq) for it in findings])


def accept_own_changes(ledger: Ledger, run: Run, left: Iterable[Finding]) -> None:
    """An attempt has ended. Its files count as seen in the state in which it left them."""
    watch = ledger.watches.get(run.schedule_id or "")
    if watch is None:
        return
    findings = {finding.path: finding for finding in left}
    changed = []
    for seen in ledger.seen_files.at(watch, findings).values():
        finding = findings[seen.path]
        if seen.event_id != run.event_id or finding.stamp == seen.stamp:
            continue
        if finding.stamp:
            changed.append(seen._replace(stamp=finding.stamp))
        elif finding.place.device == seen.place.device:
            ledger.seen_files.forget(watch, seen.path)
    ledger.seen_files.save(watch, changed)


def review_problem(ledger: Ledger, schedule_id: str, problem: str | None, now: int) -> None:
    if problem is None:
        inbox.clear(ledger, schedule_id, (Cause.WATCH,), now)
        inbox.forget_answers(ledger, schedule_id, (Cause.WATCH,))
    elif not inbox.is_dismissed(ledger, schedule_id, Cause.WATCH):
        inbox.raise_item(ledger, schedule_id, Cause.WATCH, f"{problem[0].upper()}{problem[1:]}.", now)
