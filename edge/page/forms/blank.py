"""A form's blank page: the picture that a desk keeps, and what it derives from it."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import zxingcpp

from edge.arrays import Array, Grey, Mask
from edge.errors import Refused
from edge.features.resize import resized
from edge.page.forms.landmarks import BLANK_SIZES, LANDMARK, find_landmarks
from edge.page.geometry import box_around, mapped, resizing
from edge.page.ink.planes import LIFTER_DPI
from edge.page.layout import layouts_of
from edge.page.level import darkness
from edge.page.sheet import Page, Zone

LANDMARKS_VERSION = "2"  # raise it with any change to what `landmarks_of` gives
BLANK_DPI = LIFTER_DPI
VIEW_SHRINK = 3  # a blank is compared with a scan at a third of its size
MOST_PIXELS = 8_500_000  # A3 at BLANK_DPI
LANDMARK_COUNT = 1800
FEWEST_LANDMARKS = 150
FIRM = 200  # the darkness of print that every scanner and copier keeps
ANCHOR_CELL = 56  # pixels of the view; each cell with print gives one point to align on


def encoded(grey: Grey) -> bytes:
    """A blank as it is stored: a PNG of 16 grey levels, which keeps a scanner's noise out of the file."""
    levels = (np.arange(256) / 17).round().astype(np.uint8) * 17
    options = [cv2.IMWRITE_PNG_COMPRESSION, 6, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", cv2.LUT(grey, levels), options)[1].tobytes()


def decoded(blank: bytes) -> Grey:
    return np.asarray(cv2.imdecode(np.frombuffer(blank, np.uint8), cv2.IMREAD_GRAYSCALE))


def at_blank_size(page: Page) -> Grey:
    """The whole page at BLANK_DPI. Raises Refused for one larger than A3."""
    zoom = BLANK_DPI / layouts_of(page)[0].dpi
    if page.grey.size * zoom**2 > MOST_PIXELS:
        raise Refused(f"Page {page.number} is larger than A3")
    if zoom >= 1:
        return resized(page.grey, zoom)
    return cv2.resize(page.grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def without_codes(grey: Grey) -> Grey:
    """The page with its barcodes and QR codes painted over. They often differ between copies, and may name people."""
    painted = grey.copy()
    for code in zxingcpp.read_barcodes(grey):
        at = code.position
        corners = np.array([(each.x, each.y) for each in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)])
        x, y, width, height = box_around(corners, grey.shape, margin=4)
        painted[y : y + height, x : x + width] = np.percentile(grey[::16, ::16], 90)
    return painted


def blank_of(page: Page) -> bytes:
    """The file to keep of a page of a blank form. It shows the whole page, so shares of it stay as they are."""
    return encoded(without_codes(at_blank_size(page)))


def _view_of(grey: Grey) -> Grey:
    factor = 1 / VIEW_SHRINK
    return darkness(cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))


def landmarks_in(grey: Grey) -> Array:
    """The LANDMARKs of a decoded blank, in its pixels; none where it has too little print."""
    if min(grey.shape) < 4 * VIEW_SHRINK:
        return np.zeros(0, LANDMARK)
    view = _view_of(grey)
    landmarks = find_landmarks(view, LANDMARK_COUNT, BLANK_SIZES)
    landmarks["xy"] = mapped(resizing(view, grey), landmarks["xy"])
    return landmarks if len(landmarks) >= FEWEST_LANDMARKS else landmarks[:0]


def landmarks_of(blank: bytes) -> bytes:
    """What a stored page is recognised by. Empty where it has too little print."""
    return landmarks_in(decoded(blank)).tobytes()


def landmarks_from(data: bytes) -> Array:
    return np.frombuffer(data, LANDMARK)


def is_recognisable(blank: bytes) -> bool:
    """False for a page with too little print to be told from others, such as an empty back."""
    return bool(landmarks_of(blank))


def anchors_in(dark: Grey, cell: int) -> Array:
    """float32 (N, 2): in each cell that has any, the point whose surroundings fix a position best."""
    small = cv2.resize(dark, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    strength = cv2.cornerMinEigenVal(small, 7)
    side = cell // 2
    rows, columns = len(small) // side, small.shape[1] // side
    cells: Array = strength[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)
    cells = cells.reshape(rows, columns, side * side)
    row, column = np.nonzero(cells.max(2, initial=0) > 4e-4)
    down, across = np.divmod(cells[row, column].argmax(1), side)
    return (np.c_[column * side + across, row * side + down] * 2).astype(np.float32)


class Blank:
    """One blank page, decoded."""

    def __init__(self, grey: Grey, fields: Sequence[Zone] = ()) -> None:
        self.grey = grey
        self.fields = fields
        self.view = _view_of(grey)
        self.from_view = resizing(self.view, grey)

    def edges_of(self, zone: Zone) -> Array:
        """Left, top, right and bottom in the blank's pixels."""
        x, y, width, height = zone
        return np.array([x, y, x + width, y + height]) * np.tile(self.grey.shape[::-1], 2)

    @cached_property
    def anchors(self) -> Array:
        return anchors_in(self.view, ANCHOR_CELL)

    @cached_property
    def firm(self) -> Mask:
        """In the view: the print that cannot have been lost in scanning."""
        darkest = cv2.erode(self.grey, np.ones((VIEW_SHRINK, VIEW_SHRINK), np.uint8))
        darkest = cv2.resize(darkest, self.view.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        paper, blackest = np.percentile(darkest[::3, ::3], [90, 0.2])
        return np.asarray((darkest < paper - (paper - blackest) * FIRM / 255) & (self.view > 70))
