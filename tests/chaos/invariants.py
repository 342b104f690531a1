from itertools import pairwise


def assert_accounted_for(history, ran, step=1000):
    """`history` is oldest first, of a schedule with a slot every `step`; `ran` is the slots that its job noted."""
    assert len(ran) == len(set(ran)), "a slot ran twice"
    for earlier, later in pairwise(history):
        assert later.first == earlier.scheduled_for + step, (earlier, later)
    for line in history:
        assert line.count == (line.scheduled_for - line.first) // step + 1, line
        assert line.outcome == "fired" or line.reason, line
    fired = {line.scheduled_for: line.run_status for line in history if line.outcome == "fired"}
    assert set(ran) <= set(fired), "a slot ran that history does not show as fired"
    assert {slot for slot, status in fired.items() if status == "succeeded"} <= set(ran)
    assert not {"queued", "running"} & set(fired.values()), "a run never ended"
