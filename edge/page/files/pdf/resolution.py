"""Choose how finely a PDF page is drawn: like the scan in it, unless that would blur something sharper."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from edge.page import limits

POINTS_PER_INCH = 72
DRAWN_DPI = 300  # for a page that is more than a scan
FINE_DPI = 195  # a scan of this resolution also serves whatever is drawn over it
A4_PIXELS = 2480 * 3508
MOST_DRAWN_PIXELS = 2 * A4_PIXELS  # A3
FINE_PIXELS = A4_PIXELS * (FINE_DPI / 300) ** 2  # likewise, for a photograph on a page of arbitrary size
SCAN_SHARE = 0.2  # of the page; a smaller image is a logo or a pasted signature
FULL_SHARE = 0.8  # an image from this share on is the whole page
JUST_BELOW = 0.999  # keeps a page from being halved for the rounding of its size
FOOTER_SHARE = 0.05  # of the page's height, at the top and bottom, where scanning apps put their name

Size = tuple[int, int]


class _PlacedImage(NamedTuple):
    scale: float
    """Pixels for each point of the page."""
    share: float
    """Of the page's area."""


def visible_objects(sheet: pypdfium2.PdfPage) -> Iterator[pypdfium2.PdfObject]:
    """Yield all that is drawn, also inside form objects. The hidden text of a searchable scan is left out."""
    for drawn in sheet.get_objects():
        is_hidden = raw.FPDFTextObj_GetTextRenderMode(drawn) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        if drawn.type != raw.FPDF_PAGEOBJ_FORM and not is_hidden:
            yield drawn


def scale_for(sheet: pypdfium2.PdfPage, with_masks: Mapping[Size, Size], annotated: bool) -> float:
    """Return the pixels for each point at which to draw a page.

    `with_masks` gives, by an image's size, the size of the finest of it and its masks.
    """
    width, height = sheet.get_size()
    area = width * height
    drawn_scale = min(DRAWN_DPI / POINTS_PER_INCH, math.sqrt(MOST_DRAWN_PIXELS / area))
    scans = []
    has_more = annotated
    for drawn in visible_objects(sheet):
        scan = _as_scan(drawn, with_masks, area) if drawn.type == raw.FPDF_PAGEOBJ_IMAGE else None
        if scan:
            scans.append(scan)
        elif not has_more:
            has_more = not _is_footer(drawn, sheet)
    if not scans:
        return drawn_scale
    finest = max(scans)
    if finest.share < FULL_SHARE:  # the rest of the page would take pixels too
        scale = min(finest.scale, math.sqrt(limits.WORKING_PIXELS / area) * JUST_BELOW)
        return max(scale, drawn_scale) if has_more else scale
    is_fine = finest.scale * POINTS_PER_INCH >= FINE_DPI or area * finest.scale**2 >= FINE_PIXELS
    return finest.scale if is_fine or not has_more else drawn_scale


def _as_scan(image: pypdfium2.PdfObject, with_masks: Mapping[Size, Size], page_area: float) -> _PlacedImage | None:
    """None for an image that is small, or stretched as a shaded background is."""
    size = image.get_px_size()
    limits.check_pixels(*size)  # the survey does not see images that stand inline
    columns, rows = with_masks.get(size, size)
    a, b, c, d, _, _ = _on_page(image).get()
    share = abs(a * d - b * c) / page_area
    if share < SCAN_SHARE:
        return None
    coarser, finer = sorted((columns / math.hypot(a, b), rows / math.hypot(c, d)))
    if finer >= limits.MAX_PIXEL_ASPECT * coarser:
        return None
    is_square = finer < limits.SQUARE_PIXEL_ASPECT * coarser
    return _PlacedImage(math.sqrt(coarser * finer) if is_square else finer, share)


def _on_page(drawn: pypdfium2.PdfObject) -> pypdfium2.PdfMatrix:
    """An object's matrix is relative to the form object that holds it."""
    matrix = drawn.get_matrix()
    return matrix.multiply(_on_page(drawn.container)) if drawn.container else matrix


def _is_footer(drawn: pypdfium2.PdfObject, sheet: pypdfium2.PdfPage) -> bool:
    if drawn.type != raw.FPDF_PAGEOBJ_TEXT or drawn.container:
        return False
    _, bottom, _, top = drawn.get_bounds()
    _, page_bottom, _, page_top = sheet.get_bbox()
    margin = FOOTER_SHARE * (page_top - page_bottom)
    return bool(top < page_bottom + margin or bottom > page_top - margin)
