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
from edge.synthetic.forms import form
from firmware_bridge.firmware import wire
from tests.support.desk import started
from tests.support.mosquitto import wait_until
from tests.support.pico import raw_pty


@pytest.mark.parametrize("degrees", [0, 4, 90, 183])
def test_codes_are_read_any_way_up(degrees):
    page = form(code="Zoë Ð", dpi=200)
    symbol = zxingcpp.create_barcode("c-77", zxingcpp.BarcodeFormat.Code128)
    bars = np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=3))[:60]
    page[2100:2160, 200 : 200 + bars.shape[1]] = bars
    turned = Image.fromarray(page).rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
    assert read_codes(Page(np.asarray(turned))) == [Code("Zoë Ð", True), Code("c-77", False)]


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
