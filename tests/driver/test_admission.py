"""The pure rules of admission, as tables and as properties."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontick_driver.model.reasons import Reason
from ontick_driver.model.runs import Hold, Run, Status, Trigger, WhenState
from ontick_driver.model.slots import HistoryLine, Outcome
from ontick_driver.rules.admit import (
    MAX_WAITING,
    Turn,
    admit_slot,
    admit_to_gates,
    may_fire_waiting_slot,
    may_take_a_place,
    turn_at_gates,
)
from ontick_registry.schedules.model import Overlap
from ontick_registry.workflows.gates import Concurrency, Policy, Throttle
from ontick_registry.workflows.job import Job

NOW = 100_000


def run(seq=1, trigger=Trigger.SCHEDULE, **fields):
    return Run(f"run{seq}", "me", "job", "", "{}", "", trigger, 0, seq=seq, scheduled_for=seq, **fields)


def line(seq=1, reason=Reason.OVERLAP):
    return HistoryLine("me", "job", seq, seq, 1, Outcome.WAITING, reason, 0, seq=seq)


def running(seq=1, **fields):
    return run(seq, driver_id="driver", status=Status.RUNNING, started_at=1, **fields)


def summary(admission):
    words = [admission.outcome, admission.reason, "asks" if admission.asks_first else None]
    words += [f"{name} {len(it)}" for name in ("unmet", "superseded", "replaced") if (it := getattr(admission, name))]
    return " ".join(filter(None, words))


FULL = [line(seq) for seq in range(MAX_WAITING)]


@pytest.mark.parametrize(
    ("overlap", "in_flight", "waiting", "has_condition", "expected"),
    [
        *((overlap, [], [], False, "fired") for overlap in Overlap),
        *((overlap, [running(trigger=Trigger.MANUAL)], [], False, "fired") for overlap in Overlap),
        *((overlap, [running(stop=Status.INTERRUPTED)], [], False, "fired") for overlap in Overlap),
        *((overlap, [], [line(reason=Reason.WHEN)], True, "fired unmet 1") for overlap in Overlap),
        ("skip", [running()], [], False, "skipped overlap"),
        ("skip", [run()], [], False, "skipped overlap"),
        ("allow", [running()], [line()], False, "fired superseded 1"),
        ("allow", [run(seq) for seq in range(MAX_WAITING)], [], False, "skipped queue_full"),
        ("allow", [running(seq) for seq in range(MAX_WAITING)], [], False, "fired"),
        ("buffer_one", [running()], [line()], False, "waiting overlap superseded 1"),
        ("queue", [running()], FULL[1:], False, "waiting overlap"),
        ("queue", [], [line()], False, "waiting overlap"),
        ("queue", [running()], FULL, False, "skipped queue_full"),
        ("cancel_other", [running()], [line()], False, "waiting overlap superseded 1 replaced 1"),
        ("cancel_other", [running()], [], True, "fired asks"),
    ],
)
def test_a_slot(overlap, in_flight, waiting, has_condition, expected):
    assert summary(admit_slot(Overlap(overlap), in_flight, waiting, has_condition=has_condition)) == expected


@pytest.mark.parametrize("overlap", Overlap)
def test_a_waiting_slots_turn(overlap):
    assert may_fire_waiting_slot(overlap, []) and not may_fire_waiting_slot(overlap, [run()])
    assert may_fire_waiting_slot(overlap, [running(trigger=Trigger.MANUAL)]) == (overlap is not Overlap.BUFFER_ONE)


def job(policy=None, throttle=None, max_queued=100):
    return Job(
        concurrency=Concurrency("db", Policy(policy), max_queued) if policy else None,
        throttle=Throttle(1, 1000, None, Policy(throttle)) if throttle else None,
    )


@pytest.mark.parametrize(
    ("gated", "members", "starts", "may_ask", "expected"),
    [
        *((job(policy), [], [], True, (None, False, [])) for policy in Policy),
        (job("skip"), [running()], [], False, (Reason.CONCURRENCY, False, [])),
        (job("skip"), [run(held_by=Hold.BACKFILL)], [], False, (None, False, [])),
        (job("skip"), [running(stop=Status.INTERRUPTED)], [], False, (None, False, [])),
        (job("queue", max_queued=1), [running()], [], False, (None, False, [])),
        (job("queue", max_queued=1), [running(), run(2)], [], False, (Reason.CONCURRENCY, False, [])),
        (job("cancel-running"), [running(), run(2)], [], False, (None, False, [1, 2])),
        (job("cancel-running"), [running()], [], True, (None, True, [])),
        (job(throttle="skip"), [], [NOW - 999], False, (Reason.THROTTLED, False, [])),
        (job(throttle="skip"), [], [NOW - 1000], False, (None, False, [])),
        (job(throttle="skip"), [], [NOW + 1], False, (None, False, [])),
        (job(throttle="queue"), [], [NOW], False, (None, False, [])),
        (job("cancel-running", "skip"), [running()], [NOW], False, (Reason.THROTTLED, False, [])),
    ],
)
def test_a_run_at_its_gates(gated, members, starts, may_ask, expected):
    refusal, asks_first, replaced = admit_to_gates(run(9), gated, members, starts, NOW, may_ask=may_ask)
    assert (refusal and refusal.reason, asks_first, [it.seq for it in replaced]) == expected


def test_a_run_that_asked_first_replaces_only_older_ones():
    asked = run(2, when_state=WhenState.ASK_FIRST)
    admission = admit_to_gates(asked, job("cancel-running"), [run(1), run(3)], [], NOW, may_ask=False)
    assert [it.seq for it in admission.replaced] == [1]


@pytest.mark.parametrize(
    ("others", "starts", "expected"),
    [
        ([], [], Turn()),
        ([run(9)], [], Turn()),
        ([run(1, held_by=Hold.BACKFILL)], [], Turn()),
        ([run(1)], [NOW], Turn(is_held=True)),
        ([running(9, admitted_at=1)], [], Turn(is_held=True)),
        ([], [NOW - 1], Turn(throttled_until=NOW + 999)),
    ],
)
def test_a_waiting_runs_turn(others, starts, expected):
    throttle = job(throttle="queue").throttle
    assert turn_at_gates(run(5), throttle, [*others, run(5)], starts, NOW, in_line=others) == expected


RUNS = st.lists(
    st.builds(
        run,
        seq=st.integers(1, 8),
        trigger=st.sampled_from([Trigger.SCHEDULE, Trigger.MANUAL]),
        driver_id=st.sampled_from([None, "driver"]),
        stop=st.sampled_from([None, Status.CANCELLED, Status.INTERRUPTED]),
        held_by=st.sampled_from([None, *Hold]),
    ),
    max_size=4,
)
LINES = st.lists(st.builds(line, st.integers(1, 8), st.sampled_from([Reason.OVERLAP, Reason.WHEN])), max_size=3)


@given(st.sampled_from(Overlap), RUNS, LINES, st.booleans())
def test_what_holds_for_any_slot(overlap, in_flight, waiting, has_condition):
    admission = admit_slot(overlap, in_flight, waiting, has_condition=has_condition)
    earlier = [it for it in in_flight if it.is_for_a_slot and it.stop is not Status.INTERRUPTED]
    assert (admission.reason is None) == (admission.outcome is Outcome.FIRED)
    assert all(it in earlier for it in admission.replaced)
    assert not (admission.replaced and has_condition), "nothing is cancelled before the condition is asked"
    if admission.outcome is Outcome.FIRED:
        assert len(admission.unmet) + len(admission.superseded) == len(waiting), "no slot is overtaken"
        assert not earlier or overlap is Overlap.ALLOW or admission.asks_first
    if admission.outcome is Outcome.SKIPPED:
        assert not admission.superseded and not admission.replaced


@given(st.sampled_from(Policy), st.sampled_from([None, "skip", "queue"]), RUNS, st.booleans(), st.integers(-2, 2000))
def test_what_holds_at_any_gate(policy, throttle, members, may_ask, age):
    refusal, asks_first, replaced = admit_to_gates(
        run(9), job(policy, throttle), members, [NOW - age], NOW, may_ask=may_ask
    )
    assert [bool(refusal), asks_first, bool(replaced)].count(True) <= 1
    assert not (replaced and may_ask)
    assert not (replaced or asks_first) or policy is Policy.CANCEL_RUNNING
    assert all(it.held_by is not Hold.BACKFILL for it in replaced)


@given(st.integers(1, 200), st.lists(st.integers(0, 3), max_size=400))
def test_no_owner_takes_over_half_of_the_places(places, askers):
    held = [0] * 4
    for owner in askers:
        free = places - sum(held)
        if may_take_a_place(held[owner], free):
            held[owner] += 1
        else:
            assert held[owner] or not free, "one that holds none was refused a free place"
    assert sum(held) <= places and max(held) <= max(1, places // 2)
