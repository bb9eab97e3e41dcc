"""Lift handwriting off a page: bilevel, at one resolution, without ruling, boxes and print."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.arrays import Array, Box, Grey, Mask
from edge.errors import Unreadable
from edge.features.ink import cut
from edge.features.marks import Marks, averaged, find_marks, neighbours, regularity
from edge.features.resize import resized
from edge.inference import shipped
from edge.judges.writers.ruling import unruled
from edge.page.layout import SHEET_AREA, tagged_dpi
from edge.page.level import levelled
from edge.page.limits import WORKING_PIXELS
from edge.page.quality import FEWEST_PIXELS, LOWEST_DPI, too_poor
from edge.page.reference import from_image, to_image
from edge.page.sheet import Page

DPI = 300
DUST = 7  # pixels of ink
MOST_PIECES = 200_000  # runs of ink on every eighth row; a page of dense print has a third of it


@dataclass(frozen=True)
class LiftedText:
    """Its lines run across, though it may lie upside down."""

    mask: Mask
    trusted: bool
    """Whether its true size is known."""
    lost: Mask | None = None
    """What ruled lines hid."""
    sides: Mask | None = None
    """The upright sides of boxes."""
    box: Box = (0, 0, 0, 0)
    """Where it lies in `Page.grey`."""
    fault: Callable[[], str] = str
    """Why the scan is too poor to enrol or to accuse anybody on, or nothing."""

    def _mapped(self, change: Callable[[Mask], Mask]) -> LiftedText:
        lost, sides = (None if mask is None else change(mask) for mask in (self.lost, self.sides))
        return replace(self, mask=np.ascontiguousarray(change(self.mask)), lost=lost, sides=sides)

    def upside_down(self) -> LiftedText:
        return self._mapped(lambda mask: cv2.flip(mask.view(np.uint8), -1).view(bool))

    def within(self, box: Box) -> LiftedText:
        return self._mapped(lambda mask: cut(mask, box))


def to_reference(mask: Mask, trusted: bool) -> bytes:
    return to_image(mask.view(np.uint8), DPI if trusted else None, bits=1)


def from_reference(image: bytes) -> LiftedText:
    ink, dpi = from_image(image)
    return LiftedText(ink > 0.5, dpi is not None)


def extent(mask: Mask, margin: int = 0) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    left, top = max(x - margin, 0), max(y - margin, 0)
    return left, top, min(x + width + margin, mask.shape[1]) - left, min(y + height + margin, len(mask)) - top


def strokes_of(grey: Grey) -> Mask:
    """Each stroke is cut at the same share of its own darkness, so that pencil beside black print survives."""
    sample = grey[::3, ::3]
    if not cv2.countNonZero(cv2.inRange(sample, 1, 254)):  # type: ignore[call-overload]
        return grey < 128
    dark = cv2.bitwise_not(levelled(grey))
    peaks = cv2.dilate(dark, np.ones((7, 7), np.uint8))
    counts = np.cumsum(np.bincount(dark[::2, ::2].ravel(), minlength=256))
    grain, darkest = np.searchsorted(counts, [counts[-1] / 2, counts[-1] - min(counts[-1] / 1000, 50)])
    floor = max(14, 3 * grain + 6, 0.14 * darkest)
    return np.asarray(dark > cv2.LUT(peaks, np.maximum(0.42 * np.arange(256), min(floor, 255)).astype(np.uint8)))


def _resolution(page: Page) -> tuple[float, bool]:
    short, long = sorted(page.grey.shape)
    tag = tagged_dpi(page)
    if tag and page.grey.size * (DPI / tag) ** 2 <= WORKING_PIXELS:
        return tag, True
    is_sheet = short > 550 and 1.25 < long / short < 1.45
    return (math.sqrt(short * long / SHEET_AREA) if is_sheet else DPI), False


def _lies_sideways(mask: Mask) -> bool:
    """Lines of writing keep their contrast when they are smeared along their length."""
    if len(mask) < 450:
        return False
    small = np.pad(resized(mask[::4, ::4].view(np.uint8) * np.uint8(255), 0.5), 24)
    across, down = (cv2.norm(cv2.boxFilter(small, cv2.CV_32F, size)) for size in ((48, 1), (1, 48)))
    return bool(down > 1.08 * across)


def handwritten(marks: Marks, least_odds: float) -> Mask:
    """Which marks a hand made. Each is judged with its neighbours, by their size."""
    near, weights = neighbours(marks.boxes)
    odds = shipped("handwriting-print")(regularity(marks, near, weights))[0][:, None]
    size = np.sqrt(marks.areas)
    for _ in range(2):
        odds = averaged(odds, near, weights * size[near], size)
    return np.asarray(odds[:, 0] > least_odds)


def without_dust(mask: Mask) -> Marks | None:
    """Erases specks from the mask, and returns the marks that are left."""
    if not mask.any():
        return None
    marks = find_marks(mask)
    dust = marks.areas < DUST
    marks.erase(mask, dust)
    kept = np.flatnonzero(~dust[marks.owners]).tolist()
    owners = (np.cumsum(~dust) - 1)[marks.owners[kept]]
    left = Marks([marks.curves[i] for i in kept], owners, marks.boxes[~dust], marks.areas[~dust], marks.shapes[~dust])
    return left if len(kept) else None


def _keep_handwriting(mask: Mask, boxed: bool) -> bool:
    marks = without_dust(mask)
    if not marks:
        return False
    # A page can spare a word that looks printed. A row cannot, and its characters are often drawn like print.
    by_hand = handwritten(marks, -0.8 if boxed else -0.3)
    if not by_hand.all():
        # Among much print, a lone mark that passes for handwriting is an odd letter or dirt.
        near, weights = neighbours(marks.boxes)
        company = marks.areas + (marks.areas * by_hand)[near].sum(1, where=weights > 0.1)
        by_hand &= company > min(0.02 * marks.areas[~by_hand].sum(), 500)
    marks.erase(mask, ~by_hand)
    return bool(by_hand.any())


def lift(page: Page, boxed: bool = False) -> LiftedText | None:
    """None where no hand has written. With `boxed`, the short sides of boxes are found too."""
    dpi, trusted = _resolution(page)
    if dpi < LOWEST_DPI:
        raise Unreadable(f"The scan has only about {dpi:.0f} dpi")
    zoom = 1 if abs(dpi / DPI - 1) < 0.02 else DPI / dpi
    grey = resized(page.grey, zoom)
    mask = strokes_of(grey)
    if np.count_nonzero(mask[::8, 1:] > mask[::8, :-1]) > MOST_PIECES:
        raise Unreadable("The page is covered in noise")
    outer = extent(mask, 8)
    mask = cut(mask, outer).copy()
    sideways = _lies_sideways(mask)
    mask, lost, sides = unruled(np.rot90(mask).copy() if sideways else mask, boxed)
    if not _keep_handwriting(mask, boxed):
        return None
    as_scanned = np.rot90(mask, -1) if sideways else mask
    inner = extent(np.ascontiguousarray(as_scanned), 8)
    x, y, width, height = (round(side / zoom) for side in (outer[0] + inner[0], outer[1] + inner[1], *inner[2:]))

    def fault() -> str:
        ink: Array = cut(as_scanned, inner).astype(np.float32)
        is_small = max(ink.shape) / zoom < FEWEST_PIXELS  # as a single character may well be
        return "" if is_small else too_poor(cut(cut(grey, outer), inner), ink, dpi, zoom)

    return LiftedText(mask, trusted, lost, sides, (x, y, width, height), fault).within(extent(mask, 8))
