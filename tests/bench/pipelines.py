"""What a step costs, over the process that it runs."""

import subprocess
import time

from tests.bench.harness import fresh_site, report
from tests.support.common import at, make_pipeline


def _milliseconds(site, *arguments):
    run = site.json("run", *arguments)
    return at(run["finished_at"]) - at(run["started_at"])


def steps():
    began = time.monotonic()
    for _ in range(300):
        subprocess.run(["/bin/sh", "-c", "true"], check=True)
    bare = (time.monotonic() - began) / 300 * 1000
    with fresh_site() as site:
        site.work()
        for count in (100, 1000):
            chain = "".join(f"- {{id: s{n}, run: 'true', needs: [{f's{n - 1}' if n else ''}]}}\n" for n in range(count))
            each = _milliseconds(site, make_pipeline(site, f"steps:\n{chain}")) / count
            report(f"each shell step of a chain of {count:,}", each, "ms", bare, "a bare `sh -c`")
        loop = "for n in $(seq 40); do {} /bin/true; done"
        plain, durable = (_milliseconds(site, "--command", loop.format(it)) / 40 for it in ("", "ontick step name --"))
        report("`ontick step` adds", durable - plain, "ms")


BENCHMARKS = [steps]
