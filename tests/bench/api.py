"""How quickly the REST server reads, and what that does to firing."""

import statistics
import time

from tests.bench.firing import rare_lines
from tests.bench.harness import bare_loop, fresh_site, median_lateness, report
from tests.bench.peers import ontick
from tests.support.api import Api


def api(count=10_000, slots=20):
    with fresh_site() as site:
        bare_loop(site, slots=slots, each=1)
        floor = median_lateness(site)
    with fresh_site() as site:
        ontick(site, rare_lines(count))
        with Api(site) as client:
            site.write("job", source=str(site.job), schedule="* * * * * *", max_runs=slots)
            paths = {"/healthz": [], "/v1/schedules/job{}": [], "/v1/schedules?cursor=job{}": [], "/v1/runs": []}
            end, number = time.monotonic() + slots + 1, 0
            while time.monotonic() < end:
                number = (number + 7) % count
                for path, times in paths.items():
                    began = time.perf_counter()
                    client.get(path.format(number)).raise_for_status()
                    times.append((time.perf_counter() - began) * 1000)
        report("median lateness while one client reads flat out", median_lateness(site), "ms", floor)
        health, *reads = map(statistics.median, paths.values())
        for name, figure in zip(("one schedule", "a page of schedules", "a page of runs"), reads, strict=True):
            report(f"GET {name}, among {count:,}", figure, "ms", health, "/healthz")


BENCHMARKS = [api]
