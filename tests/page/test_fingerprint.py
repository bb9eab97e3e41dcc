import cv2
import numpy as np
import pytest

from edge.page.decode import read_pages
from edge.page.fingerprint import MOST_BYTES, same_sheet, sheet_print
from edge.page.sheet import Page
from edge.synthetic.forms import form
from edge.synthetic.strokes import Signer
from tests.support.scans import encoded, scaled, tinted, turned

SIGNATURE = Signer(1).sign(0, 200)
SHEET = form(SIGNATURE, "c-1042", dpi=200)


def print_of(grey):
    return sheet_print(Page(grey, 200))


@pytest.mark.parametrize(
    "rescan",
    [
        lambda: encoded(turned(SHEET, 183), dpi=None),
        lambda: encoded(tinted(turned(scaled(SHEET, 0.75), 94)), "JPEG", 150),
        lambda: encoded(turned(scaled(SHEET, 1.5), 1) >= 128, "PDF"),
    ],
)
def test_a_rescan_is_the_same_sheet(rescan):
    (page,) = read_pages(rescan())
    assert same_sheet(print_of(SHEET), sheet_print(page))


@pytest.mark.parametrize(
    "other",
    [
        lambda: form(SIGNATURE, "c-1043", dpi=200),
        lambda: form(SIGNATURE, "c-1042", request="Add 2 keyholder", dpi=200),
        lambda: form(SIGNATURE, "c-1042", clerk=Signer(2).sign(0, 200), dpi=200),
        lambda: cv2.putText(SHEET.copy(), "7", (400, 1300), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 40, 2),
        lambda: np.vstack([np.full_like(SHEET[:1400], 255), SHEET[1400:]]),
    ],
)
def test_the_same_signature_on_a_changed_sheet_is_not(other):
    first, second = print_of(SHEET), print_of(other())
    assert not same_sheet(first, second) and not same_sheet(second, first)


def test_a_bare_signature_or_a_blank_page_proves_nothing():
    for picture in (SIGNATURE, np.full_like(SHEET, 255)):
        assert not same_sheet(print_of(picture), print_of(picture))
    assert not same_sheet(b"damaged", print_of(SHEET))


def test_a_crowded_page_stays_small():
    assert 0 < len(print_of(np.tile(SHEET[690:950], (9, 1)))) <= MOST_BYTES
