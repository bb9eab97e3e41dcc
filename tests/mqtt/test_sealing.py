"""On a broker without logins, a desk believes only the console that holds its key."""

import base64
import json
import random

import pytest

from edge.console.embedded import start_console
from edge.errors import InkgateError
from edge.mqtt import sealing
from edge.mqtt.messages import Change, Changes, Decision, FormChange, FormsUpdate, Position, Receipt
from edge.mqtt.sealing import Challenges, ConsoleKey, Unproven
from edge.mqtt.settings import BrokerSettings
from edge.store.documents import LARGEST_EVIDENCE, Picture
from tests.support.console import Feeder, LedgerDesk, alert_types, enrol, png, stored_ids
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until

DESK = "inkgate/v1/main/desk-1"
RECEIPT = Receipt(stream="s", through=0, hash="")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def key(tmp_path):
    made = ConsoleKey(tmp_path / "keys/console.key")
    made.create()
    return made


def was_published(image, subscriber):
    start = base64.urlsafe_b64encode(image)[:-4]
    return any(start in message.payload for message in subscriber.messages)


def test_a_desk_obeys_no_other_client_of_the_broker(broker, tmp_path):
    desk = LedgerDesk(tmp_path / "desk", broker.settings(fleet=True), handlers={"claim": lambda _: None})
    desk.people.add("c-1", "signature", png(1))
    verdict_id = desk.judge(pictures=[png(2)])
    with Subscriber(broker.settings()) as other, desk:
        [verdict] = other.wait_for("verdict")
        entries = desk.ledger.last()
        step = {"since": Position(), "until": Position(number=1)}
        decision = {"action": "confirm", "outcome": "accepted", "by": "x", "note": "", "decided": ""}
        for leaf, message in [
            ("receipt", Receipt(stream=verdict["stream"], through=0, hash="", wanted=entries)),
            ("receipt", Receipt(stream=verdict["stream"], through=verdict["seq"], hash=verdict["hash"])),
            ("people", Changes(**step, changes=[Change(change="remove", name="c-1", by="x")])),
            ("people", FormsUpdate(**step, change=FormChange(name="order", by="x"))),
            ("request/decision", Decision(id="1", verdict_id=verdict_id, **decision)),
        ]:
            other.publish(f"{DESK}/{leaf}", message.model_dump_json())
        for action in ("unshared", "enrol", "claim"):
            other.publish(f"{DESK}/request/{action}", {"claim": "c-1"})
        assert other.wait_for("response/claim")[0]["ok"]
        assert not any(other.on(f"response/{action}")[0]["ok"] for action in ("decision", "unshared", "enrol"))
        [status, *_] = other.wait_for("status", where=lambda status: "not proved itself" in status["alarm"])
        assert status["people"]["number"] == status["forms"]["position"]["number"] == 0
        assert (desk.names(), desk.ledger.last(), desk.ledger.delivery().receipted) == (["c-1"], entries, 0)
        assert not was_published(png(1), other) and not was_published(png(2), other)


def test_desk_and_console_pair_by_themselves_and_a_listener_sees_no_image(broker, tmp_path, monkeypatch):
    monkeypatch.delenv("INKGATE_CONSOLE_KEY")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    largest = random.Random(1).randbytes(LARGEST_EVIDENCE)
    with Subscriber(broker.settings()) as listener, LedgerDesk(tmp_path / "desk", broker.settings(fleet=True)) as desk:
        desk.judge(pictures=[largest])
        listener.wait_for("verdict")  # before there is a key
        with start_console(tmp_path / "console", broker.settings()) as server:
            enrol(server.console, "main", "c-1", 1)
            wait_until(desk.names, "the enrolment")
            desk.wait_receipted()
            assert server.console.store.value("SELECT image FROM pictures") == largest
        assert listener.on("evidence") and listener.on("people")
        assert not was_published(png(1), listener) and not was_published(largest, listener)
    assert (tmp_path / "config/inkgate/console.key").stat().st_mode & 0o777 == 0o600


