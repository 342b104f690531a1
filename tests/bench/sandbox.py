"""What confinement adds to a step."""

import statistics

from tests.bench.harness import fresh_site, median_lateness, report, starts
from tests.support.common import at, make_pipeline, until

_STEPS = 50
_SLOTS = 15
_ACCESS = {
    "plain": "full",
    "confined": {"write": ["~/out"]},
    "confined, with hosts": {"write": ["~/out"], "network": ["api.example.test", "*.example.test"]},
}


def _each_step(site, access):
    chain = "".join(f"- {{id: s{n}, run: 'true', needs: [{f's{n - 1}' if n else ''}]}}\n" for n in range(_STEPS))
    runs = [site.json("run", make_pipeline(site, f"access: {access}\nsteps:\n{chain}")) for _ in range(3)]
    assert all(run["status"] == "succeeded" for run in runs)
    return statistics.median(at(run["finished_at"]) - at(run["started_at"]) for run in runs) / _STEPS


def _lateness(site, access):
    """Of a run's first step, which also pays for working out what the run may see."""
    site.job.write_text("#!/bin/bash\necho $EPOCHREALTIME >> ~/out/starts\n")
    site.write("job", source=str(site.job), schedule="* * * * * *", access=access)
    until(lambda: len(starts(site)) >= _SLOTS, pause=0.5)
    return median_lateness(site)


def sandbox():
    plain = {}
    for name, access in _ACCESS.items():
        with fresh_site() as site:
            (site.user_home / "out").mkdir()
            (site.user_home / "starts").symlink_to("out/starts")
            site.work()
            figures = {"each step of a chain": _each_step(site, access), "median lateness": _lateness(site, access)}
        plain = plain or figures
        for measure, figure in figures.items():
            report(f"{measure}, {name}", figure, "ms", None if figures is plain else plain[measure], "plain")


BENCHMARKS = [sandbox]
