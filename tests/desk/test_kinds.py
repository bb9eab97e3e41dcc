"""Every kind, and real signatures, through a running desk."""

import zipfile
from contextlib import ExitStack

import numpy as np
from PIL import Image

from edge.api import Inkgate
from edge.console.server import Server
from edge.console.settings import ConsoleSettings
from edge.synthetic.forms import form
from tests.support.console import Visitor, stored_ids
from tests.support.desk import QUICK, desk_process, drop, recorded, running, write_config
from tests.support.kinds import OTHER_KINDS
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until
from tests.support.pico import Pico


def test_the_other_kinds_reach_the_console_with_their_pictures(data, inbox, tmp_path):
    with Inkgate(data) as desk:
        for kind, (name, sample) in OTHER_KINDS.items():
            assert desk.enroll(name, sample(0), kind)[0].enrolled
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        settings = ConsoleSettings(port=0, mqtt=broker.settings())
        server = stack.enter_context(Server(tmp_path / "console", settings))
        stack.enter_context(running(data, folder={"path": inbox, **QUICK}, mqtt={"port": broker.port}))
        for count, (kind, (name, sample)) in enumerate(OTHER_KINDS.items(), 1):
            drop(inbox, f"{kind}/{name}/sheet.png", sample(1))
            wait_until(lambda count=count: len(stored_ids(server.console)) == count, kind)
            wait_until(lambda count=count: server.console.pictures.of_case(count), "the pictures")
        assert [(v["kind"], v["verdict"]) for v in recorded(data)] == [(kind, "match") for kind in OTHER_KINDS]
        assert "banknote" in Visitor(server, "reviewer").get("/cases/3").text


def test_cedar_signatures_go_from_sane_to_a_subscriber(corpora, tmp_path):
    folder = min(zipfile.Path(corpora / "cedar.zip").iterdir(), key=lambda writer: writer.name)
    genuine, forged = ([folder / f"{kind}-{n:02}.png" for n in range(1, 9)] for kind in ("genuine", "skilled"))
    stranger = max(zipfile.Path(corpora / "cedar.zip").iterdir(), key=lambda writer: writer.name) / "genuine-01.png"
    with Inkgate(tmp_path / "data") as desk:
        assert all(desk.enroll("c-1", file.read_bytes())[0].enrolled for file in genuine[:5])
    glass = tmp_path / "glass.pgm"
    with Mosquitto(tmp_path) as broker, Subscriber(broker.settings()) as station, Pico(tmp_path) as pico:
        scanner = {"device": "pnm:0", "options": {"filename": str(glass)}}
        config = write_config(
            tmp_path, scanner=scanner, controller={"port": str(pico.port)}, mqtt={"port": broker.port}
        )
        with desk_process(config):
            wait_until(pico.connected)
            for count, file in enumerate([*genuine[5:], *forged[:2], stranger], 1):
                Image.fromarray(form(np.asarray(Image.open(file.open("rb")).convert("L")), "c-1")).save(glass)
                pico.press(until=lambda count=count: len(recorded(tmp_path / "data")) == count)
            verdicts = [verdict["verdict"] for verdict in station.wait_for("verdict", 6)]
    assert "match" in verdicts[:3] and "suspect" not in verdicts[:3]
    assert verdicts[5] == "suspect" and "match" not in verdicts[3:]
