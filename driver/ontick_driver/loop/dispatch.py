"""Taking queued runs for this driver to start."""

from ontick_driver import consent, lifecycle
from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.runs import Taken
from ontick_driver.loop.broken_files import SAVE_TIME
from ontick_driver.loop.claim import Claim
from ontick_driver.queueing import may_start
from ontick_driver.reasons import Reason
from ontick_driver.records import Outcome, Run, Status, Worker
from ontick_driver.rules.admit import free_places
from ontick_driver.runner.reports import Start
from ontick_registry.schedules.catalog import Catalog

_RECHECK = 50


def take_runs(
    ledger: Ledger,
    catalog: Catalog,
    claim: Claim,
    worker: Worker,
    now: int,
    *,
    taken: list[Taken],
    max_parallel: int,
    only: str | None,
) -> tuple[list[Start], bool]:
    """The runs that this driver is to start once the transaction commits, and whether there is room for more."""
    free = free_places(max_parallel, sum(run.worker == worker.id for run in taken) if ledger.is_pooled else len(taken))
    being_cleared = {run.schedule_id for run in taken if run.stop == Status.INTERRUPTED} - {None}
    starts = []
    for run in ledger.runs.ready(now, free, worker, only) if free else ():
        if run.schedule_id in being_cleared:
            ledger.runs.update(run, not_before=now + _RECHECK)
        elif not consent.is_approved(ledger, run.snapshot):
            lifecycle.drop(ledger, run, Outcome.SKIPPED, Reason.CONSENT_REQUIRED, now)
        elif (not run.awaits_its_schedule or _is_still_wanted(ledger, catalog, claim, run, now)) and may_start(
            ledger, run, now
        ):
            ledger.runs.update(run, worker=worker.id)
            starts.append(start_of(ledger, run))
    return starts, len(starts) < free


def start_of(ledger: Ledger, run: Run, *, was_begun: bool = False) -> Start:
    last_success = ledger.cursors.last_success(run.schedule_id) if run.schedule_id is not None else None
    graph = ledger.graphs.get(run.snapshot.graph or "") if '"graph":' in run.job else None
    first = run.attempt if was_begun else run.resumes_from
    earlier = ledger.steps.of(run.id, from_attempt=first) if was_begun or first < run.attempt else []
    return Start(run, last_success, graph.text if graph else None, tuple(earlier))


def _is_still_wanted(ledger: Ledger, catalog: Catalog, claim: Claim, run: Run, now: int) -> bool:
    """Starting checks pause and removal again, against the file as it is now."""
    schedule_id = run.schedule_id or ""
    catalog.refresh(schedule_id)
    schedule = catalog.own_schedule(schedule_id)
    if (
        schedule
        and schedule.paused_until <= now
        and not claim.moment.all_paused
        and not consent.blocked(ledger, schedule)
    ):
        return True
    claim.look_at([schedule_id])
    current = ledger.runs.get(run.id)
    if current and current.finished_at is None:
        if schedule:
            lifecycle.drop(ledger, current, Outcome.SKIPPED, Reason.PAUSED, now)
        else:
            ledger.runs.update(current, not_before=now + SAVE_TIME)
    return False
