"""How promptly a driver fires, and what it costs to keep one."""

import statistics
import time

import psutil

from ontick_driver.ledger.ledger import open_ledger
from ontick_registry.instants import format_instant
from tests.bench.harness import JOB, bare_loop, fresh_site, median_lateness, report, sleep_until, starts
from tests.support.common import make_workflow, until
from tests.support.upstream import Upstream


def lateness(slots=20):
    with fresh_site() as site:
        bare_loop(site, slots=slots, each=1)
        floor = median_lateness(site)
    with fresh_site() as site:
        site.work()
        site.write("job", source=str(site.job), schedule="* * * * * *", max_runs=slots)
        time.sleep(slots + 2)
        report("median lateness, one fire a second", median_lateness(site), "ms", floor)


def pinned_lateness(slots=20):
    """With an upstream that never answers."""
    with fresh_site() as site:
        upstream = Upstream(site.user_home / "upstream")
        make_workflow(upstream.folder, steps={"job.sh": JOB.replace("${0%/*}", "$HOME")})
        pin, ssh = upstream.commit(), site.user_home / "ssh"
        ssh.write_text('#!/bin/sh\n[ -e ~/hang ] && exec sleep 300\nexec sh -c "$2"\n')
        ssh.chmod(0o700)
        env, source = {"GIT_SSH": str(ssh), "GIT_SSH_VARIANT": "simple"}, f"git@slow.invalid:{upstream.folder}"
        site.ontick("schedule", "create", source, "--cron", "* * * * * *", "--trust", pin, env=env)
        site.open_gate("hang")
        site.work(env=env)
        time.sleep(slots)
        report("median lateness of a pinned workflow, upstream hung", median_lateness(site), "ms")


def burst(count=1000, rounds=3):
    floors, figures = [], []
    for _ in range(rounds):
        with fresh_site() as site:
            slot = bare_loop(site, slots=1, each=count)
            floors.append(max(starts(site)) - slot)
        with fresh_site() as site:
            slot = int(time.time()) + 4
            for number in range(count):
                site.write(f"job{number}", source=str(site.job), at=format_instant(slot * 1000))
            site.work()
            sleep_until(slot + 3)
            until(lambda: len(starts(site)) == count)
            figures.append(max(starts(site)) - slot)
    report(f"{count:,} due at once, last start", statistics.median(figures), "s", statistics.median(floors))


def many_schedules(site, count):
    for number in range(count):
        site.write(f"job{number}", source=str(site.job), schedule=f"{number % 60} {number // 60 % 24} 1 6 *")


def footprint(count=10_000, idle_seconds=60):
    with fresh_site() as site:
        many_schedules(site, count)
        began = time.monotonic()
        driver = psutil.Process(site.work().pid)
        report(f"ready with {count:,} schedules", time.monotonic() - began, "s")
        time.sleep(35)  # Past the first housekeeping, which recurs only every ten minutes.
        before = sum(driver.cpu_times()[:2])
        time.sleep(idle_seconds)
        report("idle CPU with them", (sum(driver.cpu_times()[:2]) - before) / idle_seconds * 100, "% of a core")
        report("memory with them", driver.memory_info().rss / 2**20, "MiB")
        ledger, began = open_ledger(site.home, site.json("status")["queue"]), time.monotonic()
        site.write("new", command="true", every="1h")
        until(lambda: ledger.cursors.get("new"), pause=0.001)
        report("a new file among them is armed in", (time.monotonic() - began) * 1000, "ms")


BENCHMARKS = [lateness, pinned_lateness, burst, footprint]
