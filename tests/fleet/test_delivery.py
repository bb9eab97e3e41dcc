"""Each verdict is stored exactly once, over Mosquitto with mutual TLS."""

import json
import shutil
from contextlib import closing

import pytest

from edge.console.core import Console
from edge.console.settings import ConsoleSettings
from edge.mqtt.messages import Change, Evidence, EvidencePicture
from edge.page.limits import MAX_PAGES
from edge.store.documents import Picture
from tests.support.console import Feeder, alert_types, png, stored_ids
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import Subscriber, wait_until


@pytest.fixture
def fleet(tmp_path):
    with LocalFleet(tmp_path, ["north/a"]) as running:
        yield running


def pictures_held(console):
    return console.store.value("SELECT count(*) FROM pictures")


def test_broker_loss(fleet):
    console = fleet.start_console()
    desk = fleet.desk("north/a").start()
    broker = fleet.brokers["central"]
    sent = [desk.judge(pictures=[png(n)]) for n in range(40)]
    broker.kill()
    sent += [desk.judge(pictures=[png(n)]) for n in range(40)]
    broker.start()
    desk.wait_receipted()
    assert sorted(stored_ids(console)) == sorted(sent)
    assert pictures_held(console) == 80
    assert alert_types(console) == []


def test_console_offline_for_5000_verdicts(fleet):
    desk = fleet.desk("north/a", keep_entries=10)
    sent = [desk.judge(claim=f"c-{n}") for n in range(5000)]
    desk.start()
    wait_until(lambda: desk.ledger.delivery().published == desk.ledger.last(), "the broker")
    desk.ledger.prune(10, 0)
    assert desk.uplink.alarms.backlog == 5000
    assert "not delivered" in desk.uplink.alarms.alarm
    with Subscriber(fleet.bundle("dashboards/wall")) as wall:
        console = fleet.start_console()
        desk.wait_receipted()
        wall.wait_for("alert", where=lambda alert: alert["type"] == "backlog")
        assert wall.on("verdict") == []  # repeats are for the console alone
    assert stored_ids(console) == sent
    wait_until(lambda: not desk.uplink.alarms.alarm, "the alarm's end")


def test_a_console_that_is_added_later_gets_the_history_with_its_pictures(fleet):
    desk = fleet.desk("north/a", fleet=False)
    desk.people.add("c-1", "signature", png(1))
    sent = [desk.judge(pictures=[png(n)]) for n in range(3)]
    desk.start()
    wait_until(lambda: desk.uplink.alarms.backlog == 0, "the broker")
    console = fleet.start_console()
    desk.wait_receipted()
    assert (stored_ids(console), pictures_held(console)) == (sent, 3)
    assert console.store.trail.newest(1, "desk: people")


def test_console_restored_from_a_backup(fleet):
    console = fleet.start_console()
    desk = fleet.desk("north/a").start()
    sent = [desk.judge(pictures=[png(1)])]
    desk.wait_receipted()
    console.back_up(fleet.root / "backup")
    sent += [desk.judge("suspect", pictures=[png(n)]) for n in range(2)]
    desk.wait_receipted()
    console.decisions.decide(2, "overrule", "Showed ID", "ada")
    wait_until(lambda: desk.ledger.newest(1, "decision"), "the decision")
    fleet.stop_console()

    restored = fleet.start_console("backup")
    wait_until(lambda: len(stored_ids(restored)) == 3 and restored.cases.get(2).decided, "the lost entries")
    assert stored_ids(restored) == sent
    assert pictures_held(restored) == 3
    assert (restored.cases.get(2).decided, restored.cases.get(3).queue) == ("accepted", "suspect")


def test_a_new_card_starts_its_numbers_again(fleet):
    console = fleet.start_console()
    old = fleet.desk("north/a").start()
    sent = [old.judge() for _ in range(5)]
    old.wait_receipted()
    old.stop()
    new = fleet.desk("north/a", card="new card").start()
    sent += [new.judge(pictures=[png(n)]) for n in range(3)]
    new.wait_receipted()
    wait_until(lambda: console.store.value("SELECT 1 FROM alerts WHERE body LIKE '%empty data folder%'"), "the alert")
    assert stored_ids(console) == sent
    assert pictures_held(console) == 3


@pytest.mark.parametrize("judged_since", [2, 9], ids=["behind the console", "past the console"])
def test_a_card_restored_from_an_image_hides_nothing(fleet, judged_since):
    console = fleet.start_console()
    desk = fleet.desk("north/a").start()
    sent = [desk.judge()]
    desk.wait_receipted()
    desk.close()
    shutil.copytree(desk.folder, fleet.root / "image/north/a")
    desk.open().start()
    sent += [desk.judge() for _ in range(5)]
    desk.wait_receipted()
    desk.stop()

    restored = fleet.desk("north/a", card="image")
    sent += [restored.judge(pictures=[png(n)]) for n in range(judged_since)]
    restored.start()
    wait_until(lambda: "ledger diverged" in alert_types(console), "the alert")
    restored.wait_receipted()
    assert sorted(stored_ids(console)) == sorted(sent)
    assert pictures_held(console) == judged_since
    assert "restored from a backup, or cut short" in restored.ledger.verify()[0]


