"""Read the two-dimensional codes and the barcodes on a page."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp

from edge.arrays import Grey
from edge.page.sheet import Page

_FORMAT = zxingcpp.BarcodeFormat
QR = zxingcpp.BarcodeFormats([_FORMAT.QRCode])
DENSE_CODES = zxingcpp.BarcodeFormats([_FORMAT.DataMatrix, _FORMAT.PDF417, _FORMAT.Aztec])
BARCODES = zxingcpp.BarcodeFormats([_FORMAT.Code128, _FORMAT.Code39, _FORMAT.Code93, _FORMAT.EAN13, _FORMAT.ITF])
PLAIN = zxingcpp.TextMode.Plain
LINES = 160  # about 2 mm apart on A4; a barcode must cross two

# A code is about half dark, and print seldom is. These sizes are in samples, which lie 1/3 mm apart.
SAMPLES_PER_INCH = 75
A4_INCHES = 11.7  # the length that is assumed where the file gives no resolution
PAPER_WINDOW = 9  # within this, a code shows some paper
DENSITY_WINDOW = 13
LEAST_DENSITY = 0.38
DARK_SHARE = 0.7  # of the paper's brightness
MARGIN = 14  # around the middle of a patch: the rest of the code, and its quiet zone
MOST_PATCHES = 12


class Code(NamedTuple):
    text: str
    is_qr: bool


def read_codes(page: Page) -> list[Code]:
    """Each code once, whichever way up it lies."""
    grey = page.grey
    squares = zxingcpp.read_barcodes(grey, QR, try_invert=False, text_mode=PLAIN)
    found = [Code(symbol.text, True) for symbol in squares]
    for patch in _dense_patches(page):
        symbols = zxingcpp.read_barcodes(patch, DENSE_CODES, try_invert=False, text_mode=PLAIN)
        found += [Code(symbol.text, False) for symbol in symbols]
    # zxing is several times faster on a few lines, copied out, than when it walks the page itself.
    step = max(max(grey.shape) // LINES, 1)
    for lines in (grey[::step], grey[:, ::step].T):
        bars = zxingcpp.read_barcodes(
            np.ascontiguousarray(lines),
            BARCODES,
            try_rotate=False,
            try_downscale=False,
            try_invert=False,
            text_mode=PLAIN,
        )
        found += [Code(symbol.text, False) for symbol in bars]
    return list(dict.fromkeys(found))


def _dense_patches(page: Page) -> Iterator[Grey]:
    """The parts of the page that may hold one of `DENSE_CODES`. Searching all of an A4 page for them takes 100 ms."""
    dpi = max(page.dpi or 0, max(page.grey.shape) / A4_INCHES)
    step = max(round(dpi / SAMPLES_PER_INCH), 1)
    samples = np.ascontiguousarray(page.grey[::step, ::step])
    paper = cv2.dilate(samples, np.ones((PAPER_WINDOW, PAPER_WINDOW), np.uint8))
    dark = cv2.compare(samples, cv2.convertScaleAbs(paper, alpha=DARK_SHARE), cv2.CMP_LT)
    density = cv2.blur(dark, (DENSITY_WINDOW, DENSITY_WINDOW))
    dense = cv2.threshold(density, 255 * LEAST_DENSITY, 255, cv2.THRESH_BINARY)[1]
    if not cv2.countNonZero(dense):
        return
    # The parts of one code are joined across its lighter spots.
    joined = cv2.dilate(dense, np.ones((DENSITY_WINDOW, DENSITY_WINDOW), np.uint8))
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = [cv2.boundingRect(outline) for outline in outlines]
    # A line of bold print gives a long, thin patch.
    boxes.sort(key=lambda box: min(box[2:]), reverse=True)
    margin = MARGIN - DENSITY_WINDOW // 2
    for x, y, width, height in boxes[:MOST_PATCHES]:
        rows = slice(max(y - margin, 0) * step, (y + height + margin) * step)
        columns = slice(max(x - margin, 0) * step, (x + width + margin) * step)
        yield np.ascontiguousarray(page.grey[rows, columns])
