import os
import time

import pytest

from edge.errors import Refused, TooLarge, Unreadable
from edge.runtime.worker import Worker, still_working
from tests.support.mosquitto import wait_until


def work(job):
    yield os.getpid()
    if job == "crash":
        os._exit(1)
    if job == "hang":
        time.sleep(600)
    if job == "bug":
        raise KeyError(job)
    if job == "refuse":
        raise Refused("no")


@pytest.mark.parametrize(
    ("job", "error", "cause"),
    [
        ("crash", Unreadable, "crashed"),
        ("hang", Unreadable, "Gave up"),
        ("bug", Unreadable, "KeyError"),
        ("refuse", Refused, "no"),
    ],
)
def test_a_bad_job_keeps_its_earlier_results_and_the_next_job_runs(job, error, cause):
    worker = Worker(lambda: work, patience_s=2 if job == "hang" else 60, method="fork")
    results = worker.run(job)
    assert next(results) != os.getpid()
    with pytest.raises(error, match=cause):
        next(results)
    assert len(list(worker.run("fine"))) == 1
    worker.stop()


def slow(steps):
    for _ in range(steps):
        time.sleep(0.1)
        still_working()
    yield "done"


def test_work_that_makes_progress_may_outlast_the_patience():
    worker, heard = Worker(lambda: slow, patience_s=2, method="fork"), []
    worker.on_progress = lambda: heard.append(1)
    assert (list(worker.run(25)), len(heard)) == (["done"], 25)
    worker.stop()


def eat(megabytes):
    eaten = []
    for _ in range(megabytes):
        eaten.append(b"x" * 10**6)
        time.sleep(0.001)
    time.sleep(0.2)
    yield len(eaten)


def test_a_worker_is_ended_at_its_memory_limit():
    worker = Worker(lambda: eat, method="fork", most_bytes=60_000_000)
    with pytest.raises(TooLarge, match="limit of 60 MB"):
        list(worker.run(110))
    assert list(worker.run(20)) == [20]
    worker.stop()


def test_the_kernel_holds_the_limit_while_the_parent_is_not_looking():
    worker = Worker(lambda: eat, method="fork", most_bytes=60_000_000)
    worker.submit(400)
    assert worker.launch().poll(60)
    with pytest.raises(TooLarge):
        list(worker.results())
    worker.stop()


def test_a_worker_is_watched_while_its_sibling_is_waited_for():
    waited_for = Worker(lambda: slow, method="fork")
    greedy = Worker(lambda: eat, method="fork", most_bytes=60_000_000)
    waited_for.siblings = [greedy]
    greedy.submit(110)
    while not greedy._child.pipe.poll():
        list(waited_for.run(2))
    with pytest.raises(TooLarge):
        list(greedy.results())
    waited_for.stop()
    greedy.stop()


@pytest.mark.parametrize("job", ["fine", "refuse", "crash"])
def test_skipped_results_do_not_reach_the_next_job(job):
    worker = Worker(lambda: work, method="fork")
    worker.submit(job)
    wait_until(worker.skip_results)
    assert len(list(worker.run("fine"))) == 1
    worker.submit("hang")
    assert not worker.skip_results()
    worker.stop()
