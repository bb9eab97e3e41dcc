"""The daemon with the real judge, in this process."""

import errno
import hashlib
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from edge.api import Inkgate
from edge.daemon.jobs import Examine
from edge.daemon.lamp import Lamp, colour_of
from edge.document.claims import Claim
from edge.mqtt.messages import Request, Sealed
from edge.mqtt.sealing import ConsoleKey
from edge.store.ledger import Ledger
from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer
from edge.verdict import Conclusion
from firmware_bridge.firmware.wire import AMBER, BUSY, GREEN, OFF, RED
from tests.support.desk import QUICK, drop, judged, recorded, running, wait_for_verdicts
from tests.support.feeder import Feeder
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until
from tests.support.signers import stack


def test_documents_get_their_verdicts_and_their_files_are_kept(desk, inbox, data, sheets):
    [match] = judged(desk, inbox, "c-1/a.png", sheets.genuine[0])
    assert (match["verdict"], match["claim"], match["file"], match["source"]) == ("match", "c-1", "c-1/a.png", "folder")
    assert match["sha256"] == hashlib.sha256(sheets.genuine[0]).hexdigest()
    assert match["model"]
    assert (data / "scans/judged" / match["id"] / "a.png").read_bytes() == sheets.genuine[0]

    [mixed] = judged(desk, inbox, "c-1/b.pdf", stack(sheets.genuine[1], sheets.forged, file_format="PDF"))
    assert (mixed["verdict"], mixed["page"], len(mixed["pages"])) == ("suspect", 2, 2)

    half = saved(sheets.pixels[2], file_format="JPEG")[:3000]
    for name, content in (("half.jpg", half), ("empty-1.png", b""), ("empty-2.png", b"")):
        [broken] = judged(desk, inbox, f"c-1/{name}", content)
        assert (broken["verdict"], broken["claim"]) == ("unreadable", "c-1")
        assert (data / "scans/unreadable" / broken["id"] / name).read_bytes() == content


def test_a_code_on_any_page_claims_the_whole_document(desk, inbox, sheets):
    [late] = judged(desk, inbox, "a.tif", stack(sheets.genuine[0], form(code="c-1")))
    assert [(page["page"], page["claim"]) for page in late["pages"]] == [(1, "c-1"), (2, "c-1")]
    assert late["pages"][0]["verdict"] == "match"

    [disputed] = judged(desk, inbox, "c-2/b.tif", stack(form(code="c-1"), sheets.genuine[1]))
    assert {disputed["verdict"], *(page["verdict"] for page in disputed["pages"])} == {"review"}
    dispute, odds = disputed["reason"].split(". ")
    assert dispute == "The claims disagree: the code on page 1 says c-1, the subfolder says c-2"
    assert (odds.startswith("Odds (log10): c-1 +"), disputed["page"]) == (True, 2)

    [note] = judged(desk, inbox, "c.png", saved(form(code="inkgate:?kind=banknote")))
    assert note["kind"] == "banknote"


def test_every_accepted_page_is_known_when_it_comes_again(desk, inbox, sheets):
    [first] = judged(desk, inbox, "c-1/a.tif", stack(*sheets.genuine[:4]))
    assert (first["verdict"], first["repeat_of"]) == ("match", None)
    for index in (0, 3):
        [again] = judged(desk, inbox, f"c-1/{index}.png", sheets.genuine[index])
        assert (again["verdict"], again["repeat_of"]) == ("review", first["id"])


def test_nothing_is_remembered_of_a_rejected_document(desk, inbox, sheets):
    [rejected] = judged(desk, inbox, "c-1/a.tif", stack(sheets.genuine[0], sheets.forged))
    [alone] = judged(desk, inbox, "c-1/b.png", sheets.genuine[0])
    assert (rejected["verdict"], alone["verdict"]) == ("suspect", "match")


def test_a_sheet_is_remembered_even_if_the_desk_fails_just_after_the_commit(desk, inbox, sheets, monkeypatch):
    def fail_once(*_):
        del desk.judging._put_away
        raise OSError("power cut")

    monkeypatch.setattr("edge.runtime.part.RETRY_S", 0.1)
    desk.judging._put_away = fail_once
    [first] = judged(desk, inbox, "c-1/a.png", sheets.genuine[0])
    [copy] = judged(desk, inbox, "c-1/b.tif", stack(sheets.genuine[0]))
    assert (first["verdict"], copy["verdict"]) == ("match", "review")


def test_removing_a_person_erases_their_scans_and_broken_files(desk, inbox, data, sheets):
    [own], [other] = (
        judged(desk, inbox, "c-1/a.png", sheets.genuine[0]),
        judged(desk, inbox, "c-2/a.png", sheets.forged),
    )
    [broken] = judged(desk, inbox, "c-1/b.png", b"junk")
    with Inkgate(data) as api:
        api.people.remove("c-1")
    assert (own["verdict"], broken["verdict"]) == ("match", "unreadable")
    assert {path.parent.name for path in data.glob("scans/*/*/*")} == {other["id"]}


