"""A desk that has gone back in time learns from its console which signatures it had accepted."""

import shutil
from contextlib import closing

import pytest

from edge.api import Inkgate
from edge.console.core import Console
from edge.console.delivery.hand_back import hand_back
from edge.console.embedded import start_console
from edge.console.settings import ConsoleSettings
from edge.store.backup import back_up, restore
from edge.store.documents import FindingVerdict
from edge.store.people import People
from edge.store.seen import Seen
from edge.synthetic.forms import saved
from edge.synthetic.writing import Writer
from tests.support.console import Feeder, png
from tests.support.copies import turned
from tests.support.desk import QUICK, judged, running
from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.signers import stack


@pytest.mark.parametrize("loss", ["restored", "new card", "restored offline"])
def test_a_signature_accepted_before_a_restore_is_still_a_repeat(data, inbox, tmp_path, sheets, loss):
    folder = {"path": inbox, **QUICK}
    with (
        Mosquitto(tmp_path) as broker,
        start_console(tmp_path / "console", broker.settings(site="north"), people_from=data) as server,
    ):
        console = server.console
        mqtt = {"port": broker.port, "site": "north", "fleet": True}
        with running(data, folder=folder, mqtt=mqtt) as desk:
            judged(desk, inbox, "c-1/0.png", sheets.genuine[0])
            wait_until(lambda: desk.uplink.ledger.delivery().receipted)
            back_up(data, tmp_path / "backup.zip")
            judged(desk, inbox, "c-1/rejected.tif", stack(sheets.genuine[2], sheets.forged))
            [accepted] = judged(desk, inbox, "c-1/1.png", sheets.genuine[1])
            wait_until(lambda: console.pictures.of_case(3))
        if loss == "new card":
            shutil.rmtree(data)
        else:
            restore(tmp_path / "backup.zip", data, replace=True)

        if loss == "restored offline":  # the desk cannot know, so the console must
            broker.kill()
            with running(data, folder=folder, mqtt=mqtt) as desk:
                assert judged(desk, inbox, "c-1/copy.tif", stack(sheets.genuine[1]))[0]["verdict"] == "match"
            broker.start()
            with running(data, folder=folder, mqtt=mqtt):
                wait_until(lambda: console.store.value("SELECT 1 FROM details WHERE n = 4 AND flag LIKE '%copy%'"))
            return

        with running(data, folder=folder, mqtt=mqtt) as desk:
            seen = Seen(People(desk.database))
            wait_until(lambda: seen.handed_back_through(desk.uplink.ledger.delivery().stream) == 3)
            assert len(seen.underived("c-1", "signature", count=9)) == (2 if loss == "new card" else 1)
            [copy] = judged(desk, inbox, "c-1/copy.tif", stack(sheets.genuine[1]))
            [fresh] = judged(desk, inbox, "c-1/2.png", sheets.genuine[2])
    assert (copy["verdict"], copy["repeat_of"], fresh["verdict"]) == ("review", accepted["id"], "match")


def test_each_signature_goes_back_under_its_own_signer(tmp_path):
    def finding(number, name, verdict="match"):
        return FindingVerdict(
            number=number, page=1, kind="signature", verdict=verdict, compared_with=name, reason="", zones=[]
        )

    with closing(Console(tmp_path / "console", ConsoleSettings())) as console:
        feeder = Feeder(console)
        n = feeder.judge("match", "a-1", findings=[finding(1, "c-1"), finding(2, "c-2"), finding(3, "c-1", None)])
        for number, role in enumerate(("sample", "ink", "ink"), 1):
            console.store.rows("INSERT INTO pictures VALUES (NULL, ?, ?, 1, ?, ?)", n, role, png(number), number)
        desk = console.cases.get(n).desk
        message = hand_back(console, desk, "a new stream", 0)
        assert [(sent.name, sent.image) for sent in message.signatures] == [("c-1", png(1)), ("c-2", png(2))]
        assert hand_back(console, desk, "a new stream", message.until) is None


def test_handwriting_and_characters_are_handed_back_too(data, inbox, tmp_path):
    folder = {"path": inbox, **QUICK}
    writings = {
        "handwriting": [Writer(1).page(attempt, lines=4, width=1600) for attempt in range(3)],
        "characters": [Writer(1).row(attempt) for attempt in range(3)],
    }
    with Inkgate(data) as api:
        for kind, pages in writings.items():
            api.enroll("c-1", saved(pages[0]), kind)
    with Mosquitto(tmp_path) as broker, start_console(tmp_path / "console", broker.settings(), data) as server:
        with running(data, folder=folder, mqtt=broker.settings(fleet=True)) as desk:
            accepted = {kind: judged(desk, inbox, f"{kind}/c-1/a.png", saved(writings[kind][1])) for kind in writings}
            wait_until(lambda: server.console.pictures.of_case(2))
        shutil.rmtree(data)
        with running(data, folder=folder, mqtt=broker.settings(fleet=True)) as desk:
            wait_until(lambda: Seen(People(desk.database)).handed_back_through(desk.uplink.ledger.delivery().stream))
    with Inkgate(data) as api:
        for kind, pages in writings.items():
            assert api.check(saved(turned(pages[1])), "c-1", kind)[0].repeat_of == accepted[kind][0]["id"]
            assert api.check(saved(pages[2]), "c-1", kind)[0].verdict == "match"
