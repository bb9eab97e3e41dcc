"""`inkgate run` with real scanimage, Mosquitto and MicroPython."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from PIL import Image

from edge.api import Inkgate
from edge.synthetic.forms import CUSTOMER_ZONE, form
from edge.synthetic.order import APPLICANT, WITNESS, filled_order, scanned
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from firmware_bridge.host import HostLink
from tests.support.command import inkgate
from tests.support.desk import QUICK, desk_process, drop, recorded, running, wait_for_verdicts, write_config
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until
from tests.support.orders import teach
from tests.support.pico import Pico, raw_pty, send_image


def pnm_scanner(tmp_path):
    return {"device": "pnm:0", "options": {"filename": str(tmp_path / "glass.pgm")}}


def test_pages_from_sane_reach_a_subscriber_through_an_outage_and_a_kill(data, tmp_path, sheets):
    with Mosquitto(tmp_path) as broker, Subscriber(broker.settings()) as station, Pico(tmp_path) as pico:
        tables = {"scanner": pnm_scanner(tmp_path), "controller": {"port": str(pico.port)}}
        config = write_config(tmp_path, zones=[CUSTOMER_ZONE], mqtt={"port": broker.port}, **tables)

        def scan(signature, code):
            Image.fromarray(form(signature, code)).save(tmp_path / "glass.pgm")
            count = len(recorded(data))
            pico.press(until=lambda: len(recorded(data)) > count)

        with desk_process(config) as desk:
            station.wait_for("status")
            wait_until(pico.connected)
            scan(sheets.pixels[0], "c-1")
            [first] = station.wait_for("verdict")
            wait_until(lambda: pico.lit("green"))
            assert (first["verdict"], first["claim"], first["source"]) == ("match", "c-1", "scanner")

            broker.kill()
            scan(sheets.pixels[1], "c-2")
            wait_until(lambda: pico.lit("red"))
            assert not pico.lit("green")
            scan(None, "c-1")
            desk.kill()
        broker.start()
        wait_until(station.subscribed.is_set)
        with desk_process(config) as desk:
            verdicts = station.wait_for("verdict", 3)
            assert [verdict["verdict"] for verdict in verdicts] == ["match", "suspect", "missing"]
            assert [verdict["id"] for verdict in verdicts] == [verdict["id"] for verdict in recorded(data)]
            desk.kill()
        station.wait_for("status", where=lambda status: status["state"] == "offline")
        assert not pico.was_lit("buzzer")


def test_filled_in_forms_go_from_sane_through_mosquitto_to_a_subscriber(data, tmp_path):
    with Inkgate(data) as api:
        teach(api)
    witness = Signer(7)
    copies = [
        {APPLICANT: Signer(2).sign(9), WITNESS: witness.sign(0)},
        {APPLICANT: Signer(2).forge(0), WITNESS: witness.sign(1)},
        {WITNESS: Signer(2).sign(10)},
        {APPLICANT: Signer(2).sign(9), WITNESS: witness.sign(2)},
    ]
    with Mosquitto(tmp_path) as broker, Subscriber(broker.settings()) as station:
        config = write_config(tmp_path, scanner=pnm_scanner(tmp_path), mqtt={"port": broker.port})
        with desk_process(config):
            station.wait_for("status")
            for count, signatures in enumerate(copies, 1):
                Image.fromarray(scanned(filled_order(signatures, Writer(count), "c-2"))).save(tmp_path / "glass.pgm")
                station.publish("inkgate/v1/main/desk-1/request/scan", {})
                verdicts = station.wait_for("verdict", count)
    assert {(verdict["form"], verdict["claim"]) for verdict in verdicts} == {("order", "c-2")}
    assert [verdict["verdict"] for verdict in verdicts] == ["match", "suspect", "missing", "review"]
    assert [(field["label"], field["verdict"], field["name"]) for field in verdicts[0]["fields"]] == [
        ("applicant", "match", "c-2"),
        ("witness", "match", None),
        ("clerk", "missing", None),
    ]
    assert verdicts[2]["reason"] == "applicant: The field is empty"
    assert verdicts[3]["repeat_of"] == verdicts[0]["id"]
    assert [verdict["fields"] for verdict in recorded(data)] == [verdict["fields"] for verdict in verdicts]
    assert inkgate("ledger", "verify", "--data", data).returncode == 0


def test_a_reader_claims_a_head_scans_and_an_image_sent_twice_counts_once(data, tmp_path, sheets):
    reader, slave = raw_pty()
    with (
        Pico(tmp_path) as pico,
        running(data, controller={"port": pico.port}, barcode={"port": os.ttyname(slave)}) as desk,
    ):
        head = HostLink(str(pico.head_port))
        wait_until(lambda: os.write(reader, b"c-1\r") and desk.pending.waiting("head"))

        send_image(head, sheets.genuine[0])
        wait_until(lambda: pico.lit("green"))
        pico.unplug()
        wait_until(lambda: [fault.state for fault in desk.faults()] == ["controller unplugged"])
        pico.plug()
        wait_until(lambda: not desk.faults() and not pico.lit("green"))
        send_image(head, sheets.genuine[0])
        wait_until(lambda: desk.health()["duplicates"])
        head.close()
    assert [(v["verdict"], v["claim"], v["source"]) for v in recorded(data)] == [("match", "c-1", "head")]


def test_it_tells_systemd_refuses_a_twin_idles_without_writing_and_stops_cleanly(data, inbox, tmp_path, sheets):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in data.rglob("*")}

    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker.settings()) as station,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        address = f"inkgate-test-{os.getpid()}"
        systemd.bind(f"\0{address}")
        systemd.settimeout(120)
        config = write_config(tmp_path, folder={"path": "inbox", **QUICK}, mqtt={"port": broker.port, "health_s": 0.5})
        with desk_process(config, NOTIFY_SOCKET=f"@{address}") as desk:
            assert [systemd.recv(999) for _ in range(3)] == [b"READY=1", b"STATUS=ready", b"WATCHDOG=1"]
            twin = inkgate("run", "--config", config)
            assert (twin.returncode, "Another desk is running" in twin.stderr) == (2, True)
            assert "numpy" not in Path(f"/proc/{desk.pid}/maps").read_text()

            path = drop(inbox, "c-1/a.png", sheets.genuine[0])
            station.wait_for("verdict")
            wait_until(lambda: not path.exists())
            station.wait_for("health", len(station.on("health")) + 2)
            before = stamps()
            station.wait_for("health", len(station.on("health")) + 5)
            assert stamps() == before

            desk.send_signal(signal.SIGTERM)
            assert desk.wait(120) == 0
            wait_until(lambda: systemd.recv(999) == b"STOPPING=1")
        station.wait_for("status", where=lambda status: status["state"] == "stopped")
    assert len(wait_for_verdicts(data, 1)) == 1


def test_kills_at_random_moments_lose_and_double_no_sheet(data, tmp_path):
    kills = os.environ.get("INKGATE_KILLS", "40")
    command = [sys.executable, "-m", "tests.support.kills", tmp_path, kills]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