def test_the_oldest_scans_go_beyond_the_limit(data, inbox, sheets, monkeypatch):
    monkeypatch.setattr("edge.daemon.upkeep.TIDY_EVERY_S", 0.05)
    monkeypatch.setattr("edge.daemon.upkeep.EXPIRE_EVERY_S", 0.05)
    with running(data, folder={"path": inbox, **QUICK}, keep_scans_mb=1) as desk:
        ids = [judged(desk, inbox, f"c-1/{n}.png", sheets.genuine[n] + bytes(400_000))[0]["id"] for n in range(3)]
        wait_until(lambda: {path.name for path in data.glob("scans/judged/*")} == set(ids[1:]))


def test_a_file_is_copied_from_another_disk_and_stays_if_it_cannot_be_moved(desk, inbox, data, sheets, monkeypatch):
    failure, rename = [errno.EXDEV], Path.rename

    def across_disks(path, target):
        if data in target.parents:
            raise OSError(failure[0], os.strerror(failure[0]))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", across_disks)
    [verdict] = judged(desk, inbox, "c-1/a.png", sheets.genuine[0])
    assert (data / "scans/judged" / verdict["id"] / "a.png").read_bytes() == sheets.genuine[0]
    failure[0] = errno.EROFS
    stuck = drop(inbox, "c-1/b.png", sheets.genuine[1])
    wait_until(lambda: [fault.state for fault in desk.faults()] == ["file stuck"])
    assert stuck.exists()
    failure[0] = errno.EXDEV
    wait_until(lambda: not stuck.exists() and not desk.faults())
    assert len(recorded(data)) == 2


