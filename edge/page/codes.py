"""Read the two-dimensional codes and the barcodes on a page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import zxingcpp

from edge.arrays import Array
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
OVERPAINT = 1.12  # times a code's size, to cover its blurred rim
PAPER_PERCENTILE = 85  # of the pixels of a code


class Code(NamedTuple):
    text: str
    is_qr: bool
    corners: tuple[tuple[int, int], ...] = ()
    """In `Page.grey`. Given for two-dimensional codes, which the search for handwriting takes for ink."""


def read_codes(page: Page) -> list[Code]:
    """Each code once, whichever way up it lies."""
    grey = page.grey
    squares = zxingcpp.read_barcodes(grey, QR, try_invert=False, text_mode=PLAIN)
    found = [Code(symbol.text, True, _corners(symbol)) for symbol in squares]
    for rows, columns in _dense_patches(page):
        patch = np.ascontiguousarray(grey[rows, columns])
        symbols = zxingcpp.read_barcodes(patch, DENSE_CODES, try_invert=False, text_mode=PLAIN)
        found += [Code(symbol.text, False, _corners(symbol, columns.start, rows.start)) for symbol in symbols]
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


def _corners(symbol: zxingcpp.Barcode, left: int = 0, top: int = 0) -> tuple[tuple[int, int], ...]:
    """On the page, for a code that was found in a patch with this top left corner."""
    place = symbol.position
    points = place.top_left, place.top_right, place.bottom_right, place.bottom_left
    return tuple((left + point.x, top + point.y) for point in points)


def without_codes(page: Page, codes: Sequence[Code]) -> Page:
    """The page with paper in the place of those of its codes that have corners."""
    outlines = [np.array(code.corners, float) for code in codes if code.corners]
    if not outlines:
        return page
    grey = _painted_over(page.grey, outlines)
    if page.colour is None:
        return replace(page, grey=grey)
    zoom = len(page.colour) / len(page.grey)
    return replace(page, grey=grey, colour=_painted_over(page.colour, [zoom * outline for outline in outlines]))


def _painted_over(pixels: Array, outlines: Sequence[Array]) -> Array:
    painted = pixels.copy()
    for outline in outlines:
        middle = outline.mean(axis=0)
        polygon = (middle + OVERPAINT * (outline - middle)).clip(0).round().astype(np.int32)
        x, y, width, height = cv2.boundingRect(polygon)
        paper = np.percentile(pixels[y : y + height, x : x + width], PAPER_PERCENTILE, axis=(0, 1))
        cv2.fillConvexPoly(painted, polygon, np.atleast_1d(paper).tolist())
    return painted


def _dense_patches(page: Page) -> Iterator[tuple[slice, slice]]:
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
        yield rows, columns
