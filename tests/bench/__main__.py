"""`make bench`, or `python -m tests.bench NAME...` for some of them."""

import sys

from tests.bench import api, firing, pipelines, pool, window

for benchmark in firing.BENCHMARKS + pipelines.BENCHMARKS + window.BENCHMARKS + api.BENCHMARKS + pool.BENCHMARKS:
    if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
        benchmark()
