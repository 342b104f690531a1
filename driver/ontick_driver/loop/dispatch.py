"""Taking queued runs for this driver to start."""

from collections import Counter
from typing import NamedTuple

from ontick_driver.ledger.ledger import Ledger
from ontick_driver.ledger.runs import Taken
from ontick_driver.loop.broken_files import SAVE_TIME
from ontick_driver.loop.claim import Claim
from ontick_driver.loop.places import holding_places
from ontick_driver.model.reasons import Reason
from ontick_driver.model.records import Outcome, Run, Status, Worker
from ontick_driver.rules.admit import may_take_a_place
from ontick_driver.runner.reports import Start
from ontick_driver.transitions import consent, endings
from ontick_driver.transitions.gates import may_start
from ontick_registry.instants import NEVER
from ontick_registry.schedules.catalog import Catalog


class Dispatched(NamedTuple):
    starts: list[Start]  # To begin once the transaction commits.
    look_again_at: int
    is_full: bool  # Whether a run may have been left waiting for a place.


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
) -> Dispatched:
    """Oldest first, passing over each schedule that has its share of the places."""
    held = Counter(run.owner for run in holding_places(ledger, taken, worker))
    free = max_parallel - held.total()
    starts: list[Start] = []

    def take(run: Run) -> bool:
        if not _may_start(ledger, catalog, claim, run, now):
            return False
        ledger.runs.update(run, worker=worker.id)
        starts.append(start_of(ledger, run))
        return True

    # These need no place, since the runs that they would replace may hold them all.
    for run in [] if only else ledger.runs.ready_to_ask(now, worker):
        take(run)

    being_cleared = {run.owner for run in taken if run.is_replaced or run.stop == Status.INTERRUPTED}
    # A pool pays several statements for each run that it passes over, so there they are left out from the start.
    at_their_share = {it for it in held if not may_take_a_place(held[it], free)} if ledger.is_pooled else set()
    while free > 0:
        wanted = free
        batch = ledger.runs.ready(now, wanted, worker, only, without=being_cleared | at_their_share)
        for run in batch:
            if run.owner in being_cleared:
                ledger.runs.pass_over(run)
            elif not may_take_a_place(held[run.owner], free):
                at_their_share.add(run.owner)
                ledger.runs.pass_over(run)
            elif take(run):
                held[run.owner] += 1
                free -= 1
        if len(batch) < wanted:
            next_ready = ledger.runs.next_ready_at(worker, only, without=being_cleared | at_their_share)
            return Dispatched(starts, next_ready, is_full=bool(at_their_share))
    return Dispatched(starts, NEVER, is_full=True)


def start_of(ledger: Ledger, run: Run, *, was_begun: bool = False) -> Start:
    last_success = ledger.cursors.last_success(run.schedule_id) if run.schedule_id is not None else None
    graph = ledger.graphs.get(run.snapshot.graph or "") if '"graph":' in run.job else None
    first = run.attempt if was_begun else run.resumes_from
    earlier = ledger.steps.of(run.id, from_attempt=first) if was_begun or first < run.attempt else []
    return Start(run, last_success, graph.text if graph else None, tuple(earlier))


def _may_start(ledger: Ledger, catalog: Catalog, claim: Claim, run: Run, now: int) -> bool:
    """If not, the run has been ended or put off."""
    if claim.has_looked_again and not _is_still_queued(ledger, run):
        return False
    if not consent.is_approved(ledger, run.snapshot):
        endings.drop(ledger, run, Outcome.SKIPPED, Reason.CONSENT_REQUIRED, now)
        return False
    if run.awaits_its_schedule and not _is_still_wanted(ledger, catalog, claim, run, now):
        return False
    return run.asks_first or may_start(ledger, run, now)


def _is_still_queued(ledger: Ledger, run: Run) -> bool:
    current = ledger.runs.get(run.id)
    return current is not None and current.finished_at is None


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
    claim.look_again_at(schedule_id)
    if _is_still_queued(ledger, run):
        if schedule:
            endings.drop(ledger, run, Outcome.SKIPPED, Reason.PAUSED, now)
        else:
            ledger.runs.update(run, not_before=now + SAVE_TIME)
    return False
