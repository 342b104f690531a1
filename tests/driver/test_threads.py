import threading
from functools import partial

from ontick_driver.loop.threads import AttemptThreads
from tests.support.common import until


def test_tasks_that_last_hold_up_no_other():
    threads, all_here = AttemptThreads(), threading.Barrier(41)
    threads.submit(*[all_here.wait] * 20)
    threads.submit(*[all_here.wait] * 20)
    assert all_here.wait(30) in range(41)
    threads.close()


def test_every_task_runs_once_and_no_thread_outlives_the_close():
    before, threads, done = set(threading.enumerate()), AttemptThreads(), []
    for first in range(0, 3000, 30):
        threads.submit(*(partial(done.append, number) for number in range(first, first + 30)))
        if first % 300 == 0:
            until(lambda: not threads.backlog, pause=0.001)
    until(lambda: len(done) >= 3000)
    threads.close()
    until(lambda: set(threading.enumerate()) <= before)
    assert sorted(done) == list(range(3000))
