"""Changes to people reach every desk of the site."""

import pytest

from edge.console.logins import Login
from edge.errors import Refused
from edge.mqtt.messages import Change, Request
from edge.store.people import Account
from edge.verdict import Offered
from tests.support.console import alert_types, any_image_will_do, enrol, png
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import wait_until

ADMIN = Login("ada", "admin")


@pytest.fixture
def fleet(tmp_path):
    with LocalFleet(tmp_path, ["north/a", "north/b", "south/a"]) as running:
        yield running


def remove(console, name):
    console.sites.change("north", [Change(change="remove", name=name, by="ada")])


def in_step(console, *desks):
    def done():
        statuses = [console.desks.status(console.desks.at(desk.settings.address)) for desk in desks]
        return all(status and status.people == console.sites.log(status.site).head() for status in statuses)

    wait_until(done, "the desks to follow the log")


@pytest.fixture
def any_image(monkeypatch):
    any_image_will_do(monkeypatch)


def test_changes_reach_the_desks_of_the_site_also_one_that_was_offline(fleet):
    console = fleet.start_console()
    a, b, other = (fleet.desk(name).start() for name in ("north/a", "north/b", "south/a"))
    enrol(console, "north", "c-1", 1, 2)
    enrol(console, "north", "c-2", 3)
    console.sites.change("north", [Change(change="account", name="shop", signers=["c-1", "c-2"], required=2, by="ada")])
    in_step(console, a, b, other)
    b.stop()
    remove(console, "c-1")
    enrol(console, "north", "c-3", *range(10, 700))
    console.sites.change("north", [Change(change="staff", name="c-3", staff=True, by="ada")])
    b.start()
    in_step(console, a, b)
    a.stop()
    fresh = fleet.desk("north/a", card="new card").start()
    wait_until(lambda: fresh.people.staff(), "the new card")
    for desk in (a, b, fresh):
        assert desk.names() == ["c-2", "c-3"]
        assert len(desk.people.references("c-3")) == 690
        assert desk.people.staff() == ["c-3"]
        assert desk.people.account("shop") == Account("shop", ["c-2"], 2)
    assert other.names() == []


def test_removal_erases_the_images_everywhere(fleet):
    console = fleet.start_console()
    a = fleet.desk("north/a").start()
    b = fleet.desk("north/b").start()
    enrol(console, "north", "c-1", 1)
    a.judge("match", "c-1", pictures=[png(2)])
    a.judge("match", "c-2", pictures=[png(3)])
    in_step(console, a, b)
    a.wait_receipted()
    b.stop()
    remove(console, "c-1")
    b.judge("match", "c-1", pictures=[png(4)])
    b.start()
    in_step(console, a, b)
    b.wait_receipted()
    assert console.store.value("SELECT count(*) FROM verdicts") == 3
    on_disk = b"".join(file.read_bytes() for file in fleet.root.rglob("*.db*") if file.suffix != ".db-shm")
    assert [seed for seed in (1, 2, 3, 4) if png(seed) in on_disk] == [3]


def test_a_restored_console_does_not_bring_a_removed_person_back(fleet):
    console = fleet.start_console()
    a = fleet.desk("north/a").start()
    enrol(console, "north", "c-1", 1)
    in_step(console, a)
    console.back_up(fleet.root / "backup")
    remove(console, "c-1")
    enrol(console, "north", "c-2", 2)
    in_step(console, a)
    fleet.stop_console()

    restored = fleet.start_console("backup")
    wait_until(lambda: "removed again" in alert_types(restored), "the removal")
    assert restored.sites.people("north").all() == []
    assert a.names() == ["c-2"]
    assert [e.body["change"] for e in a.ledger.newest(9, "people") if e.body["name"] == "c-1"] == ["remove", "enrol"]
    wait_until(lambda: "unshared" in alert_types(restored), "the alert about c-2")


def test_a_removal_after_the_backup_still_reaches_a_desk_that_missed_it(fleet):
    console = fleet.start_console()
    a = fleet.desk("north/a").start()
    b = fleet.desk("north/b").start()
    console.back_up(fleet.root / "backup")
    enrol(console, "north", "c-1", 1)
    enrol(console, "north", "c-2", 2)
    in_step(console, a, b)
    b.stop()
    remove(console, "c-1")
    remove(console, "c-2")
    in_step(console, a)
    a.stop()
    fleet.stop_console()

    restored = fleet.start_console("backup")
    enrol(restored, "north", "c-2", 3)
    a.start()
    b.start()
    wait_until(lambda: b.names() == a.names() == ["c-2"], "the removal")
    a.wait_receipted()
    assert restored.sites.people("north").find("c-2")


def test_a_removal_that_the_console_did_not_seal_is_ignored(fleet):
    console = fleet.start_console()
    a = fleet.desk("north/a").start()
    enrol(console, "north", "c-1", 1)
    a.ledger.append("removed before", {"removal": Change(change="remove", name="c-1", by="x").model_dump_json()})
    a.uplink.wake()
    in_step(console, a)
    a.wait_receipted()
    assert console.sites.people("north").find("c-1")


def test_people_from_before_the_fleet_stay_until_someone_decides(fleet, any_image):
    console = fleet.start_console()
    a = fleet.desk("north/a")
    b = fleet.desk("north/b").start()
    a.people.add("c-1", "signature", png(1), signed="2020-02-03T04:05:06.000Z")
    a.people.add("c-2", "signature", png(2))
    a.start()
    with pytest.raises(Refused, match="in a fleet"):
        a.people.add("c-3", "signature", png(3))
    wait_until(lambda: "unshared" in alert_types(console), "the alert")
    assert (a.names(), b.names()) == (["c-1", "c-2"], [])
    console.requests.ask(console.desks.at(a.settings.address), "unshared", Request(), ADMIN.name)
    wait_until(lambda: console.store.value("SELECT count(*) FROM proposals") == 2, "the offers")
    console.approvals.approve("north", [1], ADMIN)
    console.approvals.reject("north", [2], ADMIN)
    in_step(console, a, b)
    assert a.names() == b.names() == ["c-1"]
    assert [reference.signed for reference in b.people.references("c-1")] == ["2020-02-03T04:05:06.000Z"]
    assert console.desks.status(console.desks.at(a.settings.address)).unshared == 0


def test_enrolment_from_a_desks_scanner(fleet, any_image):
    console = fleet.start_console()
    a = fleet.desk("north/a", handlers={"enrol": lambda request: Offered([png(1), png(2)], "Warning: odd.")}).start()
    in_step(console, a)
    console.requests.ask(
        console.desks.at(a.settings.address), "enrol", Request(claim="c-1", kind="characters"), ADMIN.name
    )
    wait_until(lambda: console.store.value("SELECT answer FROM requests"), "the desk's answer")
    assert a.names() == []
    console.approvals.approve("north", [1, 2], ADMIN)
    in_step(console, a)
    assert a.people.get("c-1").references == {"characters": 2}
