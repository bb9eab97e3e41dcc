"""The hot folder, stepped by hand on a clock of its own."""

import os
import time

import pytest

from edge.capture.claims import PendingClaims
from edge.capture.folder import HotFolder
from edge.config import FolderConfig
from edge.document.claims import Claim
from edge.store.arrivals import Arrivals
from edge.store.database import Database
from tests.support.desk import Tray, drop


@pytest.fixture
def pass_time(inbox, tray, tmp_path, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "thread_time", lambda: 0.0)
    arrivals = Arrivals(Database(tmp_path / "data"))

    def pass_time(seconds):
        for _ in range(seconds):
            now[0] += 1
            pass_time.folder.step()
        return [scan.label for scan in tray.scans]

    def start():
        tray.pending = PendingClaims(120, arrivals)
        pass_time.folder = HotFolder(FolderConfig(path=inbox), tray, arrivals, is_id, at_desk=True)
        pass_time.folder.rest = lambda _: None

    def kill_and_restart():
        pass_time.folder._folder_lock.release()
        tray.scans.clear()
        start()

    start()
    pass_time.kill_and_restart = kill_and_restart
    return pass_time


def is_id(name):
    return name.startswith("c-")


def claim(tray, name):
    tray.pending.give(Claim("the barcode reader", name))


def claimed(tray):
    return {scan.label: [claim.name for claim in scan.claims] for scan in tray.scans}


def finish(scan):
    scan.files[0].unlink()
    scan.finished(True)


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
    for name in ("a.png.filepart", ".hidden.png", "Thumbs.db", "~$a.png", ".sync/a.png", "c-1.tmp/a.png"):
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
    assert pass_time(3) == ["a.png", "a.png"]


