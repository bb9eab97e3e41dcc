"""What each certificate may do on the brokers that `inkgate fleet` configures."""

import json
import shutil
import subprocess
import sys

import pytest

from edge.errors import InkgateError
from edge.fleet.folder import editing
from edge.fleet.plan import Member
from edge.mqtt.probe import round_trip
from edge.mqtt.settings import BrokerSettings, MqttSettings
from tests.support.console import png
from tests.support.fleet import LocalFleet
from tests.support.mosquitto import Subscriber, version, wait_until

ROOT = "inkgate/v1"


@pytest.fixture(scope="module", params=["mosquitto.conf", "mosquitto-2.1.conf"])
def fleet(tmp_path_factory, request):
    if request.param == "mosquitto-2.1.conf" and version() < (2, 1):
        pytest.skip("needs Mosquitto 2.1 on PATH, with its ACL plugin among the system's libraries")
    desks = ["north/a", "north/b", "south/a", "east/a"]
    root = tmp_path_factory.mktemp("rights")
    with LocalFleet(root, desks, {"e": ["east"]}, home_assistant=True, config=request.param) as running:
        yield running


def leaves(subscriber):
    return {message.topic.removeprefix(f"{ROOT}/") for message in subscriber.messages}


def test_a_desk_writes_only_its_own_reports(fleet):
    with Subscriber(fleet.settings("north/a")) as desk:
        assert desk.publish(f"{ROOT}/north/a/health", "{}") in ("Success", "No matching subscribers")
        for topic in (
            *("north/b/verdict", "south/a/verdict", "north/b/status"),
            *("north/a/people", "north/b/people", "north/a/receipt", "north/b/request/claim", "north/a/alert"),
        ):
            assert desk.publish(f"{ROOT}/{topic}", "{}") == "Not authorized", topic


def test_a_desk_reads_only_what_is_meant_for_it(fleet):
    with Subscriber(fleet.settings("north/a"), "#") as desk, Subscriber(fleet.bundle("console")) as console:
        with Subscriber(fleet.settings("north/b")) as neighbour:
            neighbour.publish(f"{ROOT}/north/b/evidence", "{}")
        for place in ("south/a", "north/b", "north/a"):
            console.publish(f"{ROOT}/{place}/people", "{}")
        desk.wait_for("north/a/people")
        assert leaves(desk) == {"north/a/people"}


def test_a_dashboard_sees_verdicts_and_discovery_but_no_images_and_writes_nothing(fleet):
    with Subscriber(fleet.bundle("dashboards/wall"), "#") as wall, Subscriber(fleet.bundle("console")) as console:
        desk = fleet.desk("south/a").start()
        desk.judge(pictures=[png(1)])
        console.wait_for("south/a/evidence")
        desk.stop()
        wall.wait_for("south/a/status", where=lambda status: not status["online"])
        assert {leaf for leaf in leaves(wall) if "south" in leaf} == {
            f"south/a/{x}" for x in ("status", "health", "verdict")
        }
        assert any("suspect" in config.get("event_types", ()) for config in wall.on("config"))
        for leaf in ("verdict", "request/scan", "receipt", "people"):
            assert wall.publish(f"{ROOT}/south/a/{leaf}", "{}") == "Not authorized"


def test_a_site_broker_cannot_speak_for_another_site(fleet):
    own = fleet.folder / "brokers/e"
    central = fleet.bundle("console")
    as_bridge = BrokerSettings(port=central.port, ca=central.ca, certificate=own / "own.crt", key=own / "own.key")
    with Subscriber(as_bridge) as bridge:
        for topic in ("north/a/verdict", "east/a/people"):
            assert bridge.publish(f"{ROOT}/{topic}", "{}") == "Not authorized"


def test_a_refused_verdict_is_not_counted_as_published(fleet):
    desk = fleet.desk("north/a", card="misnamed", desk="b")
    desk.judge()
    desk.start()
    wait_until(lambda: "refuses" in desk.uplink.alarms.alarm, "the alarm")
    desk.stop()
    assert desk.ledger.delivery().published == 0


