import cv2
import numpy as np
import pytest

from edge.features.ink import coverage
from edge.page.decode import read_pages
from edge.page.sheet import Page
from edge.page.signatures import find_signatures
from edge.synthetic.forms import CLERK_ZONE, CUSTOMER_ZONE, form
from edge.synthetic.strokes import Signer
from tests.support.scans import ENCODINGS, encoded, likeness, scaled, shaded, tinted, turned
from tests.support.signers import a4_with

SIGNATURE = Signer(5).sign(0)
SHEET, UNSIGNED = form(SIGNATURE, "c-1042"), form(None, "c-1042")
SCANS = ENCODINGS | {
    "upside down": lambda grey: encoded(turned(grey, 180), "JPEG"),
    "sideways": lambda grey: encoded(turned(grey, 90), "JPEG"),
    "the other side": lambda grey: encoded(turned(grey, 270), "JPEG"),
    "skewed": lambda grey: encoded(turned(grey, 5), "JPEG"),
    "sideways and skewed": lambda grey: encoded(turned(scaled(grey, 2 / 3), 85), "JPEG", 200),
    "150 dpi": lambda grey: encoded(scaled(grey, 0.5), dpi=150),
    "600 dpi": lambda grey: encoded(scaled(grey, 2), "JPEG", 600),
    "no tag": lambda grey: encoded(grey, "JPEG", None),
    **{f"tagged {tag}": lambda grey, tag=tag: encoded(grey, "JPEG", tag) for tag in (72, 150, 600)},
    "fax": lambda grey: encoded(scaled(grey, 204 / 300, 98 / 300) > 170, "TIFF", (204, 98), compression="group4"),
    "tinted": lambda grey: encoded(tinted(grey), "JPEG"),
    "shaded": lambda grey: encoded(shaded(grey), "JPEG"),
}


def found(grey, zones=(), dpi=300):
    return find_signatures(Page(grey, dpi), zones)


@pytest.mark.parametrize("name", SCANS)
def test_every_scan_of_a_sheet_gives_the_same_signature(name):
    (page,) = read_pages(SCANS[name](SHEET))
    (lifted,) = find_signatures(page)
    assert likeness(lifted.ink, SIGNATURE) > 0.9
    assert (lifted.dpi, lifted.too_poor) == (300, "")
    assert lifted.ink.shape[1] == pytest.approx(SIGNATURE.shape[1] - 40, rel=0.07)


@pytest.mark.parametrize("name", ["png", "sideways", "600 dpi", "fax"])
def test_the_box_is_in_the_pixels_of_the_file(name):
    (page,) = read_pages(SCANS[name](SHEET))
    (alone,) = read_pages(SCANS[name](np.where(SHEET == UNSIGNED, 255, SHEET).astype(np.uint8)))
    expected = alone.in_file(cv2.boundingRect((alone.grey < 150).view(np.uint8)))
    assert page.in_file(find_signatures(page)[0].box) == pytest.approx(expected, abs=0.015 * max(page.grey.shape))


@pytest.mark.parametrize("seed", range(8))
def test_customer_and_clerk_come_apart_in_reading_order(seed):
    signatures = Signer(seed).sign(1, 200), Signer(seed + 50).sign(1, 200)
    both = found(form(signatures[0], clerk=signatures[1], dpi=200), dpi=200)
    assert [likeness(lifted.ink, grey) > 0.9 for lifted, grey in zip(both, signatures, strict=True)] == [True, True]


def test_zones_choose_on_the_upright_page():
    sheet = turned(form(SIGNATURE, clerk=Signer(6).sign(0)), 90)
    (lifted,) = found(sheet, [CUSTOMER_ZONE, CUSTOMER_ZONE])
    assert likeness(lifted.ink, SIGNATURE) > 0.9
    assert found(SHEET, [CLERK_ZONE]) == []


@pytest.mark.parametrize("zones", [(), [CUSTOMER_ZONE]])
def test_blank_unsigned_and_smudged_sheets_give_nothing(zones):
    smudge = cv2.ellipse(np.full_like(SHEET, 255), (700, 2680), (170, 60), 10, 0, 360, 60, -1)
    sheets = [np.full_like(SHEET, 250), UNSIGNED, np.minimum(UNSIGNED, smudge)]
    sheets.append(np.minimum(UNSIGNED, cv2.blur(smudge, (41, 41))))
    assert [found(sheet, zones) for sheet in sheets] == [[]] * 4


@pytest.mark.parametrize(("shape", "count"), [((3508, 2480), 5), ((1748, 1240), 4), ((1200, 1200), 3)])
def test_a_card_gives_each_signature(shape, count):
    card, signatures = np.full(shape, 245, np.uint8), [Signer(7).sign(attempt) for attempt in range(count)]
    for row, grey in enumerate(signatures):
        card[60 + 370 * row :, 150:][: len(grey), : grey.shape[1]] = np.minimum(grey, 245)
        card[380 + 370 * row :][:3, 80:1150] = 60
    each = found(card)
    assert [likeness(one.ink, grey) > 0.85 for one, grey in zip(each, signatures, strict=True)] == [True] * count


def test_a_rule_through_the_signature_goes():
    sheet = SHEET.copy()
    sheet[2715:2719, 250:1250] = 30
    (lifted,) = found(sheet)
    assert likeness(lifted.ink, SIGNATURE) > 0.9
    assert lifted.ink.sum() == pytest.approx(found(SHEET)[0].ink.sum(), rel=0.05)


@pytest.mark.parametrize("colour", [(210, 40, 50), (130, 60, 190)])
def test_a_coloured_stamp_goes(colour):
    stamp = np.full((*SHEET.shape, 3), 255, np.uint8)
    for radius in (170, 140):
        cv2.circle(stamp, (820, 2680), radius, colour, 5, cv2.LINE_AA)
    cv2.putText(stamp, "RECEIVED", (705, 2700), cv2.FONT_HERSHEY_SIMPLEX, 1.5, colour, 4, cv2.LINE_AA)
    (page,) = read_pages(encoded(cv2.multiply(cv2.merge([SHEET] * 3), stamp, scale=1 / 255), "JPEG", quality=88))
    (lifted,) = find_signatures(page)
    assert likeness(lifted.ink, SIGNATURE) > 0.89


def test_a_coarse_scan_asks_for_a_rescan():
    (lifted,) = found(scaled(SHEET, 0.25), dpi=75)
    assert "75 dpi" in lifted.too_poor


def test_a_sparse_page_is_not_taken_for_one_large_signature():
    chart, x = np.full((1754, 1240), 255, np.uint8), np.arange(150, 1100)
    cv2.polylines(chart, [np.c_[x, 1200 - 0.6 * x + 60 * np.sin(x / 90)].astype(np.int32)], False, 0, 3)
    cv2.polylines(chart, [np.array([[150, 300], [150, 1300], [1100, 1300]], np.int32)], False, 0, 3)
    assert found(chart, dpi=150) == []


@pytest.mark.parametrize("seed", [1, 3, 10, 38, 19, 37])
def test_an_underline_that_stands_free_is_lifted_with_its_signature(seed):
    signature = Signer(seed).sign(9)
    for grey in (a4_with(signature), form(signature)):
        [lifted] = find_signatures(Page(grey, 300))
        assert lifted.ink.sum() > 0.95 * coverage(signature).sum()
