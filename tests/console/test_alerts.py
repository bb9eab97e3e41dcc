"""Alerts do not depend on the order in which verdicts arrive, and are not lost."""

import itertools
import json

from playwright.sync_api import expect

from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from tests.support.console import Feeder
from tests.support.mosquitto import Subscriber, wait_until


def is_flagged(console, n):
    return bool(console.cases.get(n).flag)


def reports_nothing_waiting(feeder, hours_ago):
    """The desk sends its health twice, as of that time."""
    health = json.dumps({"site": feeder.address.site, "desk": feeder.address.desk, "time": "", "backlog": 0})
    for seconds in (60, hours_ago * 3600):
        feeder.publish("health", health)
        feeder.store.rows("UPDATE nothing_waiting SET later = later - ?1, earlier = earlier - ?1", seconds)


def test_every_order_of_arrival_gives_the_same_flags_and_the_same_count(console):
    console.store.rows("PRAGMA synchronous=OFF")
    sheets = {"before": ("match", 2.02), "first": ("suspect", 2), "second": ("review", 1.5), "after": ("match", 1)}
    desks = {label: Feeder(console, desk=label) for label in sheets}
    for number, order in enumerate(itertools.permutations(sheets)):
        name = f"c-{number}"
        cases = {label: desks[label].judge(sheets[label][0], name, hours_ago=sheets[label][1]) for label in order}
        assert [label for label in sheets if is_flagged(console, cases[label])] == ["after"], order
        [tries] = [open.alert for open in console.alerts.newest_open(100) if f"tries for {name} " in open.alert.text]
        assert (tries.text[:7], tries.desk) == ("3 tries", "after"), order


def test_a_suspect_from_an_outage_with_an_untrusted_clock_flags_the_matches_of_that_time(console):
    away, other = Feeder(console, desk="away"), Feeder(console, desk="other")
    reports_nothing_waiting(away, hours_ago=3)
    before_outage, during = other.judge("match", hours_ago=4), other.judge("match", hours_ago=1)
    own_earlier = away.judge("match", time_trusted=False)
    away.judge("suspect", time_trusted=False)
    own_later = away.judge("match", time_trusted=False)
    flags = [is_flagged(console, n) for n in (before_outage, during, own_earlier, own_later)]
    assert flags == [False, True, False, True]
    assert "may follow a suspect" in console.cases.get(during).flag


def test_the_wall_shows_the_latest_count_of_tries(server, enter):
    page = enter()
    for count, desk in enumerate("abcd", 1):
        Feeder(server.console, desk=desk).judge("review", hours_ago=1 / count)
        if count >= 3:
            expect(page.locator(".alert")).to_contain_text([f"{count} tries"])
    expect(page.locator(".alert .soft")).to_contain_text("north/d")


def test_an_alert_is_repeated_until_it_is_acknowledged(tmp_path, broker):
    settings = ConsoleSettings(port=0, mqtt=broker.settings(), acknowledge_s=0.01, repeat_alerts_s=0.01)
    with Server(tmp_path / "console", settings) as server:
        console = server.console
        n = Feeder(console).judge("suspect")
        console.alerts.add(console.cases.get(n).desk, "backlog", "Full")
        wait_until(lambda: console.store.value("SELECT count(*) FROM alerts WHERE published") == 2, "both alerts")
        console.prune()
        with Subscriber(broker.settings()) as late_pager:
            for kind in ("unacknowledged", "backlog"):
                late_pager.wait_for("alert", where=lambda alert, kind=kind: alert["type"] == kind)
        console.queues.acknowledge(n, "ada")
        console.alerts.acknowledge(console.alerts.newest_open(1)[0].id, "ada")
        wait_until(lambda: not console.alerts.unpublished(), "the last repeats")
        console.alerts.repeat()
        assert console.alerts.unpublished() == []
