"""`when`, and where it meets retries, overlap, groups and the inbox."""

import pytest

from ontick_driver.usecases.inbox.items import list_items
from ontick_driver.usecases.schedules import declare
from ontick_driver.usecases.schedules.why import why
from tests.support.common import GATED, make_workflow

pytestmark = pytest.mark.both_stores


@pytest.mark.parametrize(
    ("fields", "status", "said"),
    [
        ({"when": "on_ac_powr"}, "failed", "on_ac_powr: not found"),
        ({"when": "/etc/passwd"}, "failed", "Permission denied"),
        ({"when": "if true; then"}, "failed", "Syntax error"),
        ({"when": "true | true\nif true; then"}, "failed", "syntax error"),
        pytest.param({"when": "true", "cwd": "~/drive"}, "failed", "cannot enter the folder", id="folder"),
        ({"when": "echo asking; sleep 60", "timeout": "1s"}, "timed_out", "asking"),
    ],
)
def test_a_condition_that_gives_no_answer_is_a_failure_and_the_job_never_runs(world, fields, status, said):
    if world.pool and "cwd" in fields:
        pytest.skip("a pool waits for a host that has the folder")
    world.start()
    (world.user_home / "drive").mkdir()
    world.create(command="echo >> ~/ran", at="2027-01-04 12:00:01", retries=1, retry_delay="1s", **fields)
    (world.user_home / "drive").rmdir()
    world.pass_time("3s")
    [run], [item] = world.runs(), list_items(world.space)
    assert (run.status, world.lines("ran"), item.kind) == (status, [], "failing")
    assert "`when`" in item.summary and item.run_id == run.id and said in world.log(run)


@pytest.mark.parametrize("code", [1, 2, 255])
def test_why_gives_what_a_false_condition_said(world, code):
    world.start()
    world.create(every="1s", when=f"echo on battery; exit {code}")
    world.pass_time("1s")
    assert why(world.space, "job").answer.endswith(f"was not met (exit code {code}: on battery).")


@pytest.mark.parametrize("missed", ["skip", "catch-up-once"])
def test_a_daily_job_has_an_item_once_its_condition_has_cost_it_three_slots(world, missed):
    def on_day(day):
        world.jump(f"2027-01-{day:02}T13:00Z")
        world.settle()
        return [(item.schedule_id, "`when`" in item.summary) for item in list_items(world.space)]

    world.start()
    when = "echo on battery; test -e ~/gate"
    world.create(schedule="0 13 * * *", when=when, missed=missed)
    world.create("hourly", schedule="0 * * * *", when=when)
    assert on_day(4) == on_day(5) == []
    assert on_day(6) == [("job", True)]
    assert on_day(11) == [("hourly", True), ("job", True)]
    world.open_gate()
    assert on_day(12) == []


def test_a_one_off_that_its_condition_skips_has_an_item_at_once(world):
    world.start()
    world.create(at="2027-01-04 12:00:01", when="false")
    world.pass_time("1s")
    assert [item.kind for item in list_items(world.space)] == ["missed"]


def replacing_itself(world, how, when):
    script = f'trap "sleep 0.2; echo end >> ~/ran; exit" TERM; echo start >> ~/ran; {GATED}'
    if how == "cancel_other":
        fields = {"command": script, "overlap": "cancel_other"}
    else:
        group = "concurrency: {group: db, policy: cancel-running}"
        fields = {"source": str(make_workflow(world.user_home / "w", group, {"1.sh": script})), "overlap": "allow"}
    world.open_gate("wanted")
    world.start()
    world.create(every="1s", when=when, **fields)
    world.pass_time("1s", settle=False)
    world.run_until(lambda: world.lines("ran") == ["start"])


@pytest.mark.parametrize("max_parallel", [1, 64])
@pytest.mark.parametrize("how", ["cancel_other", "cancel-running"])
def test_the_condition_is_asked_once_and_before_anything_is_cancelled(world, how, max_parallel):
    world.configure(max_parallel=max_parallel)
    replacing_itself(world, how, "echo >> ~/asked; test -e ~/wanted")
    (world.user_home / "wanted").unlink()
    world.pass_time("1s", settle=False)
    world.run_until(lambda: world.fates() == ["fired", "skipped when"])
    assert world.statuses() == ["running"]

    world.open_gate("wanted")
    world.pass_time("1s", settle=False)
    world.run_until(lambda: world.lines("ran") == ["start", "end", "start"])
    assert (world.statuses()[0], len(world.lines("asked")), world.show().counts.fired) == ("cancelled", 3, 2)


def test_a_pause_while_the_condition_is_asked_cancels_nothing(world):
    replacing_itself(world, "cancel_other", "until [ -e ~/wanted ]; do touch ~/asking; sleep 0.02; done")
    (world.user_home / "wanted").unlink()
    world.pass_time("1s", settle=False)
    world.run_until((world.user_home / "asking").exists)
    declare.pause(world.space, "job")
    world.notice()
    world.open_gate("wanted")
    world.run_until(lambda: world.fates() == ["fired", "skipped paused"])
    assert world.statuses()[0] == "running"
