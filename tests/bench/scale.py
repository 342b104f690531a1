"""Ten times the schedules and runs should cost at most ten times as much, and a look at one thing no more at all."""

import sqlite3
import statistics
import time
from contextlib import closing

import psutil

from ontick_driver.ledger.store import columns_of
from ontick_driver.model.runs import Run
from ontick_driver.model.slots import HistoryLine
from tests.bench.firing import rare_lines
from tests.bench.harness import compare, fresh_site
from tests.bench.peers import ontick
from tests.support.common import until


def _multiply_runs(site, schedules, runs):
    """Copies of one real run and its line of history, spread over the schedules."""
    own = {"seq": "seq + n", "id": "printf('%016x', n)", "schedule_id": f"'job' || (n % {schedules})"}
    own |= {"run_id": own["id"], "last_slot": "last_slot - n * 1000", "first_slot": "first_slot - n * 1000"}
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {runs})"
    with closing(sqlite3.connect(site.home.state / "ledger.db")) as ledger, ledger:
        for table, record in (("runs", Run), ("history", HistoryLine)):
            names = columns_of(record.__struct_fields__)
            copies = f"SELECT {', '.join(own.get(name, name) for name in names)} FROM {table}, numbers WHERE seq = 1"
            ledger.execute(f"{numbers} INSERT INTO {table} ({', '.join(names)}) {copies}")


def _milliseconds(site, *command):
    times = []
    for _ in range(5):
        began = time.perf_counter()
        site.ontick(*command)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


def _measure(schedules):
    with fresh_site() as site:
        site.write("once", command="true", every="1s", max_runs=1)
        driver = site.work()
        until(lambda: site.runs("--status", "succeeded"))
        driver.terminate()
        driver.wait()
        _multiply_runs(site, schedules, schedules * 10)
        start, began = ontick(site, rare_lines(schedules)), time.monotonic()
        driver = psutil.Process(start().pid)
        return {
            ("ready", "s"): time.monotonic() - began,
            ("memory", "MiB"): driver.memory_info().rss / 2**20,
            ("runs list", "ms"): _milliseconds(site, "runs", "list"),
            ("schedule show", "ms"): _milliseconds(site, "schedule", "show", "job7"),
        }


def scale():
    small, large = _measure(10_000), _measure(100_000)
    for (measure, unit), figure in large.items():
        figures = {"Ontick": figure, "a tenth of them": small[measure, unit]}
        compare(f"100,000 schedules and 1,000,000 runs: {measure}", figures, unit)


BENCHMARKS = [scale]
