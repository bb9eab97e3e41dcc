"""A form's blank page: the picture that a desk keeps, and what it derives from it."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import zxingcpp

from edge.arrays import Array, Grey, Mask
from edge.errors import Refused
from edge.features.resize import resized
from edge.page.codes import corners_of_symbol
from edge.page.forms.landmarks import BLANK_SIZES, LANDMARK, find_landmarks
from edge.page.forms.register import anchors_in
from edge.page.geometry import box_around, edges_of_box, mapped, resizing, size_of, square
from edge.page.ink.planes import LIFTER_DPI
from edge.page.layout import layouts_of
from edge.page.level import darkness, percentile
from edge.page.sheet import Page, Zone

LANDMARKS_VERSION = "2"  # raise it with any change to what `landmarks_of` gives
BLANK_DPI = LIFTER_DPI
MOST_PIXELS = 8_500_000  # A3 at BLANK_DPI
LEVEL_STEP = 17  # a blank is stored with 16 grey levels, which keeps a scanner's noise out of the file
PNG_OPTIONS = [cv2.IMWRITE_PNG_COMPRESSION, 6, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
CODE_MARGIN = 4  # pixels around a code that are painted over with it
PAPER_PERCENTILE = 90
BLACKEST_PERCENTILE = 0.2

VIEW_SHRINK = 3  # a blank is compared with a scan at a third of its size
SMALLEST_VIEW = 4  # pixels a side
LANDMARK_COUNT = 1800
FEWEST_LANDMARKS = 150
ANCHOR_CELL = 56  # pixels of the view; each cell with print gives one point to align on
FIRM = 200 / 255  # the share of the way from paper to the blackest print that every scanner and copier keeps
FIRM_IN_VIEW = 70  # the darkness that such print still has in the view


class Blank:
    """One blank page, decoded, with the boxes of its fields."""

    def __init__(self, grey: Grey, fields: Sequence[Zone] = ()) -> None:
        self.grey = grey
        self.fields = fields
        self.view = _view_of(grey)
        """Its darkness, VIEW_SHRINK times smaller."""
        self.from_view = resizing(self.view, grey)

    def edges_of(self, zone: Zone) -> Array:
        """Return a zone's left, top, right and bottom in the blank's pixels."""
        width, height = size_of(self.grey)
        return np.asarray(edges_of_box(np.array(zone)) * [width, height, width, height])

    def window(self, edges: Array) -> Grey:
        """Return the pixels within these whole-numbered edges. Beyond the blank, its rim is repeated."""
        left, top, right, bottom = edges
        width, height = size_of(self.grey)
        if left >= 0 and top >= 0 and right <= width and bottom <= height:
            return self.grey[top:bottom, left:right]
        rows = self.grey.take(np.arange(top, bottom), axis=0, mode="clip")
        return rows.take(np.arange(left, right), axis=1, mode="clip")

    @cached_property
    def anchors(self) -> Array:
        """The points (N, 2) of the view on which a scan is aligned."""
        return anchors_in(self.view, ANCHOR_CELL)

    @cached_property
    def firm(self) -> Mask:
        """In the view: the print that cannot have been lost in scanning."""
        darkest = cv2.erode(self.grey, square(VIEW_SHRINK))
        darkest = cv2.resize(darkest, size_of(self.view), interpolation=cv2.INTER_NEAREST_EXACT)
        paper = percentile(darkest[::3, ::3], PAPER_PERCENTILE)
        blackest = percentile(darkest[::3, ::3], BLACKEST_PERCENTILE)
        return np.asarray((darkest < paper - (paper - blackest) * FIRM) & (self.view > FIRM_IN_VIEW))


def blank_of(page: Page) -> bytes:
    """Return the file to keep of a page of a blank form. Raises Refused for a page that is larger than A3.

    It shows the whole page at BLANK_DPI, so shares of the page stay as they are.
    """
    zoom = BLANK_DPI / layouts_of(page)[0].dpi
    if page.grey.size * zoom**2 > MOST_PIXELS:
        raise Refused(f"Page {page.number} is larger than A3")
    if zoom >= 1:
        grey = resized(page.grey, zoom)
    else:  # true averaging is slow, but keeps hairlines even
        grey = cv2.resize(page.grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return encoded(codes_painted_over(grey))


def codes_painted_over(grey: Grey) -> Grey:
    """Return the page without its barcodes and QR codes. They often differ between copies, and may name people."""
    painted = grey.copy()
    for symbol in zxingcpp.read_barcodes(grey):
        x, y, width, height = box_around(corners_of_symbol(symbol), grey.shape, CODE_MARGIN)
        painted[y : y + height, x : x + width] = percentile(grey[::16, ::16], PAPER_PERCENTILE)
    return painted


def encoded(grey: Grey) -> bytes:
    """Return a blank as it is stored: a PNG of 16 grey levels."""
    levels = (np.arange(256) / LEVEL_STEP).round().astype(np.uint8) * LEVEL_STEP
    _, png = cv2.imencode(".png", cv2.LUT(grey, levels), PNG_OPTIONS)
    return png.tobytes()


def decoded(blank: bytes) -> Grey:
    """Return the pixels of a stored blank."""
    return np.asarray(cv2.imdecode(np.frombuffer(blank, np.uint8), cv2.IMREAD_GRAYSCALE))


def landmarks_in(grey: Grey) -> Array:
    """Return the LANDMARKs of a decoded blank, in its pixels; none where it has too little print."""
    if min(grey.shape) < SMALLEST_VIEW * VIEW_SHRINK:
        return np.zeros(0, LANDMARK)
    view = _view_of(grey)
    landmarks = find_landmarks(view, LANDMARK_COUNT, BLANK_SIZES)
    landmarks["xy"] = mapped(resizing(view, grey), landmarks["xy"])
    return landmarks if len(landmarks) >= FEWEST_LANDMARKS else landmarks[:0]


def landmarks_of(blank: bytes) -> bytes:
    """Return what a stored blank is recognised by, as it is cached. Empty where it has too little print."""
    return landmarks_in(decoded(blank)).tobytes()


def landmarks_from(data: bytes) -> Array:
    """Return the LANDMARKs in what `landmarks_of` gave."""
    return np.frombuffer(data, LANDMARK)


def is_recognisable(blank: bytes) -> bool:
    """Return False for a page with too little print to be told from others, such as an empty back."""
    return bool(landmarks_of(blank))


def _view_of(grey: Grey) -> Grey:
    zoom = 1 / VIEW_SHRINK
    return darkness(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
