"""Read the two-dimensional codes and the barcodes on a page.

Searching a whole page at full resolution takes several times as long as decoding it. So zxing is shown only the
patches that look like a code, a small picture of the whole page, and a few rows and columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp
from zxingcpp import BarcodeFormat, BarcodeFormats

from edge.arrays import Array, Box, Grey
from edge.features.ink import cut
from edge.page.geometry import every_nth, square
from edge.page.sheet import Page

QR = BarcodeFormats([BarcodeFormat.QRCode])
TWO_DIMENSIONAL = BarcodeFormats(
    [BarcodeFormat.QRCode, BarcodeFormat.DataMatrix, BarcodeFormat.PDF417, BarcodeFormat.Aztec]
)
BARCODES = BarcodeFormats(
    [BarcodeFormat.Code128, BarcodeFormat.Code39, BarcodeFormat.Code93, BarcodeFormat.EAN13, BarcodeFormat.ITF]
)
PLAIN = zxingcpp.TextMode.Plain
SCAN_LINES = 160  # along the page's longer side, so about 2 mm apart on A4; a barcode must cross two
MOST_LINES_PER_INCH = 25  # on a smaller picture

A4_INCHES = 11.7  # the length that is assumed where the file gives no resolution
WHOLE_PAGE_DPI = 100  # enough for a QR code whose modules are too large to give a dense patch

# A code is about half dark, and print seldom is. These sizes are in samples, which lie 1/3 mm apart.
SAMPLES_PER_INCH = 75
PAPER_WINDOW = 9  # within this, a code shows some paper
DENSITY_WINDOW = 13
GAPLESS_LINES = 11  # more than the height of a line of body text
SMALL_PATCH = 30  # may hold a code that has fewer lines than that, and is quickly searched
PATCH_MARGIN = 8  # around a patch: the rest of the code, and its quiet zone
DARK_SHARE = 0.7  # of the paper's brightness
LEAST_DENSITY = 0.38  # the dark share of a window
LEAST_LINE_DENSITY = 0.1  # the dark share of each of its lines
MOST_PATCHES = 12
MOST_SMALL_PATCHES = 3

OVERPAINT = 1.12  # times a code's size, to cover its blurred rim
PAPER_PERCENTILE = 85  # of the pixels of a code

type Corners = tuple[tuple[int, int], ...]


class Code(NamedTuple):
    """One code that was read."""

    text: str
    is_qr: bool
    corners: Corners = ()
    """In `Page.grey`. Given for two-dimensional codes, which the search for handwriting takes for ink."""


def read_codes(page: Page) -> list[Code]:
    """Return each code on the page once, whichever way up it lies. QR codes come first."""
    dpi = max(page.dpi or 0, max(page.grey.shape) / A4_INCHES)
    found: list[Code] = []
    for code in [*_codes_in_patches(page.grey, dpi), *_large_qr_codes(page.grey, dpi)]:
        if not any(_is_same_symbol(code, earlier) for earlier in found):
            found.append(code)
    found.sort(key=lambda code: not code.is_qr)
    return found + _barcodes(page.grey, dpi)


def without_codes(page: Page, codes: Sequence[Code]) -> Page:
    """Return the page with paper in the place of those of its codes that have corners."""
    outlines = [np.array(code.corners, float) for code in codes if code.corners]
    if not outlines:
        return page
    grey = _painted_over(page.grey, outlines)
    if page.colour is None:
        return replace(page, grey=grey)
    zoom = len(page.colour) / len(page.grey)
    colour = _painted_over(page.colour, [zoom * outline for outline in outlines])
    return replace(page, grey=grey, colour=colour)


def corners_of_symbol(symbol: zxingcpp.Barcode) -> Array:
    """Return the four corners (4, 2) of a symbol, in the picture in which it was found."""
    place = symbol.position
    points = (place.top_left, place.top_right, place.bottom_right, place.bottom_left)
    return np.array([(point.x, point.y) for point in points])


def _code(symbol: zxingcpp.Barcode, corners: Array) -> Code:
    is_qr = symbol.symbology == BarcodeFormat.QRCode
    return Code(symbol.text, is_qr, tuple((x, y) for x, y in corners.tolist()))


def _is_same_symbol(one: Code, other: Code) -> bool:
    """Whether one symbol was read twice. A page may also bear the same text in two places."""
    middle = np.mean(one.corners, axis=0).tolist()
    return one.text == other.text and cv2.pointPolygonTest(np.array(other.corners, np.int32), middle, False) >= 0


def _codes_in_patches(grey: Grey, dpi: float) -> list[Code]:
    codes = []
    for box in _dense_patches(grey, dpi):
        patch = np.ascontiguousarray(cut(grey, box))
        for symbol in zxingcpp.read_barcodes(patch, TWO_DIMENSIONAL, try_invert=False, text_mode=PLAIN):
            codes.append(_code(symbol, corners_of_symbol(symbol) + box[:2]))
    return codes


def _large_qr_codes(grey: Grey, dpi: float) -> list[Code]:
    step = max(int(dpi / WHOLE_PAGE_DPI + 0.1), 1)
    symbols = zxingcpp.read_barcodes(every_nth(grey, step), QR, try_invert=False, text_mode=PLAIN)
    return [_code(symbol, corners_of_symbol(symbol) * step) for symbol in symbols]


def _barcodes(grey: Grey, dpi: float) -> list[Code]:
    """zxing is several times faster on a few lines, copied out, than when it walks the page itself."""
    step = max(max(grey.shape) // SCAN_LINES, int(dpi / MOST_LINES_PER_INCH), 1)
    rows = np.ascontiguousarray(grey[::step])
    columns = cv2.transpose(np.ascontiguousarray(grey[:, ::step]))
    texts = []
    for lines in (rows, columns):
        symbols = zxingcpp.read_barcodes(
            lines, BARCODES, try_rotate=False, try_downscale=False, try_invert=False, text_mode=PLAIN
        )
        texts += [symbol.text for symbol in symbols]
    return [Code(text, is_qr=False) for text in dict.fromkeys(texts)]


def _dense_patches(grey: Grey, dpi: float) -> list[Box]:
    """The parts of the page that may hold a two-dimensional code."""
    step = max(round(dpi / SAMPLES_PER_INCH), 1)
    samples = every_nth(grey, step)
    paper = cv2.dilate(samples, square(PAPER_WINDOW))
    dark = cv2.compare(samples, cv2.convertScaleAbs(paper, alpha=DARK_SHARE), cv2.CMP_LT)
    density = cv2.blur(dark, (DENSITY_WINDOW, DENSITY_WINDOW))
    _, dense = cv2.threshold(density, 255 * LEAST_DENSITY, 255, cv2.THRESH_BINARY)
    if not cv2.hasNonZero(dense):
        return []
    # The parts of one code are joined across its lighter spots.
    joined = cv2.dilate(dense, square(DENSITY_WINDOW))
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    gapless = cv2.bitwise_and(dense, _without_line_gaps(dark))
    likely = []
    small = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        box = (x, y, width, height)
        if cv2.hasNonZero(cut(gapless, box)):
            likely.append(box)
        elif max(width, height) <= SMALL_PATCH:
            small.append(box)
    likely.sort(key=lambda box: min(box[2:]), reverse=True)  # a line of bold print gives a long, thin patch
    small.sort(key=lambda box: int(cut(density, box).max()), reverse=True)
    patches = []
    for x, y, width, height in likely[:MOST_PATCHES] + small[:MOST_SMALL_PATCHES]:
        left = max(x - PATCH_MARGIN, 0)
        top = max(y - PATCH_MARGIN, 0)
        right = x + width + PATCH_MARGIN
        bottom = y + height + PATCH_MARGIN
        patches.append((left * step, top * step, (right - left) * step, (bottom - top) * step))
    return patches


def _without_line_gaps(dark: Grey) -> Grey:
    """255 where the window around a sample has no light row or column. Dense text has one between its lines."""
    emptiest_row = cv2.erode(cv2.blur(dark, (DENSITY_WINDOW, 1)), np.ones((GAPLESS_LINES, 1), np.uint8))
    emptiest_column = cv2.erode(cv2.blur(dark, (1, DENSITY_WINDOW)), np.ones((1, GAPLESS_LINES), np.uint8))
    emptiest = cv2.min(emptiest_row, emptiest_column)
    return cv2.threshold(emptiest, 255 * LEAST_LINE_DENSITY, 255, cv2.THRESH_BINARY)[1]


def _painted_over(pixels: Array, outlines: Sequence[Array]) -> Array:
    painted = pixels.copy()
    for outline in outlines:
        middle = outline.mean(axis=0)
        polygon = (middle + OVERPAINT * (outline - middle)).clip(0).round().astype(np.int32)
        x, y, width, height = cv2.boundingRect(polygon)
        paper = np.percentile(pixels[y : y + height, x : x + width], PAPER_PERCENTILE, axis=(0, 1))
        cv2.fillConvexPoly(painted, polygon, np.atleast_1d(paper).tolist())
    return painted
