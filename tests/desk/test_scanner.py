"""Real scanimage with SANE's test devices, and a stand-in for the faults that they cannot show."""

import os
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from edge.capture.device import DeviceError
from edge.capture.sane_setup import set_up
from edge.capture.scanimage import Scanimage, parse_options
from edge.capture.spool import Spool, Ticket
from edge.config import ScannerConfig
from edge.document.claims import Claim
from edge.errors import InkgateError
from edge.page.decode import read_pages
from tests.support.feeder import Feeder, contents, scan_once
from tests.support.mosquitto import wait_until


@pytest.fixture
def feeder(tmp_path, monkeypatch):
    return Feeder(tmp_path, monkeypatch)


def test_a_flatbed_scans_one_page_at_the_resolution_that_it_really_has(scanner, tray, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "page.pgm")
    with scanner(device="pnm:0", dpi=290, options={"filename": str(tmp_path / "page.pgm")}) as part:
        scan_once(part)
    [scan] = tray.scans
    [page] = read_pages(scan.files[0])
    assert np.array_equal(page.grey, pixels)
    assert page.dpi == 285


@pytest.mark.parametrize(("sheets", "sizes"), [(1, [1] * 10), (4, [4, 4, 2]), (0, [10])])
def test_a_stack_is_grouped_and_the_claim_covers_its_first_document(scanner, tray, sheets, sizes):
    tray.pending.give(claim := Claim("the barcode reader", "c-1"))
    with scanner(device="test:0", feed="feeder", watch_feeder=False, dpi=75, sheets_per_document=sheets) as part:
        scan_once(part)
    assert [len(scan.files) for scan in tray.scans] == sizes
    assert [list(scan.claims) for scan in tray.scans] == [[claim]] + [[]] * (len(sizes) - 1)
    assert len({scan.key for scan in tray.scans}) == len(sizes)
    assert not any(scan.incomplete for scan in tray.scans)
    assert not tray.pending.waiting("scanner")


@pytest.mark.parametrize(
    ("settings", "state"),
    [
        ({"device": "pnm:0", "options": {"status-jammed": True}}, "jammed"),
        ({"device": "pnm:0", "options": {"status-coveropen": True}}, "cover open"),
        ({"device": "pnm:0", "options": {"status-ioerror": True}}, "scanner error"),
        ({"device": "pnm:0", "options": {"status-nodocs": True}}, "no paper"),
        ({"device": "pnm:0", "options": {"swdeskew": True}}, "scanner error"),
        ({"device": "test:0", "options": {"read-return-value": "SANE_STATUS_JAMMED"}}, "jammed"),
        ({"device": "test:0", "feed": "duplex"}, "scanner error"),
        ({"device": "test:9"}, "unplugged"),
    ],
)
def test_a_fault_is_named_and_leaves_the_claim_for_the_next_try(scanner, tray, tmp_path, settings, state):
    Image.new("L", (80, 60)).save(tmp_path / "page.pgm")
    if settings["device"] == "pnm:0":
        settings["options"]["filename"] = str(tmp_path / "page.pgm")
    tray.pending.give(Claim("the request", "c-1"))
    with scanner(**settings) as part, pytest.raises(DeviceError) as raised:
        scan_once(part)
    assert raised.value.fault.state == state
    assert (tray.scans, tray.ended, len(tray.pending.waiting("scanner"))) == ([], {1: True}, 1)
    assert not list((tmp_path / "spool").iterdir())


def test_only_options_that_the_scanner_lists_are_passed():
    def arguments(device):
        with closing(Scanimage(device, 120)) as scanimage:
            return set_up(ScannerConfig(device=device), scanimage).arguments

    assert arguments("pnm:0") == ["--resolution=300"]
    assert arguments("test") == ["--source=Flatbed", "-x", "200.0", "-y", "200.0", "--mode=Gray", "--resolution=300"]


def test_option_lines_of_real_backends_are_understood():
    options = parse_options(
        "    --mode Black & White|Gray[Error Diffusion]|True Gray|24bit Color[Fast] [24bit Color[Fast]]\n"
        "    --source FlatBed|Automatic Document Feeder(left aligned) [FlatBed]\n"
        "    -y 0..279.364mm (in steps of 0.0211639) [279.364]\n"
        "    --page-loaded[=(yes|no)] [yes] [hardware]\n"
        "        --not-an-option [x]\n"
    )
    assert list(options) == ["mode", "source", "y", "page-loaded"]
    assert options["mode"].allowed.endswith("|24bit Color[Fast]")
    assert (options["y"].capped(297), options["page-loaded"].value) == (279.364, "yes")


