"""The schedulers, on one job. Each takes cron lines with seconds, and gives the function that starts it."""

import json
import subprocess
import sys
from pathlib import Path

from ontick_driver.runner.environment import base_environment
from tests.support.common import TEST_PATH, until

APSCHEDULER = """
import json, logging, signal, subprocess, sys
from apscheduler.schedulers.background import BackgroundScheduler

job, store = sys.argv[1:]
stores = {"default": {"type": "sqlalchemy", "url": "sqlite:///jobs.db"}} if store == "sqlite" else {}
# With its default grace of a second it would drop part of a burst.
scheduler = BackgroundScheduler(jobstores=stores, job_defaults={"misfire_grace_time": None}, timezone="UTC")
for line in json.load(open("lines.json")):
    fields = dict(zip(("second", "minute", "hour", "day", "month"), line.split()))
    scheduler.add_job("subprocess:run", "cron", [[job]], **fields)
scheduler.start()
print("ready", flush=True)
signal.pause()
"""


def ontick(site, lines):
    for number, line in enumerate(lines):
        site.write(f"job{number}", source=str(site.job), schedule=line)
    return site.work


def _started(site, command, sign):
    def start():
        log, env = site.user_home / "peer.log", base_environment(site.home, TEST_PATH)
        with log.open("wb") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file, cwd=site.user_home, env=env)
        site.processes.append(process)
        until(lambda: sign in log.read_text() or process.poll() is not None, seconds=300)
        assert process.poll() is None, log.read_text()
        return process

    return start


def _apscheduler(store):
    def prepare(site, lines):
        (site.user_home / "lines.json").write_text(json.dumps(lines))
        return _started(site, [sys.executable, "-c", APSCHEDULER, site.job, store], "ready")

    return prepare


def cronstable(site, lines):
    jobs = "".join(
        f'  - name: job{number}\n    command:\n      - {site.job}\n    schedule: "{line} *"\n'
        for number, line in enumerate(lines)
    )
    # It logs no moment of readiness, so a job that runs at its start marks that.
    jobs += '  - name: begun\n    command: "true"\n    schedule: "@reboot"\n'
    (site.user_home / "jobs.yaml").write_text(f"state:\n  path: {site.user_home}/state\njobs:\n{jobs}")
    return _started(site, [Path(sys.executable).with_name("cronstable"), "-c", "jobs.yaml"], "begun")


SCHEDULERS = {
    "Ontick": ontick,
    "APScheduler in memory": _apscheduler("memory"),
    "APScheduler on SQLite": _apscheduler("sqlite"),
    "cronstable": cronstable,
}
