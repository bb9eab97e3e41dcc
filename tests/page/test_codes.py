"""Finding codes without searching the whole page."""

import cv2
import numpy as np
import pytest
import zxingcpp

from edge.page.codes import read_codes, without_codes
from edge.page.sheet import Page

DPI = 300


def dense_page():
    """A4, full of bold text."""
    page = np.full((3508, 2480), 240, np.uint8)
    for row in range(200, 3400, 42):
        for column in range(100, 2200, 560):
            cv2.putText(page, "READ THE NOTES BELOW", (column, row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 20, 4)
    return page


def put_code(page, symbology, module_pixels, left, top):
    symbol = zxingcpp.create_barcode("c-1042", getattr(zxingcpp.BarcodeFormat, symbology))
    pixels = np.asarray(zxingcpp.write_barcode_to_image(symbol, scale=module_pixels))
    pixels = np.pad(pixels, 80, constant_values=255).clip(20, 240)
    page[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels


@pytest.mark.parametrize(
    ("symbology", "module_pixels"),
    [("QRCode", 4), ("QRCode", 10), ("QRCode", 50), ("DataMatrix", 5), ("Aztec", 5), ("PDF417", 5)],
)
def test_a_code_is_read_once_among_dense_print(symbology, module_pixels):
    page = dense_page()
    put_code(page, symbology, module_pixels, 500, 900)
    codes = read_codes(Page(page, DPI))
    assert [(code.text, code.is_qr) for code in codes] == [("c-1042", symbology == "QRCode")]


def test_the_same_code_in_two_places_is_painted_over_in_both():
    grey = dense_page()
    put_code(grey, "QRCode", 10, 200, 300)
    put_code(grey, "QRCode", 10, 1500, 2600)
    page = Page(grey, DPI)
    codes = read_codes(page)
    assert len(codes) == 2
    assert read_codes(without_codes(page, codes)) == []
