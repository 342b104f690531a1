"""`python -m tests.chaos.kills COUNT SEED`: SIGKILL a driver at each line that it runs between slot and exit record.

Each driver is a fork of this process, one second later by its clock, so it first recovers from the kill before.
"""

import logging
import os
import random
import signal
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from pathlib import Path

import psutil

import ontick_driver
from ontick_driver.loop.condition_watch import Facts
from ontick_driver.process.wiring import open_driver
from ontick_driver.usecases.schedules.listing import schedule_history
from ontick_driver.usecases.workspace import Workspace, identity_for
from tests.chaos.invariants import assert_accounted_for
from tests.support.common import Place, at, is_running

AIMED_AT = os.path.dirname(ontick_driver.__file__)
START = at("2027-01-04T12:00:00Z")
LONG = 'for it in $(tail -n 3 ~/pids); do grep -qs "State:.[RS]" /proc/$it/status && echo $it >> ~/beside; done'


def tracer(on_line):
    def trace(frame, event, _):
        if frame.f_code.co_filename.startswith(AIMED_AT) and frame.f_code.co_name != "<module>":
            if event == "line":
                on_line((frame.f_code.co_filename, frame.f_lineno))
            return trace
        return None

    return trace


def drive(place, second, on_line):
    """Until this second's slot of the short job has its exit on record, and nothing is left queued."""
    trace = tracer(on_line)
    now = START + second * 1000
    driver = open_driver(
        place.home, identity_for(None), clock=lambda: now, boot="one", facts=Facts(lambda _: True, may_block=False)
    )
    threading.settrace(trace)
    deadline = time.monotonic() + 30
    while True:
        sys.settrace(trace)
        driver.step(gather=False)
        sys.settrace(None)
        if not any(run.stop for run in driver.ledger.runs.active()):
            if not (driver.ledger.runs.in_flight("short") or driver.ledger.runs.queued()):
                return driver
            now = max([now, *(run.not_before for run in driver.ledger.runs.queued())])
        assert time.monotonic() < deadline, "the driver is stuck"
        driver.sleep(5)


def in_a_fork(task):
    if (child := os.fork()) == 0:
        try:
            task()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), status
    return status != 0


def survey(place, second):
    lines = set()
    drive(place, second, lines.add)
    with open("lines", "a") as file:
        file.writelines(f"{number} {name}\n" for name, number in lines.copy())


def die_at(target):
    return lambda line: line == target and os.kill(os.getpid(), signal.SIGKILL)


def wind_up(place, second):
    driver = drive(place, second, lambda _: None)
    driver.request_stop(), driver.request_stop()
    while not driver.is_done:
        driver.step(gather=False)
        driver.sleep(5)
    driver.close()


def main(count, seed):
    logging.disable(logging.WARNING)
    place, chance = Place(Path.home()), random.Random(seed)
    place.write("short", command="echo $ONTICK_SCHEDULED_FOR >> ~/slots", schedule="* * * * * *", overlap="queue")
    place.write("long", command=f"{LONG}; echo $$ >> ~/pids; exec sleep 600", schedule="* * * * * *")
    second = kills = 0
    try:
        for second in range(4):
            in_a_fork(lambda now=second: survey(place, now))
        lines = sorted({(name, int(number)) for number, name in (it.split(" ", 1) for it in place.lines("lines"))})
        hit, targets = set(), []
        while kills < count:
            targets = targets or chance.sample(lines, len(lines))
            second, target = second + 1, targets.pop()
            if in_a_fork(lambda now=second, line=target: drive(place, now, die_at(line))):
                kills += 1
                hit.add(target)
    finally:
        in_a_fork(lambda: wind_up(place, second + 1))
    with closing(Workspace(place.home, identity_for(None))) as space:
        history = schedule_history(space, "short", limit=0)[::-1]
        assert_accounted_for(history, [at(slot) for slot in place.lines("slots")])
        assert_accounted_for(schedule_history(space, "long", limit=0)[::-1], [])
    assert history[-1].scheduled_for == START + (second + 1) * 1000
    assert place.lines("beside") == [], "a run started beside a dead driver's"
    for pid in filter(is_running, place.lines("pids")):
        with suppress(psutil.Error):
            assert psutil.Process(int(pid)).environ().get("HOME") != str(place.user_home), "a process was left behind"
    interrupted = sum(line.run_status == "interrupted" for line in history)
    print(f"{kills} kills at {len(hit)} of {len(lines)} lines, {second} slots, {interrupted} interrupted")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
