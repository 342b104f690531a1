"""`python -m tests.chaos.event_kills COUNT SEED`: SIGKILL a driver at each line that serves an event.

A file arrives before each driver. It starts `tidy`, whose success starts `then`.
"""

import logging
import os
import random
import sys
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from ontick_driver.ledger.runs import RunFilter
from ontick_driver.process.wiring import open_driver
from ontick_driver.usecases.workspace import Workspace, identity_for
from tests.chaos.kills import START, die_at, in_a_fork, tracer
from tests.support.common import Place

# The other scenario aims at the rest of the driver.
AIMED_AT = ("event", "watch", "chain", "link", "seen_files", "firing", "claim", "history", "endings", "recording")


def drive(place, second, on_line):
    """Until every file has been through the chain."""
    trace = tracer(on_line)
    now = START + second * 1000
    driver = open_driver(place.home, identity_for(None), clock=lambda: now, boot="one")
    ledger = driver.ledger
    threading.settrace(trace)
    deadline = time.monotonic() + 60
    sys.settrace(trace)
    driver.step(gather=False)
    driver.look_at_files()
    while True:
        sys.settrace(trace)
        driver.step(gather=False)
        sys.settrace(None)
        if not (ledger.history.ids_with_waiting_events() or ledger.runs.active() or ledger.runs.queued()):
            return
        assert time.monotonic() < deadline, "the driver is stuck"
        now += 1
        driver.sleep(5)


def survey(place, second):
    lines = set()
    drive(place, second, lines.add)
    with open("lines", "a") as file:
        file.writelines(f"{number} {name}\n" for name, number in lines.copy())


def check(place, space, arrived):
    ledger = space.ledger
    ran = {"tidy": Counter(place.lines("tidied")), "then": Counter(place.lines("followed"))}
    runs = {name: ledger.runs.search(RunFilter(schedule_id=name), 0) for name in ran}
    causes = {"tidy": arrived, "then": [run.id for run in runs["tidy"] if run.status == "succeeded"]}
    for name, own in runs.items():
        events = [ledger.events.get(run.event_id) for run in own]
        started_by = [event.after_run_id or os.path.basename(event.subject) for event in events]
        assert sorted(started_by) == sorted(causes[name]), f"an event of {name} was lost, or had two runs"
        assert [line.outcome for line in ledger.history.newest(name, 0)] == ["fired"] * len(own)
        for run, cause in zip(own, started_by, strict=True):
            assert ran[name][cause] in {"succeeded": (1,), "interrupted": (0, 1)}[run.status], run
    return sum(run.status == "interrupted" for own in runs.values() for run in own)


def main(count, seed):
    logging.disable(logging.WARNING)
    place = Place(Path.home())
    inbox = place.user_home / "in"
    inbox.mkdir()
    place.write("tidy", command='echo "${ONTICK_FILE##*/}" >> ~/tidied', watch="~/in/*", settle="0s")
    place.write("then", command="echo $ONTICK_AFTER_RUN_ID >> ~/followed", after="tidy")
    in_a_fork(lambda: drive(place, 0, lambda _: None))
    arrived = []

    def with_a_new_file(task, *arguments):
        arrived.append(f"file{len(arrived)}")
        (inbox / arrived[-1]).touch()
        return in_a_fork(lambda: task(place, len(arrived), *arguments))

    with_a_new_file(survey)
    traced = {(name, int(number)) for number, name in (it.split(" ", 1) for it in place.lines("lines"))}
    lines = sorted(line for line in traced if any(word in Path(line[0]).name for word in AIMED_AT))
    chance = random.Random(seed)
    kills = 0
    hit = set()
    targets = []
    while kills < count:
        targets = targets or chance.sample(lines, len(lines))
        target = targets.pop()
        if with_a_new_file(drive, die_at(target)):
            kills += 1
            hit.add(target)
    with_a_new_file(drive, lambda _: None)
    with closing(Workspace(place.home, identity_for(None))) as space:
        interrupted = check(place, space, arrived)
    print(f"{kills} kills at {len(hit)} of {len(lines)} lines, {len(arrived)} files, {interrupted} interrupted")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
