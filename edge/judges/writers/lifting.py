"""Lift handwriting off a page: bilevel, at one resolution, without ruling, boxes and print."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Box, Grey, Mask
from edge.errors import Unreadable
from edge.features.ink import cut
from edge.features.resize import resized
from edge.judges.writers.printed import erase_print
from edge.judges.writers.ruling import unruled
from edge.page.layout import SHEET_AREA, tagged_dpi
from edge.page.level import levelled
from edge.page.limits import WORKING_PIXELS
from edge.page.quality import FEWEST_PIXELS, LOWEST_DPI, too_poor
from edge.page.reference import from_image, to_image
from edge.page.sheet import Page

DPI = 300  # of lifted writing; all pixels below are at this resolution
DPI_TOLERANCE = 0.02  # a page within this share of DPI is not scaled
MARGIN = 8  # pixels of paper that are kept around the ink
MOST_INK_RUNS = 200_000  # on every eighth row; a page of dense print has a third of it

# A picture without a resolution is taken for a whole sheet if it has the size and shape of one.
NARROWEST_SHEET = 550  # pixels of the picture
SQUAREST_SHEET = 1.25  # long side over short side; US Letter has 1.29
LONGEST_SHEET = 1.45  # A4 has 1.41

# A pixel is ink if it has this share of the darkness of the darkest one in a square around it.
STROKE_CUT = 0.42
STROKE_SQUARE = 7  # pixels
# It must also be darker than each of these floors, in grey levels.
FAINTEST_INK = 14
GRAIN_FACTOR = 3  # times the paper's median darkness, plus GRAIN_MARGIN
GRAIN_MARGIN = 6
SHARE_OF_DARKEST = 0.14  # of the page's darkest ink
# The darkest ink is found without the very darkest pixels: this share of them, up to a number.
OUTLIER_SHARE = 0.001
MOST_OUTLIERS = 50

SHORTEST_SIDEWAYS = 450  # pixels; writing that is less tall is taken to lie level
SMEAR = 48  # pixels of a picture that is eight times smaller
SIDEWAYS_LEAD = 1.08  # the contrast left by smearing down, over that left by smearing across


@dataclass(frozen=True)
class LiftedText:
    """Handwriting alone, at DPI. Its lines run across, though it may lie upside down."""

    mask: Mask
    true_size: bool
    """Whether the scan's resolution was known, and not guessed."""
    hidden: Mask | None = None
    """Where ruled lines may have hidden ink."""
    upright_lines: Mask | None = None
    """The upright lines that were removed, such as the sides of boxes."""
    box: Box = (0, 0, 0, 0)
    """Where the writing lies in `Page.grey`."""
    scan_fault: Callable[[], str] = lambda: ""
    """Returns why the scan is too poor to enrol or to accuse anybody on, or an empty string."""

    def _with_masks(self, change: Callable[[Mask], Mask]) -> LiftedText:
        return replace(
            self,
            mask=np.ascontiguousarray(change(self.mask)),
            hidden=None if self.hidden is None else change(self.hidden),
            upright_lines=None if self.upright_lines is None else change(self.upright_lines),
        )

    def upside_down(self) -> LiftedText:
        """Return the writing turned by half a turn."""
        return self._with_masks(lambda mask: cv2.flip(mask.view(np.uint8), -1).view(bool))

    def within(self, box: Box) -> LiftedText:
        """Return the part of the writing in a box, which is given in the pixels of `mask`."""
        return self._with_masks(lambda mask: cut(mask, box))


def to_reference(mask: Mask, true_size: bool) -> bytes:
    """Return lifted ink as a bilevel PNG file, which gives its resolution only if that was known."""
    return to_image(mask.view(np.uint8), DPI if true_size else None, bits=1)


def from_reference(image: bytes) -> LiftedText:
    """Read a file that `to_reference` made."""
    ink, dpi = from_image(image)
    return LiftedText(ink > 0.5, true_size=dpi is not None)


