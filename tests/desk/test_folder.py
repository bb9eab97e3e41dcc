"""The hot folder, stepped by hand on a clock of its own."""

import os
import time

import pytest

from edge.capture.folder import HotFolder
from edge.config import FolderConfig
from edge.document.claims import Claim
from tests.support.desk import drop


@pytest.fixture
def pass_time(inbox, tray, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "thread_time", lambda: 0.0)
    folder = HotFolder(FolderConfig(path=inbox), tray, at_desk=True)
    folder.rest = lambda _: None

    def pass_time(seconds):
        for _ in range(seconds):
            now[0] += 1
            folder.step()
        return [scan.label for scan in tray.scans]

    pass_time.folder = folder
    return pass_time


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def test_a_slow_upload_that_is_closed_and_reopened_is_taken_once_it_rests(inbox, pass_time):
    for _ in range(8):
        append(inbox / "a.png", b"more")
        assert pass_time(2) == []
    assert pass_time(60) == ["a.png"]


def test_pages_may_be_appended_after_pauses(inbox, pass_time):
    for _ in range(3):
        append(inbox / "a.TIF", b"page")
        assert pass_time(9) == []
    assert pass_time(3) == ["a.TIF"]


def test_a_file_that_is_held_open_waits(inbox, pass_time):
    with (inbox / "a.png").open("wb"):
        assert pass_time(120) == []
    assert pass_time(1) == ["a.png"]


def test_an_upload_counts_under_its_final_name(inbox, pass_time):
    for name in ("a.png.filepart", ".hidden.png", "Thumbs.db", "~$a.png", ".sync/a.png"):
        drop(inbox, name, b"x")
    (inbox / "link.png").symlink_to(inbox / "Thumbs.db")
    os.mkfifo(inbox / "pipe.png")
    assert pass_time(60) == []
    (inbox / "a.png.filepart").rename(inbox / "a.png")
    assert pass_time(4) == ["a.png"]


def test_what_does_not_decode_yet_is_offered_once_more_at_the_end(inbox, tray, pass_time):
    drop(inbox, "a.png", b"half")
    pass_time(4)
    tray.scans[0].finished(False)
    pass_time(60)
    assert [scan.may_grow for scan in tray.scans] == [True, False]


def test_a_change_while_it_is_judged_is_noticed(inbox, tray, pass_time):
    drop(inbox, "a.png", b"x")
    pass_time(4)
    assert tray.scans[0].unchanged()
    append(inbox / "a.png", b"y")
    assert not tray.scans[0].unchanged()
    assert pass_time(10) == ["a.png"]
    tray.scans[0].finished(False)
    assert pass_time(1) == ["a.png", "a.png"]


@pytest.mark.parametrize(
    ("name", "label", "claims"),
    [
        ("a.png", "a.png", []),
        ("c-1/2027/a.png", "c-1/2027/a.png", [("c-1", None)]),
        ("Handwriting/c-1/a.png", "Handwriting/c-1/a.png", [("c-1", "handwriting")]),
        ("banknote/a.png", "banknote/a.png", [(None, "banknote")]),
        ("Zoe\u0308/\udcff.png", "Zoe\u0308/\ufffd.png", [("Zoë", None)]),
    ],
)
def test_subfolders_give_the_claim_and_the_kind(inbox, tray, pass_time, name, label, claims):
    drop(inbox, name, b"x")
    assert pass_time(4) == [label]
    assert [claim[1:] for claim in tray.scans[0].claims] == claims


def test_the_clerks_claim_goes_to_the_next_file_only(inbox, tray, pass_time):
    drop(inbox, "1-earlier.png", b"x")
    pass_time(1)
    pass_time(1)
    tray.pending.give(claim := Claim("the barcode reader", "c-1"))
    for name in ("2-next.png", "3-later.png"):
        drop(inbox, name, b"x")
        pass_time(4)
        tray.scans[-2].finished(True)
    assert [list(scan.claims) for scan in tray.scans] == [[], [claim], []]


def test_a_share_that_goes_away_is_reported_until_it_is_back(inbox, pass_time):
    inbox.rmdir()
    pass_time(1)
    assert pass_time.folder.fault.state == "folder missing"
    drop(inbox, "a.png", b"x")
    assert (pass_time(4), pass_time.folder.fault) == (["a.png"], None)
