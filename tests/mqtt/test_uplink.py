"""A desk on a plain broker, with no console."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from edge.errors import InkgateError
from edge.mqtt.messages import Change, Changes, Position, VerdictMessage, json_schemas
from edge.mqtt.settings import MqttSettings
from tests.support.console import LedgerDesk, png
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until

DESK = "inkgate/v1/main/desk-1"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


def test_it_catches_up_in_order_repeats_nothing_and_sends_no_images(broker, tmp_path):
    desk = LedgerDesk(tmp_path / "desk", broker.settings())
    desk.people.add("c-1", "signature", png(1))
    sent = [desk.judge(pictures=[png(n)]) for n in range(50)]
    with Subscriber(broker.settings()) as subscriber:
        desk.start()
        wait_until(lambda: desk.uplink.alarms.backlog == 0, "delivery")
        desk.stop()
        sent.append(desk.start().judge())
        verdicts = subscriber.wait_for("verdict", where=lambda verdict: verdict["id"] == sent[-1])
        desk.stop()
        assert [verdict["id"] for verdict in subscriber.on("verdict")] == sent
        assert subscriber.on("evidence") == subscriber.on("ledger") == []
    assert verdicts[0].keys() == json_schemas()["verdict"]["properties"].keys()
    assert VerdictMessage.model_validate(verdicts[0]).seq == 52


def test_a_desk_that_has_lost_its_data_folder_says_so_until_somebody_is_enrolled(broker, tmp_path):
    settings = broker.settings(health_s=0.05)
    with Subscriber(broker.settings()) as subscriber:
        with LedgerDesk(tmp_path / "desk", settings) as desk:
            desk.judge()
            subscriber.wait_for("verdict")
        with LedgerDesk(tmp_path / "desk", settings):  # a restart loses nothing
            subscriber.wait_for("status", len(subscriber.on("status")) + 5)
        assert not any(status["alarm"] for status in subscriber.on("status"))

        shutil.rmtree(tmp_path / "desk")
        with LedgerDesk(tmp_path / "desk", settings):
            subscriber.wait_for("status", where=lambda status: "empty data folder" in status["alarm"])
        with LedgerDesk(tmp_path / "desk", settings) as desk:
            wait_until(lambda: "empty data folder" in desk.uplink.alarms.alarm, "the alarm after a restart")
            desk.people.add("c-1", "signature", png(1))
            wait_until(lambda: not desk.uplink.alarms.alarm, "the end of the alarm")


def test_an_idle_desk_writes_nothing(broker, tmp_path):
    with (
        Subscriber(broker.settings()) as subscriber,
        LedgerDesk(tmp_path / "desk", broker.settings(health_s=0.05), health=lambda: {"queue": 3}) as desk,
    ):
        desk.judge()
        wait_until(lambda: desk.ledger.delivery().published, "delivery")
        changes = desk.people.database.connection.total_changes
        assert subscriber.wait_for("health", len(subscriber.on("health")) + 5)[-1]["queue"] == 3
        assert desk.people.database.connection.total_changes == changes


def test_a_killed_desk_leaves_its_will_and_never_loaded_the_models(broker, tmp_path):
    script = f"""
import pathlib, sys, time
from edge.mqtt.uplink import Database, MqttSettings, Uplink
import edge.mqtt.probe
assert not {{"numpy", "cv2", "onnxruntime"}} & sys.modules.keys()
Uplink(MqttSettings(port={broker.port}), Database(pathlib.Path({str(tmp_path / "desk")!r}))).start()
time.sleep(300)"""
    with Subscriber(broker.settings()) as subscriber:
        process = subprocess.Popen([sys.executable, "-c", script])
        try:
            subscriber.wait_for("status", where=lambda status: status["online"])
        finally:
            process.kill()
            process.wait()
        subscriber.wait_for("status", where=lambda status: not status["online"])
    with Subscriber(broker.settings()) as late:
        assert late.wait_for("status")[0]["state"] == "offline"


def test_requests(broker, tmp_path):
    claims = []

    def jammed(_):
        raise InkgateError("The feeder is jammed")

    handlers = {"claim": lambda request: claims.append(request.claim), "scan": jammed, "enrol": lambda _: [png(1)]}
    with Subscriber(broker.settings()) as asker:
        asker.publish(f"{DESK}/request/claim", {"claim": "left over"}, retain=True)
        with LedgerDesk(tmp_path / "desk", broker.settings(), handlers=handlers) as desk:
            wait_until(lambda: desk.uplink.link.connected, "the connection")
            change = Change(change="enrol", name="c-9", by="anyone", kind="signature", image=png(1))
            asker.publish(
                f"{DESK}/people",
                Changes(since=Position(), until=Position(number=1), changes=[change]).model_dump_json(),
            )
            for payload in ("{", {"kind": "cheque"}, {"id": "1", "claim": "c-1"}, {"id": "1", "claim": "c-1"}):
                asker.publish(f"{DESK}/request/claim", payload)
            for leaf in ("receipt", "request/enrol", "request/dance", "request/scan"):
                asker.publish(f"{DESK}/{leaf}", "")
            assert asker.wait_for("response/scan")[0]["detail"] == "The feeder is jammed"
            assert [response["ok"] for response in asker.on("response/claim")] == [False, False, True]
            assert not asker.on("response/dance")[0]["ok"]
            assert not asker.on("response/enrol")[0]["ok"]
            assert (claims, desk.names(), asker.on("evidence")) == (["c-1"], [], [])


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"host": "broker.example"}, "needs TLS"),
        ({"host": "127.0.0.1.example", "tls": False}, "needs TLS"),
        ({"host": "broker.example", "ca": "ca.crt", "tls": "false"}, "needs TLS"),
        ({"hots": "x"}, "hots"),
        ({"site": "a/b"}, "letters, digits"),
        ({"desk": "#"}, "letters, digits"),
        ({"certificate": "own.crt"}, "go together"),
        ({"bundle": "nowhere"}, "not a bundle"),
    ],
)
def test_unsafe_settings_are_refused(table, complaint):
    with pytest.raises(ValidationError, match=complaint):
        MqttSettings.model_validate(table)


def test_tls_defaults_and_relative_paths():
    settings = MqttSettings.model_validate({"host": "broker.example", "ca": "ca.crt"}, context={"folder": "/etc/x"})
    assert (settings.tls, settings.port, settings.ca) == (True, 8883, Path("/etc/x/ca.crt"))


def test_the_published_schemas_are_current():
    """`inkgate fleet schemas docs/schemas` renews them."""

    def outline(schema):  # the rest of the wording depends on pydantic's version
        return list(schema["properties"]), schema.get("required"), sorted(schema.get("$defs", ()))

    files = (Path(__file__).parents[2] / "docs/schemas").glob("*.json")
    published = {file.stem: outline(json.loads(file.read_text())) for file in files}
    assert published == {name: outline(schema) for name, schema in json_schemas().items()}
