import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
import zxingcpp
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.capture.barcode import BarcodeReader
from edge.capture.claims import PendingClaims
from edge.capture.spool import Spool
from edge.config import BarcodeConfig, ControllerConfig
from edge.daemon.controller import Controller
from edge.daemon.lamp import Lamp
from edge.document.claims import Claim, SheetClaims, agree, parse_code
from edge.page.codes import Code, read_codes
from edge.page.sheet import Page
from edge.store.database import Database
from edge.store.people import People
from edge.synthetic.forms import form, saved
from firmware_bridge.firmware import wire
from tests.support.desk import QUICK, judged, running, started
from tests.support.mosquitto import wait_until
from tests.support.pico import raw_pty


@pytest.mark.parametrize("degrees", [0, 4, 90, 183])
def test_codes_are_read_any_way_up(degrees):
    page = form(code="Zoë Ð", dpi=200)
    symbol = zxingcpp.create_barcode("c-77", zxingcpp.BarcodeFormat.Code128)
    bars = np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=3))[:60]
    page[2100:2160, 200 : 200 + bars.shape[1]] = bars
    turned = Image.fromarray(page).rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
    codes = read_codes(Page(np.asarray(turned)))
    assert [(code.text, code.is_qr) for code in codes] == [("Zoë Ð", True), ("c-77", False)]