def test_edited_and_deleted_entries_are_reported_and_block_nothing(fleet):
    desk = fleet.desk("north/a")
    sent = [desk.judge("suspect", f"c-{n}") for n in range(4)]
    desk.people.database.rows("UPDATE ledger SET body = replace(body, 'suspect', 'match') WHERE seq = 1")
    desk.people.database.rows("DELETE FROM ledger WHERE seq = 3")
    console = fleet.start_console()
    desk.start().wait_receipted()
    assert stored_ids(console) == [sent[0], sent[1], sent[3]]
    assert alert_types(console) == ["ledger altered", "entries lost"]


def test_malformed_and_oversized_messages_are_set_aside(fleet):
    console = fleet.start_console()
    desk = fleet.desk("north/a").start()
    junk = [b"\xff\x00", b"[1]", b"[" * 100_000, json.dumps({"seq": "x"}), b" " * 2_500_000]
    with Subscriber(desk.settings) as sender:
        for payload in junk:
            assert sender.publish("inkgate/v1/north/a/verdict", payload) == "Success"
        for leaf in ("status", "health", "evidence", "ledger", "response/scan"):
            sender.publish(f"inkgate/v1/north/a/{leaf}", b"{}")
    desk.ledger.append("verdict", {"id": "v", "kind": "from a later release"})
    sent = desk.judge()
    desk.wait_receipted()
    assert stored_ids(console) == [sent]
    reasons = [reason for (reason,) in console.store.rows("SELECT reason FROM set_aside")]
    assert len(reasons) == 11
    assert reasons[4] == "The message is too large"
    assert alert_types(console) == ["set aside"]


def test_a_decision_reaches_a_desk_that_was_offline_once(fleet):
    console = fleet.start_console()
    desk = fleet.desk("north/a").start()
    verdict_id = desk.judge("suspect")
    desk.wait_receipted()
    desk.stop()
    console.decisions.decide(1, "confirm", "", "ada")
    desk.start()
    wait_until(lambda: console.decisions.of_case(1)[0].delivered, "the desk's answer")
    [entry] = desk.ledger.newest(9, "decision")
    assert (entry.body["verdict_id"], entry.body["outcome"], entry.body["by"]) == (verdict_id, "rejected", "ada")


def test_an_unacknowledged_suspect_is_published_as_an_alert(fleet):
    fleet.start_console(acknowledge_s=0.1)
    with Subscriber(fleet.bundle("dashboards/wall")) as wall:
        verdict_id = fleet.desk("north/a").start().judge("suspect")
        [alert] = wall.wait_for("alert")
    assert (alert["type"], alert["verdict_id"], alert["desk"]) == ("unacknowledged", verdict_id, "a")


def test_delivery_through_a_bridge_that_breaks(tmp_path):
    with LocalFleet(tmp_path, ["north/a"], {"n": ["north"]}) as fleet:
        console = fleet.start_console()
        desk = fleet.desk("north/a", health_s=1).start()
        sent = [desk.judge(pictures=[png(1)])]
        desk.wait_receipted()
        fleet.brokers["central"].kill()
        sent += [desk.judge(pictures=[png(n)]) for n in range(20)]
        wait_until(lambda: desk.ledger.delivery().published == desk.ledger.last(), "the site's broker")
        fleet.brokers["n"].kill()  # with all that it had accepted
        for broker in fleet.brokers.values():
            broker.start()
        desk.wait_receipted()
        assert stored_ids(console) == sent
        assert pictures_held(console) == 21


@pytest.mark.parametrize("broker_is_lost", [False, True])
def test_the_pictures_of_a_long_document_come_in_parts(fleet, broker_is_lost):
    console = fleet.start_console()
    desk = fleet.desk("north/a").start()
    broker = fleet.brokers["central"]
    pages = [Picture("page", png(page) + bytes(30_000), page) for page in range(1, MAX_PAGES + 1)]
    with console.store.transaction():  # holds the console up, so that the loss falls between two parts
        sent = [desk.judge(pictures=pages), desk.judge("suspect", pictures=[png(0)])]
        wait_until(lambda: desk.ledger.delivery().published == desk.ledger.last(), "the broker")
        if broker_is_lost:
            broker.kill()
    if broker_is_lost:
        broker.start()
    desk.wait_receipted()
    assert stored_ids(console) == sent
    held = console.store.rows("SELECT role, image, page, finding FROM pictures WHERE n = 1 ORDER BY id")
    assert [Picture(*row) for row in held] == pages
    assert not console.cases.get(1).pictures_due
    [of_suspect] = console.pictures.of_case(2)
    # What a broker has lost is asked for again in order.
    assert broker_is_lost or of_suspect.id < MAX_PAGES, "the suspect had to wait for all those pages"


def test_a_part_counts_once_and_none_is_kept_after_a_removal(tmp_path):
    with closing(Console(tmp_path, ConsoleSettings())) as console:
        feeder = Feeder(console)
        n = feeder.judge("review", "c-1", pictures=[Picture("page", png(1))], more=True)

        def send(start):
            pictures = [EvidencePicture(role="page", page=start + 1, image=png(start + 1))]
            part = Evidence(stream=feeder.stream, seq=1, pictures=pictures, start=start, more=True)
            feeder.publish("evidence", part.model_dump_json())
            receipt = console.streams.receipt(console.cases.get(n).desk, feeder.stream)
            return receipt.through, receipt.pictures_held, pictures_held(console)

        assert [send(start) for start in (0, 2, 1, 1)] == [(0, 1, 1), (0, 1, 1), (0, 2, 2), (0, 2, 2)]
        console.sites.change("north", [Change(change="remove", name="c-1", by="tester")])
        assert send(2) == (1, 0, 0)