def test_paper_in_the_feeder_starts_a_duplex_scan(scanner, tray, tmp_path, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch, sensor=True)
    with scanner(device="feeder", feed="duplex") as part:
        wait_until(lambda: (feeder.folder / "calls").read_text().count("-A") > 3)
        assert not feeder.scans()
        feeder.load(b"1 front", b"1 back", b"2 front", b"2 back")
        assert contents(tray.wait_for(2)) == [[b"1 front", b"1 back"], [b"2 front", b"2 back"]]
        wait_until(lambda: tray.ended)
    assert "--source=ADF Duplex" in feeder.scans()[0]
    assert (part.fault, tray.ended) == (None, {1: False})


@pytest.mark.parametrize(
    ("trouble", "state"), [(6, "jammed"), (8, "cover open"), (9, "scanner error"), ("hang", "scanner hung")]
)
def test_a_broken_batch_keeps_its_pages_and_the_feeder_recovers(scanner, tray, feeder, trouble, state):
    states = []
    timeout_s = 2 if trouble == "hang" else 120
    with scanner(device="feeder", feed="duplex", watch_feeder=True, timeout_s=timeout_s) as part:
        part.on_fault = lambda: states.append(part.fault and part.fault.state)
        feeder.load(b"a", b"b", b"c", trouble, b"d", b"e")
        scans = tray.wait_for(3)
        wait_until(lambda: states[-1:] == [None])
    assert contents(scans) == [[b"a", b"b"], [b"c"], [b"d", b"e"]]
    assert [bool(scan.incomplete) for scan in scans] == [False, True, False]
    assert state in states


@pytest.mark.parametrize("first", [9, 0], ids=["fails after idling", "succeeds without a file"])
def test_a_first_try_that_gives_nothing_is_repeated(scanner, tray, feeder, first):
    feeder.load(first, b"page")
    with scanner(device="feeder", watch_feeder=False) as part:
        scan_once(part)
    assert contents(tray.scans) == [[b"page"]]


def test_a_replugged_scanner_is_found_under_its_new_name(scanner, tray, feeder):
    with scanner(device="feeder:libusb:001:004", watch_feeder=True) as part:
        feeder.plug("none")
        wait_until(lambda: part.fault and part.fault.state == "unplugged")
        feeder.load(b"page")
        feeder.plug("feeder:libusb:001:009")
        assert contents(tray.wait_for(1)) == [[b"page"]]
        wait_until(lambda: not part.fault)


def test_watching_an_empty_feeder_writes_nothing(scanner, feeder, tmp_path):
    def stamps():
        return {path: path.stat().st_ctime_ns for path in [tmp_path / "spool", *(tmp_path / "spool").rglob("*")]}

    with scanner(device="feeder", watch_feeder=True):
        wait_until(feeder.scans)
        before, count = stamps(), len(feeder.scans())
        wait_until(lambda: len(feeder.scans()) > count + 3)
        assert stamps() == before


def test_a_full_disk_leaves_the_paper_in_the_feeder(scanner, tray, feeder):
    tray.room = False
    feeder.load(b"page")
    with scanner(device="feeder", watch_feeder=True) as part:
        with pytest.raises(InkgateError, match="disk is full"):
            scan_once(part)
        wait_until(lambda: part._setup)
        assert not feeder.scans()
        tray.room = True
        assert contents(tray.wait_for(1)) == [[b"page"]]


def test_pages_left_in_the_spool_come_back_in_order_whatever_the_clock(tmp_path):
    spool, claim = Spool(tmp_path / "spool"), Claim("the request", "c-1")
    runs = [spool.begin(Ticket(source="scanner", claims=[claim], pages_per_document=2)) for _ in range(2)]
    enrolment = spool.begin(Ticket(source="scanner", for_enrolment=True))
    for run, names in zip(
        [*runs, enrolment], [["9.tiff", "10.tiff", "11.tiff"], ["1.tiff", "2.tiff.part"], ["1.tiff"]], strict=True
    ):
        for name in names:
            (run.folder / name).touch()
    os.utime(runs[1].folder, (0, 0))
    scans = list(Spool(tmp_path / "spool").left_over())
    assert [[file.name for file in scan.files] for scan in scans] == [
        ["9.tiff", "10.tiff"],
        ["11.tiff"],
        ["1.tiff", "2.tiff.part"],
    ]
    assert [(bool(scan.incomplete), list(scan.claims)) for scan in scans] == [(False, []), (True, []), (True, [claim])]
    assert not enrolment.folder.exists()