@pytest.mark.parametrize("symbology", ["DataMatrix", "PDF417", "Aztec", "ITF"])
@pytest.mark.parametrize(("degrees", "left", "top"), [(0, 60, 40), (2, 1000, 1050), (90, 300, 2050), (181, 900, 600)])
def test_the_codes_of_mail_rooms_are_found_anywhere_on_grey_paper(symbology, degrees, left, top):
    symbol = zxingcpp.create_barcode("10420001", getattr(zxingcpp.BarcodeFormat, symbology))
    pixels = np.pad(np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=4))[:120], 12, constant_values=255)
    page = form(dpi=200)
    page[top : top + len(pixels), left : left + pixels.shape[1]] = pixels
    turned = Image.fromarray(page).rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
    [code] = read_codes(Page(np.asarray(turned) // 2 + 40, 200))
    assert (code.text, code.is_qr) == ("10420001", False)


def test_a_pattern_takes_the_id_out_of_a_longer_code_and_other_codes_count_as_before(data):
    def claimed(text, policy="ids"):
        claims = SheetClaims(People(Database(data)), policy, [], r"G\d+-\d+-(\d*)-\d+")
        claims.add([Code(text, False)], 1)
        return agree(claims.all(), "signature").name

    assert claimed("G26-0412-10420001-01") == claimed("G26-0412-10420001-02\r\n", "prefixed") == "10420001"
    assert (claimed("c-1"), claimed("inkgate:c-2")) == ("c-1", "c-2")
    assert claimed("G26-0412-10420001-01-X") is claimed("G26-0412--01") is claimed("c-1", "prefixed") is None


def test_without_the_claim_that_a_source_expects_nobody_matches(data, inbox, sheets):
    with running(data, folder={"path": inbox, **QUICK}, claim_pattern=r"G26-(c-\d)-\d+") as desk:
        [unclaimed] = judged(desk, inbox, "a.png", sheets.genuine[0])
        [claimed] = judged(desk, inbox, "b.png", saved(form(sheets.pixels[0], "G26-c-1-01"), compress_level=1))
    assert (unclaimed["verdict"], unclaimed["claim"], unclaimed["best"]) == ("review", None, "c-1")
    assert unclaimed["reason"].startswith("No claim was found")
    assert (claimed["verdict"], claimed["claim"]) == ("match", "c-1")


@pytest.mark.parametrize(
    ("text", "name", "kind"),
    [
        (" c-1042\r\n", "c-1042", None),
        ("Banknote", None, "banknote"),
        ("INKGATE:a%20b?kind=handwriting", "a b", "handwriting"),
        ("inkgate:?kind=characters", None, "characters"),
        ("inkgate:signature", "signature", None),
    ],
)
def test_what_a_code_says(text, name, kind):
    assert parse_code(text, "x") == Claim("x", name, kind)


@given(st.text("ab?=&%: \0\né"), st.sampled_from(["", "inkgate:", "inkgate:a?kind="]))
def test_any_text_is_a_bounded_claim(text, prefix):
    assert len(parse_code(prefix + text * 40, "x").name or "") <= 201


@pytest.mark.parametrize(
    ("given_name", "codes", "policy", "name", "disputed"),
    [
        (None, [("https://example.org/terms", True), ("c-1", True), ("4006381333931", False)], "ids", "c-1", False),
        ("c-1", [("FORM-7", True), ("RR123456785DE", False)], "ids", "c-1", False),
        ("c-1", [("c-2", False)], "ids", "c-1", True),
        ("c-1", [("c-9", True)], "ids", "c-1", True),
        (None, [("c-9", False)], "ids", "c-9", False),
        (None, [("somebody", True)], "ids", "somebody", False),
        (None, [("https://example.org", True), ("www.example.org", True), ("F-11", False)], "ids", None, False),
        (None, [("*", False), ("c-?", False), ("[", False)], "ids", None, False),
        (None, [("c-1", True), ("inkgate:c-2", True)], "prefixed", "c-2", False),
        (None, [("c-1", True), ("banknote", True), ("handwriting", False)], "ids", "c-1", True),
    ],
)
def test_which_codes_on_a_sheet_count(data, given_name, codes, policy, name, disputed):
    claims = SheetClaims(People(Database(data)), policy, [Claim("the subfolder", given_name)])
    claims.add([Code(*code) for code in codes], 1)
    agreed = agree(claims.all(), "signature")
    assert (agreed.name, bool(agreed.dispute)) == (name, disputed)


def test_a_claim_covers_one_document_that_comes_in_time(monkeypatch):
    pending, too_late = PendingClaims(120), time.monotonic() + 200
    pending.give(Claim("reader", "old"))
    pending.give(Claim("reader", "c-1"))
    pending.give(Claim("reader", kind="handwriting"))
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: too_late)
        assert pending.waiting("scanner") == []
    assert pending.waiting("folder", at_desk=False) == []
    claims = pending.waiting("scanner")
    assert agree(claims, "signature") == ("c-1", "handwriting", "")
    pending.give(next_customer := Claim("reader", "c-1"))
    pending.use(claims)
    assert pending.waiting("scanner") == [next_customer]


def test_the_barcode_reader_gives_the_claim_and_survives_an_unplug(tmp_path, tray, monkeypatch):
    monkeypatch.setattr("edge.capture.barcode.RETRY_S", 0.05)
    with started(BarcodeReader(BarcodeConfig(port=tmp_path / "reader"), tray)) as reader:
        for sent, name in ((b"\x02c-1042\r\n", "c-1042"), (b"c-7", "c-7")):
            wait_until(lambda: reader.fault)
            master, slave = raw_pty()
            (tmp_path / "reader").symlink_to(os.ttyname(slave))
            wait_until(lambda: not reader.fault)
            os.write(master, sent)
            wait_until(lambda name=name: tray.pending.waiting("scanner") == [Claim("the barcode reader", name)])
            (tmp_path / "reader").unlink()
            os.close(master)
            os.close(slave)


def test_a_claim_given_while_a_heads_image_is_arriving_is_for_the_next_sheet(tmp_path, tray):
    controller = Controller(ControllerConfig(port=tmp_path / "port"), tray, Spool(tmp_path / "spool"), Lamp(1), print)
    link = SimpleNamespace(send=lambda *_: True)
    begin, *rest = wire.image_messages(b"an image")
    tray.pending.give(Claim("the barcode reader", "c-1"))
    controller._receive(link, *begin)
    tray.pending.give(next_customer := Claim("the barcode reader", "c-4"))
    for message in rest:
        controller._receive(link, *message)
    assert [claim.name for claim in tray.scans[0].claims] == ["c-1"]
    assert tray.pending.waiting("head") == [next_customer]
