"""Every file that is handed in gets one verdict, under its own claim, whatever came before it."""

import os

import pytest

from edge.api import Inkgate
from edge.document.claims import Claim
from edge.synthetic.forms import form, saved
from edge.synthetic.strokes import Signer
from firmware_bridge.firmware.wire import GREEN, RED
from tests.support.desk import QUICK, drop, judged, recorded, running, wait_for_verdicts
from tests.support.mosquitto import wait_until
from tests.support.signers import stack


def outcomes(desk, inbox, name, content):
    return [verdict["verdict"] for verdict in judged(desk, inbox, name, content)]


def test_the_same_file_counts_once_unless_the_answer_is_new(desk, inbox, data, sheets):
    assert outcomes(desk, inbox, "c-1/a.png", sheets.genuine[0]) == ["match"]
    assert outcomes(desk, inbox, "c-1/again.png", sheets.genuine[0]) == []
    assert desk.health()["duplicates"] == 1
    assert [verdict["claim"] for verdict in judged(desk, inbox, "c-2/a.png", sheets.genuine[0])] == ["c-2"]

    stranger = saved(Signer(7).sign(9))
    assert outcomes(desk, inbox, "c-7/a.png", stranger) == ["unknown"]
    assert outcomes(desk, inbox, "c-7/a.png", stranger) == []
    with Inkgate(data) as api:
        api.enroll("c-7", saved(Signer(7).sign(0)))
    [again] = judged(desk, inbox, "c-7/a.png", stranger)
    assert again["log10_lr"] is not None


def test_a_file_that_is_refiled_is_judged_where_it_now_lies(desk, inbox, sheets):
    [misfiled] = judged(desk, inbox, "handwriting/c-1/a.png", sheets.genuine[0])
    [refiled] = judged(desk, inbox, "c-1/a.png", sheets.genuine[0])
    assert (misfiled["kind"], refiled["kind"], refiled["verdict"]) == ("handwriting", "signature", "match")

    coded = stack(sheets.genuine[1], form(code="c-1", dpi=150))
    assert outcomes(desk, inbox, "c-2/b.tif", coded) == ["review"]
    assert outcomes(desk, inbox, "b.tif", coded) == ["match"]


def test_a_forgery_counts_each_time_it_is_sent(desk, inbox, data, sheets):
    for _ in range(3):
        assert outcomes(desk, inbox, "c-1/a.png", sheets.forged) == ["suspect"]
    assert len({verdict["id"] for verdict in recorded(data)}) == 3


def test_a_suspect_that_could_not_be_moved_before_a_restart_counts_once(data, inbox, sheets):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    with running(data, folder={"path": inbox, **QUICK}) as desk:
        desk._people.kept_scans.keep = refuse
        desk.pending.give(Claim("the request", "c-1"))
        path = drop(inbox, "a.png", sheets.forged)
        wait_for_verdicts(data, 1)
    path.chmod(0o666)
    with running(data, folder={"path": inbox, **QUICK}):
        wait_until(lambda: not path.exists())
    assert [(verdict["claim"], verdict["verdict"]) for verdict in recorded(data)] == [("c-1", "suspect")]


def test_a_path_that_names_two_people_is_review_and_a_date_names_nobody(desk, inbox, sheets):
    [disputed] = judged(desk, inbox, "c-1/c-2/a.png", sheets.genuine[0])
    assert disputed["verdict"] == "review"
    dispute, odds = disputed["reason"].split(". ")
    assert dispute == "The claims disagree: a folder below it says c-2, the subfolder says c-1"
    assert odds.startswith("Odds (log10): c-1 +")
    assert outcomes(desk, inbox, "c-1/2027/01/04/a/b/c/d/e/f/a.png", sheets.genuine[1]) == ["match"]


@pytest.mark.parametrize("claim_first", [True, False])
def test_the_next_customer_lights_the_lamp_while_a_broken_upload_waits(data, inbox, sheets, claim_first):
    folder = {"path": inbox, **QUICK, "give_up_s": 600}
    with running(data, folder=folder) as desk:
        desk.lamp._hold_s = 600
        broken = drop(inbox, "broken.png", sheets.genuine[0][:500])
        wait_until(lambda: any(upload.stalled for upload in list(desk.folder._uploads.values())))
        for sheet, colour in ((sheets.forged, RED), (sheets.genuine[1], GREEN)):
            if claim_first:
                desk.pending.give(Claim("the barcode reader", "c-1"))
                desk.next_customer()
            drop(inbox, "a.png" if claim_first else "c-1/a.png", sheet)
            wait_until(lambda colour=colour: desk.lamp.colour() == colour)
        assert broken.exists()


def test_pages_that_come_after_a_long_pause_name_the_earlier_verdict(desk, inbox, sheets):
    [first] = judged(desk, inbox, "c-1/a.tif", stack(sheets.genuine[0]))
    [whole] = judged(desk, inbox, "c-1/a.tif", stack(sheets.genuine[0], sheets.forged))
    assert (first["continues"], whole["verdict"], whole["continues"]) == (None, "suspect", first["id"])

    [first] = judged(desk, inbox, "c-1/b.tif", stack(sheets.genuine[1]))
    [tail] = judged(desk, inbox, "c-1/b.tif", b"appended bytes without a header")
    assert (tail["verdict"], tail["continues"]) == ("unreadable", first["id"])


def test_the_next_customers_file_of_the_same_name_continues_nothing(desk, inbox, sheets):
    for name, sheet in (("c-1", sheets.genuine[0]), ("c-2", sheets.forged)):
        desk.pending.give(Claim("the barcode reader", name))
        [verdict] = judged(desk, inbox, "scan.tif", stack(sheet))
        assert (verdict["claim"], verdict["continues"]) == (name, None)


def test_pages_written_to_a_file_that_was_moved_out_while_open_are_judged(desk, inbox, data, sheets, monkeypatch):
    monkeypatch.setattr("edge.capture.folder.HELD_OPEN_S", 0.3)
    (inbox / "c-1").mkdir()
    with (inbox / "c-1/a.tif").open("wb", buffering=0) as file:
        file.write(stack(sheets.genuine[0]))
        wait_until(lambda: not (inbox / "c-1/a.tif").exists())
        os.pwrite(file.fileno(), stack(sheets.genuine[0], sheets.forged), 0)
    first, whole = wait_for_verdicts(data, 2)
    assert (first["verdict"], whole["verdict"], whole["continues"]) == ("match", "suspect", first["id"])
