"""What the benchmarks share: a job that notes when it started, and real drivers in throw-away homes."""

import atexit
import os
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from ontick_driver.runner.environment import base_environment
from tests.support.common import TEST_PATH
from tests.support.site import Site

# The job is a shell script that appends the time to a file. bash has the time built in, so it is one process.
JOB = '#!/bin/bash\necho $EPOCHREALTIME >> "${0%/*}/starts"\n'


@contextmanager
def fresh_site():
    """Its files stay until the end: deleting thousands slows the disk for whoever is measured next."""
    folder = tempfile.mkdtemp(prefix="ontick-bench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(HOME=folder, ONTICK_HOME=f"{folder}/.app", LC_ALL="C.UTF-8")
    site = Site(Path(folder))
    site.job = site.user_home / "job.sh"
    site.job.write_text(JOB)
    site.job.chmod(0o700)
    try:
        yield site
    finally:
        site.close()


def starts(site):
    return [float(line) for line in site.lines("starts")]


def median_lateness(site):
    """In milliseconds after the whole second."""
    return statistics.median(start % 1 * 1000 for start in starts(site))


def sleep_until(instant):
    time.sleep(max(0, instant - time.time()))


def bare_loop(site, *, slots, each):
    """The floor: sleep, then spawn, with nothing recorded. Returns the first slot."""
    env = base_environment(site.home, TEST_PATH)  # The same as a run gets: a locale costs bash time to load.
    first = int(time.time()) + 2
    for slot in range(first, first + slots):
        sleep_until(slot)
        children = [os.posix_spawn(site.job, [site.job], env) for _ in range(each)]
        for child in children:
            os.waitpid(child, 0)
    return first


def report(measure, figure, unit, peer=None, peer_name="the bare loop"):
    ratio = f"   {figure / peer:.2f}× {peer_name} ({peer:.3g} {unit})" if peer else ""
    print(f"{measure:<52}{figure:>8.3g} {unit}{ratio}", flush=True)


def compare(measure, figures, unit):
    report(measure, figures["Ontick"], unit)
    for name, figure in figures.items():
        if name != "Ontick":
            print(f"    {figures['Ontick'] / figure:5.2f}× {name} ({figure:.3g} {unit})", flush=True)
