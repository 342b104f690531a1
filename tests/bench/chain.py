"""How soon a success starts the schedule that comes after it."""

import statistics
from itertools import pairwise

from tests.bench.harness import fresh_site, report, starts
from tests.support.common import until

LINKS = 200


def chain():
    """Each figure runs from one job's only line to the next one's, so it includes the first one's exit."""
    with fresh_site() as site:
        site.write("0", source=str(site.job), manual=True)
        for number in range(1, LINKS + 1):
            site.write(str(number), source=str(site.job), after=str(number - 1))
        site.work()
        site.ontick("schedule", "run", "0")
        until(lambda: len(starts(site)) > LINKS, pause=0.5)
        gaps = [(later - earlier) * 1000 for earlier, later in pairwise(starts(site))]
    report("from a success to its follower, median", statistics.median(gaps), "ms")
    report("from a success to its follower, 99th percentile", statistics.quantiles(gaps, n=100)[-1], "ms")


BENCHMARKS = [chain]
