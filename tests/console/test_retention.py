import time

import pytest

from edge.store.documents import Picture
from tests.support.console import Feeder, png

DAY_S = 86_400


@pytest.fixture
def move_clock(console, monkeypatch):
    """Moves the clock by some days, and lets the console prune as it does at a start."""
    offset_s = [0]
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() + offset_s[0])

    def move(days):
        offset_s[0] += days * DAY_S
        console.prune()

    return move


def pass_days(move_clock, days):
    move_clock(0)
    for _ in range(days // 5):
        move_clock(5)


def left(console, table):
    return [n for (n,) in console.store.rows(f"SELECT n FROM {table} ORDER BY n")]


def judge(console, outcome="match"):
    Feeder(console).judge(outcome, pictures=[Picture("explanation", png(1))])


def test_retention_keeps_open_cases(console, move_clock):
    for days in (600, 200):
        judge(console)
        judge(console, "review")
        pass_days(move_clock, days)
    judge(console)
    console.prune()
    assert (left(console, "verdicts"), left(console, "pictures")) == ([2, 3, 4, 5], [2, 4, 5])
    assert console.store.value("SELECT min(verdict) FROM may_show") == 2


@pytest.mark.parametrize("wrong_by_days", [3 * 365, 200, -3 * 365])
def test_a_wrong_clock_erases_nothing_and_keeps_nothing_for_ever(console, move_clock, wrong_by_days):
    judge(console)
    move_clock(0)
    move_clock(wrong_by_days)
    judge(console)
    move_clock(0)
    move_clock(-wrong_by_days)
    assert left(console, "verdicts") == left(console, "pictures") == [1, 2]
    assert [entry.body["days"] for entry in console.store.trail.newest(9, "clock jump")] == [
        -wrong_by_days,
        wrong_by_days,
    ]
    pass_days(move_clock, 175)
    assert left(console, "pictures") == [1, 2]
    pass_days(move_clock, 10)
    assert (left(console, "verdicts"), left(console, "pictures")) == ([1, 2], [])
    pass_days(move_clock, 550)
    assert left(console, "verdicts") == []
