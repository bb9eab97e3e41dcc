"""The habits of particular SANE backends, each played by a stand-in with that backend's options and names."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.capture.device import DeviceError
from edge.capture.page_height import correct_height
from edge.capture.sane import Scanner
from edge.capture.sane_folder import write_sane_folder
from edge.capture.sane_names import is_on_usb, may_be
from edge.capture.sane_setup import set_up
from edge.capture.scanimage import Scanimage
from edge.capture.spool import Spool
from edge.config import Config, ScannerConfig
from edge.daemon.doctor import examine_desk
from edge.errors import InkgateError
from edge.page.decode import read_pages
from tests.support.feeder import Feeder, contents, scan_once
from tests.support.mosquitto import wait_until

FUJITSU = """
    --source ADF Front|ADF Back|ADF Duplex [ADF Front]
    --mode Lineart|Halftone|Gray|Color [Lineart]
    --resolution 50..600dpi (in steps of 1) [600]
    --page-width 0..221.121mm (in steps of 0.0211639) [215.872]
    --page-height 0..876.695mm (in steps of 0.0211639) [279.364]
    -x 0..215.872mm (in steps of 0.0211639) [215.872]
    -y 0..279.364mm (in steps of 0.0211639) [279.364]
"""
EPSON_FLATBED = """
    --mode Lineart|Gray|Color [Lineart]
    --resolution 75|300|600|1200dpi [75]
    -x 0..215.9mm [215.9]
    -y 0..297.18mm [297.18]
    --source Flatbed [inactive]
    --adf-mode Simplex|Duplex [inactive]
"""
EPSON_WITH_FEEDER = EPSON_FLATBED.replace("Flatbed [inactive]", "Flatbed|Automatic Document Feeder [Flatbed]")
PLUSTEK = EPSON_FLATBED.replace("Flatbed [inactive]", "Normal|Transparency|Negative [inactive]")
GENESYS_SHEET_FED = """
    --mode Color|Gray [Gray]
    --source Flatbed [Flatbed]
    --resolution 600|300|200|150|100|75dpi [75]
    -x 0..220mm [220]
    -y 0..511mm [511]
"""
GENESYS_FLATBED = GENESYS_SHEET_FED.replace("511", "300") + "    --page-loaded[=(yes|no)] [inactive]\n"
AIRSCAN = """
    --resolution 75|150|300|600dpi [300]
    --mode Color|Gray [Color]
    --source Flatbed|ADF [Flatbed]
