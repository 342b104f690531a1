"""Watched files: how soon one starts its job, a flood of them, and what watching many costs."""

import statistics
import time

import psutil

from ontick_driver.usecases.workspace import Workspace, identity_for
from ontick_driver.watching.file_watch import FileWatch
from ontick_driver.watching.watch_threads import REST_FOR_WORK
from tests.bench.harness import fresh_site, report, starts
from tests.support.common import until

_IDLE_SECONDS = 30


def _watching(site, *flags, files=0):
    drop = site.user_home / "drop"
    drop.mkdir()
    for number in range(files):
        (drop / f"old{number}").touch()
    site.ontick("schedule", "create", site.job, "--id", "job", "--watch", f"{drop}/**", *flags)
    return drop


def file_latency():
    with fresh_site() as site:
        drop = _watching(site, "--settle", "0.2s")
        site.work()
        time.sleep(1)
        delays = []
        for number in range(30):
            settles_at = time.time() + 0.2
            (drop / str(number)).touch()
            time.sleep(0.35)
            until(lambda number=number: len(starts(site)) > number)
            delays.append((starts(site)[number] - settles_at) * 1000)
        report("a file: start after settle, median", statistics.median(delays), "ms")
        report("a file: start after settle, worst of 30", max(delays), "ms")


def file_flood():
    with fresh_site() as site:
        drop = _watching(site)
        site.write("slot", command="echo $EPOCHREALTIME >> ~/slots", env={"SHELL": "/bin/bash"}, schedule="* * * * * *")
        driver = psutil.Process(site.work().pid)
        time.sleep(3)
        began = time.time()
        memory = [driver.memory_info().rss]
        for number in range(10_000):
            (drop / str(number)).touch()
        while len(starts(site)) < 10_000:
            assert time.time() < began + 900
            time.sleep(0.5)
            memory.append(driver.memory_info().rss)
        report("10,000 files: all have run after", time.time() - began, "s")
        time.sleep(3)
        assert len(starts(site)) == 10_000
        lateness = [float(line) % 1 * 1000 for line in site.lines("slots") if float(line) > began]
        report("10,000 files: memory before", memory[0] / 2**20, "MiB")
        report("10,000 files: memory halfway", memory[len(memory) // 2] / 2**20, "MiB")
        report("10,000 files: most memory", max(memory) / 2**20, "MiB")
        report("10,000 files: a slot's lateness, median", statistics.median(lateness), "ms")
        report("10,000 files: a slot's lateness, worst", max(lateness), "ms")


def _rescan_seconds(site):
    """Of the processor. A driver's rescans of so many files are minutes apart, so one is timed here."""
    space = Workspace(site.home, identity_for(None))
    schedule = space.find_own("job").schedule
    watch = FileWatch(schedule, site.home.root, lambda task: task(space.ledger), space.clock)
    watch.scan()
    began = time.thread_time()
    watch.scan()
    return time.thread_time() - began


def watching_idle():
    with fresh_site() as site:
        _watching(site, files=100_000)
        driver = psutil.Process(site.work().pid)
        until(lambda: driver.cpu_percent(interval=2) < 2)
        before = sum(driver.cpu_times()[:2])
        time.sleep(_IDLE_SECONDS)
        used = sum(driver.cpu_times()[:2]) - before
        report("watching 100,000 files: idle between rescans", used / _IDLE_SECONDS * 100, "% of a core")
        report("watching 100,000 files: memory", driver.memory_info().rss / 2**20, "MiB")
        rescan = _rescan_seconds(site)
        report("watching 100,000 files: a rescan", rescan, "s of a core")
        report("watching 100,000 files: which comes every", rescan * REST_FOR_WORK, "s")
        assert not starts(site)


BENCHMARKS = [file_latency, file_flood, watching_idle]