def test_a_full_disk_stops_intake_with_an_alarm_and_loses_nothing(desk, inbox, data, sheets, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("edge.daemon.desk.free_mb", lambda _: 0)
        path = drop(inbox, "c-1/a.png", sheets.genuine[0])
        wait_until(lambda: desk.folder._ready)
        assert ([fault.state for fault in desk.faults()], desk.health()["queue"]) == (["disk full"], 1)
        # It fills up again between the look at the free space and the commit.
        desk.database.rows("CREATE TABLE ballast (size BLOB)")
        desk.database.rows(
            "CREATE TRIGGER full AFTER INSERT ON ledger BEGIN INSERT INTO ballast VALUES (zeroblob(9e5)); END"
        )
        desk.database.rows(f"PRAGMA max_page_count = {desk.database.value('PRAGMA page_count')}")
    wait_until(lambda: any("disk is full" in fault.detail for fault in desk.faults()))
    assert path.exists()
    assert recorded(data) == []
    desk.database.rows("PRAGMA max_page_count = 1000000")
    wait_until(lambda: not path.exists() and not desk.faults())
    assert [verdict["verdict"] for verdict in recorded(data)] == ["match"]


def test_a_clock_that_runs_backwards_reorders_nothing(desk, inbox, data, sheets, monkeypatch):
    for number, year in enumerate((2031, 1970, 2027)):
        monkeypatch.setattr("edge.store.ledger.utc_now", lambda year=year: f"{year}-01-01T00:00:00.000Z")
        monkeypatch.setattr("edge.daemon.judging.clock_is_set", lambda year=year: year == 2027)
        judged(desk, inbox, f"c-1/{number}.png", sheets.genuine[number])
    assert [(v["file"], v["time_trusted"]) for v in recorded(data)] == [
        ("c-1/0.png", False),
        ("c-1/1.png", False),
        ("c-1/2.png", True),
    ]
    assert Ledger(desk.database).verify() == []


def test_an_examiner_that_dies_or_hangs_costs_at_most_the_file(desk, inbox, sheets, monkeypatch):
    examiner = desk._examiners[0]
    run = examiner.run

    def impatient_with_scans(job):
        examiner._patience_s = 0 if isinstance(job, Examine) else 120
        return run(job)

    os.kill(examiner._child.process.pid, signal.SIGSTOP)
    drop(inbox, "c-1/a.png", sheets.genuine[0])
    wait_until(lambda: desk.judging.queue)
    os.kill(examiner._child.process.pid, signal.SIGKILL)
    assert wait_for_verdicts(desk.config.data, 1)[0]["verdict"] == "match"
    wait_until(lambda: not desk.judging.queue)
    with monkeypatch.context() as patch:
        patch.setattr(examiner, "run", impatient_with_scans)
        [hung] = judged(desk, inbox, "c-1/b.png", sheets.genuine[1])
    assert (hung["verdict"], hung["reason"]) == ("unreadable", "Gave up on a page after 0 s")
    assert judged(desk, inbox, "c-1/c.png", sheets.genuine[2])[0]["verdict"] == "match"


def test_the_watchdog_is_fed_only_while_every_part_makes_progress(desk, monkeypatch):
    sent, hang = [], [True]
    monkeypatch.setattr("edge.daemon.desk.notify", sent.append)
    desk.watch()
    assert sent[-1] == "WATCHDOG=1"
    monkeypatch.setattr("edge.runtime.part.STEP_S", 0.2)
    monkeypatch.setattr(desk.folder, "_look", lambda: wait_until(lambda: not hang))
    desk.folder.expect()
    wait_until(lambda: "folder" in desk.stuck())
    sent.clear()
    desk.watch()
    hang.clear()
    assert "WATCHDOG=1" not in sent


def test_a_document_that_a_jam_cut_short_never_matches(data, tmp_path, sheets, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch)
    with running(data, scanner={"device": "feeder", "feed": "duplex", "watch_feeder": True, "poll_s": 0.05}) as desk:
        desk.pending.give(Claim("the request", "c-1"))
        wait_until(lambda: any("c-1" in ticket.read_text() for ticket in data.glob("spool/*/ticket.json")))
        feeder.load(sheets.genuine[0], 6)
        [verdict] = wait_for_verdicts(data, 1)
        wait_until(lambda: desk.lamp.colour() == AMBER)
    assert (verdict["verdict"], verdict["pages"][0]["verdict"]) == ("review", "review")
    assert "jammed" in verdict["reason"]
    assert not list((data / "spool").iterdir())


def test_requests_scan_claim_and_enrol(data, inbox, tmp_path, sheets, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch)
    tables = {"scanner": {"device": "feeder", "watch_feeder": False}, "folder": {"path": inbox, **QUICK}}
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker.settings()) as station,
        running(data, mqtt=broker.settings(fleet=True, health_s=0.3), **tables) as desk,
    ):
        key = ConsoleKey(broker.settings().key_file())
        key.create()

        def evidence(count):
            sealed = [Sealed.model_validate_json(json.dumps(sent)) for sent in station.wait_for("evidence", count)]
            return [json.loads(key.open("inkgate/v1/main/desk-1/evidence", message)) for message in sealed]

        def ask(action, **request):
            request["id"] = str(len(station.messages))
            topic = f"inkgate/v1/main/desk-1/request/{action}"
            if action == "enrol":  # only the console may ask for that
                sealed = key.seal(topic, Request(**request), station.on("status")[-1]["challenge"])
                station.publish(topic, sealed.model_dump_json())
            else:
                station.publish(topic, request)
            [response] = station.wait_for(f"response/{action}", where=lambda r: r["id"] == request["id"])
            return response["ok"] or response["detail"]

        station.wait_for("status")
        assert ask("scan") == "The feeder is empty"
        assert ask("scan", source="camera") == "This desk has no camera that scans on request"
        feeder.load(6)
        assert "paper path" in ask("scan")
        station.wait_for("status", where=lambda status: status["state"] == "jammed")

        assert ask("claim", claim="c-2") is True
        assert judged(desk, inbox, "upload.png", sheets.genuine[1])[0]["claim"] is None  # it is for the scanner
        feeder.load(sheets.forged)
        assert ask("scan") is True
        feeder.load(sheets.genuine[0])
        assert ask("scan", claim="c-1") is True
        assert [verdict["claim"] for verdict in station.wait_for("verdict", 3)] == [None, "c-2", "c-1"]
        assert {picture["role"] for picture in evidence(3)[-1]["pictures"]} == {
            "page",
            "sample",
            "reference",
            "differences",
            "overlay",
        }

        feeder.load(saved(Signer(8).sign(0)))
        assert ask("enrol", claim="c-8") is True
        assert "Add 4 more signatures" in station.on("response/enrol")[-1]["detail"]
        assert [message["name"] for message in evidence(4) if message["type"] == "offer"] == ["c-8"]
        feeder.load(saved(np.full((300, 600), 255, np.uint8)))
        assert ask("enrol", claim="c-8") is not True

        health = station.wait_for("health", where=lambda health: health["judged"] == 3)[-1]
        assert health["document_s"] > 0 < health["free_mb"]
        assert {"queue", "temperature_c", "backlog"} <= health.keys()
        assert station.on("status")[-1]["state"] == "ready"
    assert len(recorded(data)) == 3
    assert not list((data / "spool").iterdir())


@pytest.mark.parametrize(
    ("kind", "verdict", "claim", "colour"),
    [
        ("signature", "match", "c-1", GREEN),
        ("signature", "match", None, AMBER),
        ("handwriting", "match", "c-1", AMBER),
        ("banknote", "match", "10", AMBER),
        ("signature", "review", "c-1", AMBER),
        ("signature", "unreadable", "c-1", AMBER),
        ("signature", "suspect", "c-1", RED),
    ],
)
def test_green_means_one_thing(kind, verdict, claim, colour):
    assert colour_of(Conclusion(kind=kind, verdict=verdict, claim=claim, reason="")) == colour


def test_the_lamp_shows_the_worst_of_the_newest_stack_when_all_of_it_is_judged():
    lamp = Lamp(hold_s=600)
    old, stack = lamp.begin(), lamp.begin()
    lamp.update(old, colour=RED, end=True)
    lamp.update(stack, awaited=2, end=True)
    lamp.update(stack, awaited=-1, colour=AMBER)
    assert lamp.colour() == BUSY
    lamp.update(stack, awaited=-1, colour=GREEN)
    assert lamp.colour() == AMBER
    lamp._hold_s = 0
    assert lamp.colour() == OFF