"""
ON_USB = [
    "airscan:e1:EPSON ET-3750 Series (USB)",
    "escl:http://localhost:60000",
    "epson2:libusb:001:005",
    "pixma:04A9176D_0F3B21",
    "brother5:bus1;dev3",
    "hpaio:/usb/Officejet_6700?serial=CN27T3G0",
    "fujitsu:fi-7160:208831",
]
ELSEWHERE = [
    "airscan:e0:Kyocera ECOSYS M2040dn",
    "escl:https://192.0.2.7:443",
    "epson2:net:192.0.2.8",
    "pixma:MX920_192.0.2.9",
    "brother4:net1;dev0",
    "hpaio:/net/Officejet_6700?hostname=usb-room",
    "net:192.0.2.10:epson2:libusb:001:005",
    "xerox_mfp:tcp 192.0.2.11",
    "v4l:/dev/video0",
    "test:0",
]
ANNOUNCED_ROWS = 297


def ended_early(folder, pixels):
    """The file that the real scanimage writes when a backend announces ANNOUNCED_ROWS and delivers only `pixels`."""
    kind = "P6" if pixels.ndim == 3 else "P5"
    (folder / "sheet.pnm").write_bytes(f"{kind}\n{pixels.shape[1]} {ANNOUNCED_ROWS}\n255\n".encode() + pixels.tobytes())
    command = ["scanimage", "-d", "pnm:0", "--filename", folder / "sheet.pnm", "--resolution=300", "--format=tiff"]
    return subprocess.check_output(command)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def setup_of(**settings):
    config = ScannerConfig(device="feeder", **settings)
    with closing(Scanimage(config.device, 120)) as scanimage:
        return set_up(config, scanimage)


@pytest.mark.parametrize("shape", [(279, 216), (279, 215, 3), (54, 216), (297, 216)], ids=str)
def test_a_sheet_shorter_than_the_scan_area_is_read_whole(scanner, tray, tmp_path, monkeypatch, shape):
    sheet = ended_early(tmp_path, noise(*shape))
    Feeder(tmp_path, monkeypatch, sensor=True, options=FUJITSU).load(sheet)
    with scanner(device="feeder"):
        [scan] = tray.wait_for(1)
    [page] = read_pages(scan.files[0])
    assert (page.grey.shape, page.dpi, scan.incomplete) == (shape[:2], 300, "")
    with Image.open(scan.files[0]) as image:
        assert np.array_equal(image, noise(*shape))


@pytest.mark.parametrize(
    ("options", "rows"), [(FUJITSU, 0), (FUJITSU, 20), (EPSON_FLATBED, 200)], ids=["header", "strip", "flatbed"]
)
def test_a_scan_that_broke_off_is_not_taken_for_a_short_sheet(scanner, tray, tmp_path, monkeypatch, options, rows):
    sheet = ended_early(tmp_path, noise(rows, 216))
    Feeder(tmp_path, monkeypatch, options=options).load(sheet)
    with scanner(device="feeder") as part:
        scan_once(part)
    assert contents(tray.scans) == [[sheet]]
    with pytest.raises(InkgateError):
        list(read_pages(tray.scans[0].files[0]))


def test_a_page_cut_at_any_byte_keeps_its_whole_rows_or_stays_as_it_is(tmp_path):
    pixels = noise(ANNOUNCED_ROWS, 50)
    whole = ended_early(tmp_path, pixels)
    page = tmp_path / "1.tiff"

    @given(st.integers(0, len(whole)))
    def check(length):
        page.write_bytes(whole[:length])
        correct_height(page, least_share=0.1)
        rows = (length - len(whole) + pixels.size) // 50
        if rows < 30:
            assert page.read_bytes() == whole[:length]
        else:
            with Image.open(page) as image:
                assert np.array_equal(image, pixels[:rows])

    check()


def test_a_sheet_fed_genesys_is_a_watched_feeder_and_is_asked_for_its_whole_length(tmp_path, monkeypatch):
    Feeder(tmp_path, monkeypatch, sensor=True, options=GENESYS_SHEET_FED)
    setup = setup_of()
    assert (setup.feeder, setup.watched) == (True, True)
    assert "-y 511.0" in " ".join(setup.arguments)


@pytest.mark.parametrize("feed", ["auto", "flatbed"])
@pytest.mark.parametrize("options", [EPSON_FLATBED, PLUSTEK, GENESYS_FLATBED], ids=["epson2", "plustek", "genesys"])
def test_a_flatbed_with_inactive_options_scans_one_page(scanner, tray, tmp_path, monkeypatch, options, feed):
    feeder = Feeder(tmp_path, monkeypatch, options=options)
    feeder.load(b"glass", b"the same glass again")
    with scanner(device="feeder", feed=feed) as part:
        scan_once(part)
    assert contents(tray.scans) == [[b"glass"]]
    assert "-y 297 " in feeder.scans()[0]


@pytest.mark.parametrize(
    ("options", "feed", "message"),
    [(EPSON_FLATBED, "feeder", "offers only Flatbed"), (EPSON_WITH_FEEDER, "duplex", "only one side")],
    ids=["feeder", "duplex"],
)
def test_a_feed_that_the_model_lacks_is_named(tmp_path, monkeypatch, options, feed, message):
    Feeder(tmp_path, monkeypatch, options=options)
    with pytest.raises(DeviceError, match=message):
        setup_of(feed=feed)


def test_epsons_duplex_switch_is_set_after_the_source_that_activates_it(tmp_path, monkeypatch):
    source = "--source=Automatic Document Feeder"
    feeder = Feeder(tmp_path, monkeypatch, options=EPSON_WITH_FEEDER)
    feeder.offer_after(source, EPSON_WITH_FEEDER.replace("Duplex [inactive]", "Duplex [Simplex]"))
    setup = setup_of(feed="duplex")
    assert (setup.arguments[:2], setup.sides) == ([source, "--adf-mode=Duplex"], 2)


def test_a_source_given_as_an_option_comes_before_the_sizes_and_tells_the_feed(tmp_path, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch, options=FUJITSU)
    feeder.offer_after("--page-height=297", FUJITSU.replace("0..279.364", "0..297.01"))
    setup = setup_of(options={"source": "ADF Duplex"})
    assert " ".join(setup.arguments).startswith(
        "--source=ADF Duplex --page-width=216 --page-height=297 -x 215.872 -y 297"
    )
    assert (setup.feeder, setup.sides) == (True, 2)


@pytest.fixture
def stepped(tmp_path, tray):
    """A scanner whose steps the test takes itself, and the pauses that it asked for."""
    parts = []

    def stepped(**settings):
        part = Scanner(ScannerConfig(device="feeder", **settings), tray, Spool(tmp_path / "spool"))
        parts.append(part)
        pauses = []
        part.rest = pauses.append

        def take(steps):
            pauses.clear()
            for _ in range(steps):
                part.step()
            return pauses

        return SimpleNamespace(part=part, take=take)

    yield stepped
    for part in parts:
        part.close()


def test_by_default_a_feeder_without_a_sensor_scans_only_when_asked(stepped, scanner, tray, tmp_path, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch, options=AIRSCAN, touchy=True)
    stepped(feed="feeder").take(3)
    assert not feeder.scans()
    feeder.load(b"one", b"two")
    with scanner(device="feeder", feed="feeder") as part:
        scan_once(part)
    assert (contents(tray.scans), len(feeder.scans()), part.fault) == ([[b"one"], [b"two"]], 1, None)


def test_doctor_warns_of_a_feeder_that_nothing_at_the_desk_can_start(tmp_path, monkeypatch):
    Feeder(tmp_path, monkeypatch, options=AIRSCAN)
    monkeypatch.setattr("edge.daemon.checks.data.check_shipped_models", lambda _: "not looked at")

    def finding(**settings):
        config = Config(data=tmp_path / "data", scanner={"device": "feeder", "feed": "feeder", **settings})
        return next(result for result in examine_desk(config) if result.check == "scanner")

    assert (finding().result, "no paper sensor" in finding().detail) == ("warn", True)
    assert "watched feeder" in finding(watch_feeder=True).detail


def test_a_feeder_with_a_sensor_is_never_started_empty_not_even_after_a_jam(stepped, tray, tmp_path, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch, sensor=True, options=FUJITSU, touchy=True)
    watching = stepped()
    feeder.load(6)
    assert watching.take(3) == [6, 3, 3]
    assert (len(feeder.scans()), watching.part.fault.state) == (1, "jammed")
    feeder.load(b"again")
    watching.take(1)
    assert (contents(tray.scans), watching.part.fault) == ([[b"again"]], None)


def test_trying_an_empty_feeder_backs_off_until_a_page_comes(stepped, tmp_path, monkeypatch):
    feeder = Feeder(tmp_path, monkeypatch, options=AIRSCAN)
    watching = stepped(feed="feeder", watch_feeder=True)
    assert watching.take(5) == [6, 12, 24, 30, 30]
    feeder.load(9)
    assert watching.take(1) == [30]
    assert len(feeder.scans()) == 6
    feeder.load(b"page")
    assert watching.take(2) == [3, 6]


@pytest.mark.parametrize(
    ("before", "after", "other"),
    [
        ("brother5:bus1;dev3", "brother5:bus2;dev1", "brother5:net1;dev0"),
        ("airscan:e0:MFC-J6955DW (USB)", "airscan:e1:MFC-J6955DW (USB)", "airscan:e0:MFC-J6955DW"),
        ("epkowa:interpreter:001:004", "epkowa:interpreter:001:007", "epkowa:net:192.0.2.8"),
    ],
)
def test_a_scanner_is_found_at_another_port_and_never_on_the_network(
    scanner, tray, tmp_path, monkeypatch, before, after, other
):
    feeder = Feeder(tmp_path, monkeypatch)
    feeder.plug(other)
    feeder.load(b"page")
    with scanner(device=before) as part:
        wait_until(lambda: part.fault and part.fault.state == "unplugged")
        feeder.plug(other, after)
        scan_once(part)
    assert contents(tray.scans) == [[b"page"]]
    assert [call.startswith(f"-d {after} ") for call in feeder.scans()] == [True]


def test_names_tell_usb_from_the_network_and_one_scanner_from_another():
    names = ON_USB + ELSEWHERE
    assert [name for name in names if is_on_usb(name)] == ON_USB
    assert [(one, other) for one in names for other in names if may_be(one, other) and one != other] == []


@pytest.mark.parametrize(
    ("listed", "chosen"), [(ELSEWHERE + ON_USB[::-1], ON_USB[0]), (ELSEWHERE + ON_USB[3:4], ON_USB[3]), (ELSEWHERE, "")]
)
def test_the_installer_is_told_the_scanner_on_usb_or_none(listed, chosen):
    command = [sys.executable, "-m", "edge.capture.sane_names"]
    assert subprocess.check_output(command, input="\n".join(listed), text=True) == f"{chosen}\n"


@pytest.mark.parametrize(
    ("device", "settings"),
    [
        ("pixma:04A9176D_0F3B21", "networking=no\n"),
        ("pixma", "networking=no\n"),
        ("pixma:MX920_192.0.2.9", "bjnp://192.0.2.9\n"),
        ("epson2:libusb:001:005", "usb 0x4b8 0x110\n"),
        ("epson2:net:192.0.2.8", "usb 0x4b8 0x110\nnet autodiscovery\n"),
    ],
)
def test_a_backend_searches_the_network_only_for_a_scanner_that_is_there(tmp_path, device, settings):
    own = Path(os.environ["SANE_CONFIG_DIR"])
    (own / "pixma.conf").write_text("bjnp://192.0.2.9\n")
    (own / "epson2.conf").write_text("usb 0x4b8 0x110\nnet autodiscovery\n")
    (tmp_path / "ours").mkdir()
    folders = write_sane_folder(tmp_path / "ours", device).split(":")
    files = [Path(folder, f"{device.partition(':')[0]}.conf") for folder in folders]
    assert next(file for file in files if file.exists()).read_text() == settings  # SANE reads the first one