def test_round_trip_names_the_fault(fleet):
    own = fleet.settings("north/a")
    assert round_trip(own) > 0
    with pytest.raises(InkgateError, match=r"Not authorized.*ACL"):
        round_trip(fleet.settings("north/a", desk="b"))
    with pytest.raises(InkgateError, match="Cannot connect"):
        round_trip(MqttSettings(port=own.port, ca=own.ca))
    with pytest.raises(InkgateError, match="signed the broker's certificate"):
        round_trip(own.model_copy(update={"ca": None}))


def test_a_revoked_desk_is_shut_out_and_its_successor_is_not(tmp_path):
    with LocalFleet(tmp_path, ["north/a"]) as fleet:
        shutil.copytree(fleet.folder / "desks/north/a", tmp_path / "old")
        with editing(fleet.folder) as opened:
            opened.revoke("north/a")
            opened.add(Member(role="desk", name="a", sites=["north"]))
        fleet.brokers["central"].kill()
        fleet.brokers["central"].start()
        with pytest.raises(InkgateError, match="nor revoked"):
            round_trip(MqttSettings(bundle=tmp_path / "old"))
        assert round_trip(fleet.settings("north/a")) > 0


def test_the_commands(tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "edge", "fleet", *words, "--fleet", tmp_path / "f"]
        return subprocess.run(command, capture_output=True, text=True)

    assert "'a b' is neither a host" in run("init", "--host", "broker.example", "--console-host", "a b").stderr
    assert run("init", "--host", "broker.example", "--console-host", "console.example").returncode == 0
    assert "desks/north/b" in run("add-desk", "north", "a", "b").stdout
    assert "letters, digits" in run("add-desk", "north", "c", "../d").stderr
    assert run("revoke", "north/a").returncode == 0
    listed = {row["name"]: row["revoked"] for row in map(json.loads, run("list", "--json").stdout.splitlines())}
    assert listed == {"console": False, "north/a": True, "north/b": False}
    settings = MqttSettings(bundle=tmp_path / "f/desks/north/b")
    assert (settings.host, settings.port, settings.tls, settings.fleet) == ("broker.example", 8883, True, True)
    assert not (tmp_path / "f/desks/north/a").exists()
    assert {key.stat().st_mode & 0o777 for key in (tmp_path / "f").rglob("*.key")} == {0o600}


@pytest.mark.parametrize("file", ["authority/ca.key", "authority/ca.crt", "fleet.json"])
def test_a_damaged_fleet_folder_is_named(tmp_path, file):
    folder = LocalFleet(tmp_path, ["north/a"]).folder
    (folder / file).write_text("cut sho")
    with pytest.raises(InkgateError, match=f"{folder}.* is damaged"), editing(folder):
        pass


def test_a_dashboard_with_claims_may_ask_only_its_own_site_to_scan_and_claim(tmp_path):
    fleet = LocalFleet(tmp_path, ["north/a", "south/a"])
    with editing(fleet.folder) as opened:
        opened.add(Member(role="dashboard", name="till", sites=["north"], claims=True))
    with fleet, Subscriber(fleet.bundle("dashboards/till")) as till:
        fleet.desk("north/a", handlers={"claim": lambda _: None}).start()
        till.wait_for("north/a/status")
        till.publish(f"{ROOT}/north/a/request/claim", {"claim": "c-1"})
        assert till.wait_for("response/claim")[0]["ok"]
        for topic in ("north/a/request/enrol", "north/a/request/decision", "south/a/request/claim"):
            assert till.publish(f"{ROOT}/{topic}", "{}") == "Not authorized", topic


def test_the_config_for_mosquitto_2_1_differs_only_in_how_it_loads_the_acl(tmp_path):
    broker = LocalFleet(tmp_path, ["north/a"]).folder / "brokers/central"
    plain = set((broker / "mosquitto.conf").read_text().splitlines())
    with_plugin = set((broker / "mosquitto-2.1.conf").read_text().splitlines())
    assert plain - with_plugin == {f"acl_file {broker}/acl"}
    assert with_plugin - plain == {"global_plugin mosquitto_acl_file.so", f"plugin_opt_acl_file {broker}/acl"}