def extent(mask: Mask, margin: int = 0) -> Box:
    """Return the box around all ink, widened by `margin` within the mask."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    left = max(x - margin, 0)
    top = max(y - margin, 0)
    right = min(x + width + margin, mask.shape[1])
    bottom = min(y + height + margin, mask.shape[0])
    return left, top, right - left, bottom - top


def trimmed(mask: Mask, margin: int = 0) -> Mask:
    """Return a copy of the mask, cut down to its ink and a margin."""
    return cut(mask, extent(mask, margin)).copy()


def _faintest_ink(darkness: Grey) -> float:
    """Return the darkness up to which a pixel of this page is paper."""
    counts = np.cumsum(np.bincount(darkness[::2, ::2].ravel(), minlength=256))
    total = counts[-1]
    grain = np.searchsorted(counts, total / 2)
    darkest = np.searchsorted(counts, total - min(total * OUTLIER_SHARE, MOST_OUTLIERS))
    return float(max(FAINTEST_INK, GRAIN_FACTOR * grain + GRAIN_MARGIN, SHARE_OF_DARKEST * darkest))


def strokes_of(grey: Grey) -> Mask:
    """Return the ink. Each stroke is cut at the same share of its own darkness, so pencil survives beside print."""
    has_greys = cv2.countNonZero(cv2.inRange(grey[::3, ::3], 1, 254))  # type: ignore[call-overload]
    if not has_greys:
        return grey < 128
    darkness = cv2.bitwise_not(levelled(grey))
    darkest_nearby = cv2.dilate(darkness, np.ones((STROKE_SQUARE, STROKE_SQUARE), np.uint8))
    floor = min(_faintest_ink(darkness), 255)
    thresholds = np.maximum(STROKE_CUT * np.arange(256), floor).astype(np.uint8)
    return np.asarray(darkness > cv2.LUT(darkest_nearby, thresholds))


class _PageResolution(NamedTuple):
    dpi: float
    is_known: bool


def _resolution(page: Page) -> _PageResolution:
    """Return the resolution in the file if it is believable, and otherwise a guess."""
    dpi = tagged_dpi(page)
    if dpi and page.grey.size * (DPI / dpi) ** 2 <= WORKING_PIXELS:
        return _PageResolution(dpi, is_known=True)
    short, long = sorted(page.grey.shape)
    if short > NARROWEST_SHEET and SQUAREST_SHEET < long / short < LONGEST_SHEET:
        return _PageResolution(math.sqrt(short * long / SHEET_AREA), is_known=False)
    return _PageResolution(DPI, is_known=False)


def _lies_sideways(mask: Mask) -> bool:
    """Tell whether the lines run up and down. Lines keep their contrast when they are smeared along their length."""
    if len(mask) < SHORTEST_SIDEWAYS:
        return False
    small = resized(mask[::4, ::4].view(np.uint8) * np.uint8(255), 0.5)
    small = np.pad(small, SMEAR // 2)
    contrast_across = cv2.norm(cv2.boxFilter(small, cv2.CV_32F, (SMEAR, 1)))
    contrast_down = cv2.norm(cv2.boxFilter(small, cv2.CV_32F, (1, SMEAR)))
    return bool(contrast_down > SIDEWAYS_LEAD * contrast_across)


def lift(page: Page, boxed: bool = False) -> LiftedText | None:
    """Return the handwriting on a page, or None if there is none. With `boxed`, small boxes are removed too.

    Raises Unreadable if the scan is too coarse or covered in noise.
    """
    dpi, true_size = _resolution(page)
    if dpi < LOWEST_DPI:
        raise Unreadable(f"The scan has only about {dpi:.0f} dpi")
    zoom = 1 if abs(dpi / DPI - 1) < DPI_TOLERANCE else DPI / dpi
    grey = resized(page.grey, zoom)
    ink = strokes_of(grey)
    if np.count_nonzero(ink[::8, 1:] > ink[::8, :-1]) > MOST_INK_RUNS:
        raise Unreadable("The page is covered in noise")

    inked_box = extent(ink, MARGIN)
    ink = cut(ink, inked_box).copy()
    sideways = _lies_sideways(ink)
    if sideways:
        ink = np.rot90(ink).copy()
    mask, hidden, upright_lines = unruled(ink, boxed)
    erase_print(mask, boxed)
    if not mask.any():
        return None

    as_scanned = np.rot90(mask, -1).copy() if sideways else mask
    written_box = extent(as_scanned, MARGIN)  # within `inked_box`
    x, y, width, height = written_box
    x += inked_box[0]
    y += inked_box[1]

    def scan_fault() -> str:
        if max(width, height) / zoom < FEWEST_PIXELS:  # a single character may well be this small
            return ""
        written = cut(as_scanned, written_box).astype(np.float32)
        return too_poor(cut(grey, (x, y, width, height)), written, dpi, zoom)

    box_on_page = (round(x / zoom), round(y / zoom), round(width / zoom), round(height / zoom))
    writing = LiftedText(mask, true_size, hidden, upright_lines, box_on_page, scan_fault)
    return writing.within(extent(mask, MARGIN))
