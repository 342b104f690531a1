"""Runs that never end by themselves: servers that `@reboot` starts, and jobs that hang."""

import os

import psutil
import pytest

from ontick_driver.usecases.runs.starting import run_now
from ontick_registry.durations import HOUR
from tests.support.common import GATED, is_running


@pytest.fixture
def holds_off_sleep(world, monkeypatch):
    """After a few more glances. `systemd-inhibit` is stood in for, and holds nothing."""
    command = world.user_home / "systemd-inhibit"
    command.write_text("#!/bin/sh\nread -r line\n")
    command.chmod(0o700)
    monkeypatch.setenv("PATH", f"{world.user_home}:{os.environ['PATH']}")
    world.configure(keep_awake=True)

    def look():
        world.pass_time("3s", settle=False)
        return any(child.name() == command.name for child in psutil.Process().children())

    return look


def test_a_boot_run_holds_off_no_sleep(world, holds_off_sleep):
    world.write("server", command=GATED, schedule="@reboot")
    world.start()
    world.run_until(lambda: world.statuses() == ["running"])
    assert not holds_off_sleep()
    world.create("job", command=GATED, manual=True)
    run_now(world.space, "job")
    assert holds_off_sleep()


def test_a_job_that_hangs_lets_the_machine_sleep_after_twelve_hours(world, holds_off_sleep):
    world.start()
    world.create(command=GATED, every="1s", max_runs=1)
    world.pass_time("1s", settle=False)
    assert holds_off_sleep()
    world.now += 11 * HOUR
    assert holds_off_sleep()
    world.now += HOUR
    assert not holds_off_sleep()


@pytest.mark.both_stores
def test_a_stop_ends_a_boot_run_and_lets_the_others_finish(world):
    world.write("server", command="echo $$ > ~/pid; exec sleep 100", schedule="@reboot", retries=2)
    driver = world.start()
    world.create("job", command=GATED, manual=True)
    run_now(world.space, "job")
    world.run_until(lambda: world.statuses() == ["running", "running"] and world.lines("pid"))
    driver.request_stop()
    world.run_until(lambda: world.statuses() == ["cancelled", "running"])
    assert not is_running(*world.lines("pid")) and "@reboot" in world.runs()[0].reason
    world.open_gate()
    world.run_until(lambda: driver.is_done)
    assert world.statuses() == ["cancelled", "succeeded"]