@pytest.mark.parametrize(
    ("name", "label", "claims"),
    [
        ("a.png", "a.png", []),
        ("c-1/2027/a.png", "c-1/2027/a.png", [("c-1", None)]),
        ("Handwriting/c-1/a.png", "Handwriting/c-1/a.png", [("c-1", "handwriting")]),
        ("c-4/c-1/a.png", "c-4/c-1/a.png", [("c-4", None), ("c-1", None)]),
        (f"c-1/{'x/' * 30}a.png", f"c-1/{'x/' * 30}a.png", [("c-1", None)]),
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
        finish(tray.scans[-2])
    assert [list(scan.claims) for scan in tray.scans] == [[], [claim], []]


def test_a_share_that_goes_away_is_reported_until_it_is_back(inbox, pass_time):
    inbox.rmdir()
    pass_time(1)
    assert pass_time.folder.fault.state == "folder missing"
    drop(inbox, "a.png", b"x")
    assert (pass_time(4), pass_time.folder.fault) == (["a.png"], None)


@pytest.mark.parametrize("seconds_between", [0, 4])
def test_a_file_keeps_the_claim_that_it_arrived_with(inbox, tray, pass_time, seconds_between):
    claim(tray, "c-1")
    drop(inbox, "a.pdf", b"x")
    pass_time(seconds_between)
    claim(tray, "c-4")
    drop(inbox, "b.png", b"x")
    assert pass_time(12) == ["b.png", "a.pdf"]
    assert claimed(tray) == {"a.pdf": ["c-1"], "b.png": ["c-4"]}


def test_a_quicker_file_does_not_take_the_claim_of_one_that_waits(inbox, tray, pass_time):
    claim(tray, "c-1")
    drop(inbox, "a.pdf", b"x")
    pass_time(2)
    drop(inbox, "b.png", b"x")
    pass_time(12)
    assert claimed(tray) == {"a.pdf": ["c-1"], "b.png": []}


def test_an_upload_is_claimed_when_it_begins(inbox, tray, pass_time):
    claim(tray, "c-1")
    partial = drop(inbox, "a.png.filepart", b"x")
    pass_time(5)
    claim(tray, "c-4")
    partial.rename(inbox / "a.png")
    pass_time(5)
    assert claimed(tray) == {"a.png": ["c-1"]}
    assert [claim.name for claim in tray.pending.waiting("folder")] == ["c-4"]


def test_a_file_that_a_scanner_writes_and_deletes_does_not_use_up_the_claim(inbox, tray, pass_time):
    claim(tray, "c-1")
    trial = drop(inbox, "test.tmp", b"")
    pass_time(1)
    trial.unlink()
    pass_time(1)
    drop(inbox, "a.png", b"x")
    pass_time(4)
    assert claimed(tray) == {"a.png": ["c-1"]}


def test_a_restart_loses_no_claim_and_uses_none_twice(inbox, tray, pass_time):
    claim(tray, "c-1")
    drop(inbox, "a.pdf", b"x")
    pass_time(11)
    arrival = tray.scans[0].arrival
    claim(tray, "c-4")
    pass_time.kill_and_restart()
    drop(inbox, "b.png", b"x")
    pass_time(12)
    assert claimed(tray) == {"a.pdf": ["c-1"], "b.png": ["c-4"]}
    assert tray.scans[1].arrival == arrival

    for scan in tray.scans:
        finish(scan)
    pass_time(1)
    pass_time.kill_and_restart()
    drop(inbox, "a.pdf", b"x")
    pass_time(12)
    assert claimed(tray) == {"a.pdf": []}
    assert tray.scans[0].arrival != arrival


def test_a_file_that_takes_the_name_of_a_broken_one_is_a_new_arrival(inbox, tray, pass_time):
    claim(tray, "c-1")
    drop(inbox, "scan.png", b"half")
    pass_time(4)
    tray.scans[0].finished(False)
    claim(tray, "c-4")
    drop(inbox, "scan.png", b"whole")
    pass_time(4)
    assert claimed(tray) == {"scan.png": ["c-4"]}


def test_a_stack_shares_a_lamp_cycle_but_a_broken_upload_holds_nobody_up(inbox, tray, pass_time):
    drop(inbox, "1.png", b"x")
    pass_time(1)
    drop(inbox, "2.png", b"half")
    pass_time(4)
    first, broken = tray.scans
    finish(first)
    broken.finished(False)
    drop(inbox, "3.png", b"x")
    pass_time(4)
    finish(tray.scans[2])
    pass_time(1)
    assert [scan.turn for scan in tray.scans] == [1, 1, 2]
    assert list(tray.ended) == [2]


def test_what_is_no_scan_is_left_alone_and_counted(inbox, tray, pass_time):
    others = ["#recycle/c-1/old.png", "@Recycle/old.png", "c-1/@eaDir/a.png", "c-1/scan.xml", "c-1/INDEX.CSV", "a.txt"]
    claim(tray, "c-1")
    for name in others:
        drop(inbox, name, b"text")
    pass_time(1)
    drop(inbox, "scan.dat", b"%PDF-1.4")
    drop(inbox, "c-2/letter.docx", b"PK")
    pass_time(60)
    assert claimed(tray).keys() == {"scan.dat", "c-2/letter.docx"}
    assert "c-1" in [name for names in claimed(tray).values() for name in names]
    assert pass_time.folder.left_alone == len(others)


@pytest.mark.parametrize("on_a_share", [False, True])
def test_a_second_desk_takes_nothing_until_the_first_stops(inbox, tmp_path, pass_time, monkeypatch, on_a_share):
    if on_a_share:
        device = inbox.stat().st_dev
        (tmp_path / "mounts").write_text(f"9 1 {os.major(device)}:{os.minor(device)} / {inbox} rw - cifs //nas/in rw\n")
        monkeypatch.setattr("edge.capture.folder_lock.MOUNTS", tmp_path / "mounts")
    pass_time(1)
    first, other_tray = pass_time.folder, Tray()
    second = HotFolder(first.config, other_tray, Arrivals(Database(tmp_path / "other")), is_id, at_desk=True)
    second.rest = lambda _: None
    pass_time.folder = second
    drop(inbox, "a.png", b"x")
    pass_time(10)
    assert (other_tray.scans, second.fault.state) == ([], "folder in use")
    assert (inbox / ".inkgate-lock").exists() == on_a_share
    first.close()
    pass_time(4)
    assert (len(other_tray.scans), second.fault) == (1, None)


def test_a_file_that_the_desk_may_not_read_waits_and_is_reported(inbox, pass_time, monkeypatch):
    drop(inbox, "a.png", b"x")
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        assert (pass_time(60), pass_time.folder.fault.state) == ([], "folder denied")
    assert (pass_time(1), pass_time.folder.fault) == (["a.png"], None)
