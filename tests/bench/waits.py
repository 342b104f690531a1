"""What `wait_for` costs: when its conditions hold, when they come to, and while they do not."""

import os
import time

import psutil

from tests.bench.harness import fresh_site, median_lateness, report, starts
from tests.support.common import until

EACH_SECOND = "* * * * * *"


def _lateness(slots, **fields):
    with fresh_site() as site:
        site.write("job", source=str(site.job), schedule=EACH_SECOND, **fields)
        site.work()
        until(lambda: len(starts(site)) >= slots)
        return median_lateness(site)


def waiting(slots=10, crowd=200, seconds=10):
    plain = _lateness(slots)
    with_conditions = _lateness(slots, wait_for=["power", "path:~", "drive:/"])
    report("median lateness, three conditions that hold", with_conditions, "ms", plain, "none")
    with fresh_site() as site:
        for number in range(crowd):
            site.write(f"job{number}", source=str(site.job), schedule="@reboot", wait_for="path:~/gate")
        driver = psutil.Process(site.work().pid)
        time.sleep(3)
        before = sum(driver.cpu_times()[:2])
        time.sleep(seconds)
        report(f"CPU while {crowd} slots wait", (sum(driver.cpu_times()[:2]) - before) / seconds * 100, "% of a core")
        site.open_gate()
        opened_at = time.time()
        until(lambda: starts(site))
        report("the first starts after its path appears by", (starts(site)[0] - opened_at) * 1000, "ms")
    report("load average", os.getloadavg()[0], "")


BENCHMARKS = [waiting]