def test_nothing_is_lost_while_the_keys_differ(broker, tmp_path, key):
    with start_console(tmp_path / "console", broker.settings()) as server:
        console = server.console
        with LedgerDesk(tmp_path / "desk", broker.settings(fleet=True, console_key=key.path)) as desk:
            verdict_id = desk.judge(pictures=[png(1)])
            wait_until(lambda: "another key" in desk.uplink.alarms.alarm, "the desk's alarm")
            wait_until(lambda: "set aside" in alert_types(console), "the console's alert")
            assert (stored_ids(console), console.pictures.of_case(1)) == ([verdict_id], [])
        with LedgerDesk(tmp_path / "desk", broker.settings(fleet=True)) as desk:
            desk.wait_receipted()
            assert console.pictures.of_case(1)


def test_a_desk_of_the_first_release_delivers_but_is_sent_no_reference(broker, tmp_path):
    with start_console(tmp_path / "console", broker.settings()) as server, Subscriber(broker.settings()) as client:
        enrol(server.console, "north", "c-1", 1)
        wait_until(lambda: server.console.listening_since, "the console's connection")
        old = Feeder(server.console)
        old.publish = lambda leaf, payload: client.publish(old.address.topic(leaf), payload)
        old.judge(claim="c-1", pictures=[Picture("explanation", png(2))])
        old.report(people=Position())
        client.wait_for("receipt", where=lambda receipt: receipt["through"] == 1)
        wait_until(lambda: "no console key" in alert_types(server.console), "the alert")
        assert server.console.pictures.of_case(1)
        assert client.on("people") == []


def test_a_sealed_message_counts_once_on_its_topic_and_connection(key, monkeypatch):
    challenges = Challenges(key)
    first, second, third = (key.seal("a/receipt", RECEIPT, challenges.current()) for _ in range(3))
    for topic, sealed in [
        ("b/receipt", first),
        ("a/receipt", first.model_copy(update={"data": first.data[:-1]})),
        ("a/receipt", first.model_copy(update={"nonce": b""})),
    ]:
        with pytest.raises(Unproven):
            challenges.open(topic, sealed)
    assert json.loads(challenges.open("a/receipt", first))["stream"] == "s"
    assert challenges.open("a/receipt", first) is None

    later = sealing.time.monotonic() + sealing.CHALLENGE_LIFE_S
    monkeypatch.setattr(sealing.time, "monotonic", lambda: later)
    assert challenges.current() != first.challenge
    assert challenges.open("a/receipt", first) is None
    assert challenges.open("a/receipt", second)
    challenges.restart()
    assert challenges.open("a/receipt", third) is None
    with pytest.raises(Unproven):
        challenges.open("a/receipt", third.model_copy(update={"challenge": challenges.current()}))


def test_the_key_file_is_checked(key):
    secret = key.read()
    key.create()
    key.path.write_text(f"\ufeff{key.path.read_text().upper()}\r\n")
    assert key.read() == secret
    key.path.chmod(0o644)
    with pytest.raises(InkgateError, match="chmod o="):
        key.read()
    key.path.chmod(0o600)
    key.path.parent.chmod(0o755)
    with pytest.raises(InkgateError, match="Is a directory"):  # as an empty `console_key` gives
        ConsoleKey(key.path.parent).read()
    for content in (b"", b"secret", b"abcd", b"\xff" * 32):
        key.path.write_bytes(content)
        with pytest.raises(InkgateError, match="not a console key"):
            key.create()


def test_a_key_is_used_wherever_the_broker_cannot_tell_clients_apart(tmp_path):
    assert BrokerSettings().key_file() and BrokerSettings(host="localhost", tls=True).key_file()
    assert not BrokerSettings(username="desk").key_file()
    assert not BrokerSettings(ca="ca.crt", certificate="own.crt", key="own.key").key_file()
    assert BrokerSettings(username="desk", console_key=tmp_path / "key").key_file() == tmp_path / "key"
