"""Lift one piece of writing off the page: upright, at one resolution, without the print, and whole under it."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features.ink import bounds, cut, despeckle
from edge.page.geometry import box_around, corners_of, edges_of_box, magnification, mapped, size_of, square
from edge.page.ink.layers import FAINTEST_PEN, LEAST_AREA, Layers, Surface
from edge.page.ink.planes import LIFTER_DPI
from edge.page.level import levelled, percentile
from edge.page.quality import CORE, SOLID, is_writing, too_poor
from edge.page.sheet import Lifted, Page

INK_DPI = 300
INK_MARGIN = 4  # pixels of paper that are kept around the ink
BOX_MARGIN = 0.03  # inches
# The network's chances are softer than a stroke's edge, so those between these two are stretched from 0 to 1.
NO_INK = 0.2
FULL_INK = 0.8
COVERED = 0.5  # the chance from which other ink lies on a pixel
PAPER_PERCENTILE = 75
FAINT = 170  # the grey level of strokes on white

# A stroke belongs to a reading from this chance on.
LIKELIEST = 0.5
GENEROUS = 0.1
SPARING = 0.9
OTHER_READING = 0.03  # the share of the ink by which readings must differ to be tried
MIXED_MARK = 0.2  # the mean deviation of a mark's chances from which it holds two writings that touch

# Shares of the ink: that may belong to other writing, and that the network had to guess under print.
SOME_UNSURE = 0.08
MUCH_UNSURE = 0.4
SOME_GUESSED = 0.06
MUCH_GUESSED = 0.25


class _Flaw(NamedTuple):
    """See the fields of `Lifted` with these names."""

    doubt: str = ""
    blemish: str = ""


def readings(surface: Surface, layers: Layers) -> list[Lifted]:
    """Return the few plausible answers to which strokes make up the writing, the likeliest first.

    The list is empty if the window holds no writing.
    """
    belonging = _belonging(layers)
    found = []
    areas: list[float] = []
    for needed in (LIKELIEST, GENEROUS, SPARING):
        own = belonging > needed
        area = float(layers.pen[own].sum())
        if any(abs(area - earlier) <= OTHER_READING * earlier for earlier in areas):
            continue
        areas.append(area)
        lifted = _lifted(surface, layers, own, belonging)
        if lifted:
            found.append(lifted)
        elif needed == LIKELIEST:
            break
    return found


def _belonging(layers: Layers) -> Array:
    """For each pixel of ink, the chance that it is of the wanted writing. A mark is usually decided as a whole."""
    inked = layers.pen > FAINTEST_PEN
    count, labels = cv2.connectedComponents(inked.view(np.uint8))
    marks = labels[inked].astype(int)
    pen = layers.pen[inked]
    belongs = layers.belongs[inked]
    mark_areas = np.maximum(np.bincount(marks, pen, count), 1e-6)

    def mean_of_its_mark(values: Array) -> Array:
        return np.asarray((np.bincount(marks, pen * values, count) / mark_areas)[marks])

    mean = mean_of_its_mark(belongs)
    deviation = mean_of_its_mark(np.abs(belongs - mean))
    chances = np.zeros_like(layers.pen)
    chances[inked] = np.where(deviation > MIXED_MARK, belongs, mean)
    return chances


def _lifted(surface: Surface, layers: Layers, own: Mask, belonging: Array) -> Lifted | None:
    """The reading that consists of the `own` pixels; None if they are too few."""
    ink = despeckle(layers.pen * own)
    box = bounds(ink, INK_MARGIN)
    x, y, width, _ = box
    if not width or cv2.sumElems(ink)[0] < LEAST_AREA:
        return None
    ink = cut(ink, box)
    strokes, _ = cv2.findContours((ink > SOLID).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(strokes)).reshape(-1, 2)
    outline = mapped(layers.to_page, hull + np.array([x, y]))
    scan_dpi = LIFTER_DPI * magnification(layers.to_page, np.array([x, y]))

    # The scan's sharpness and the ink's strength show only where nothing else lies.
    covered = cut(layers.other, box) > COVERED
    uncovered_ink = np.where(cv2.dilate(covered.view(np.uint8), square(3)), 0, ink)
    grey = levelled(cut(layers.grey, box))
    grey[covered] = percentile(grey[::3, ::3], PAPER_PERCENTILE)
    stroke_level = cv2.mean(grey, (uncovered_ink > CORE).view(np.uint8))[0]

    zoom = INK_DPI / LIFTER_DPI
    chance = cv2.resize(ink, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    hidden = cv2.resize(covered.view(np.uint8), size_of(chance), interpolation=cv2.INTER_NEAREST).view(bool)
    flaw = _flaw_of(layers, own, belonging, surface.page)
    return Lifted(
        box=box_around(outline, surface.page.grey.shape, BOX_MARGIN * scan_dpi),
        ink=((chance - NO_INK) / (FULL_INK - NO_INK)).clip(0, 1),
        dpi=INK_DPI if surface.has_true_size else None,
        lost=hidden & (chance > NO_INK) & (chance < CORE),
        too_poor=too_poor(grey, uncovered_ink, scan_dpi if surface.has_true_size else None, LIFTER_DPI / scan_dpi),
        upright=surface.is_upright,
        doubt=flaw.doubt,
        blemish=flaw.blemish,
        is_faint=stroke_level > FAINT,
        is_writing=is_writing(ink),
    )


def _flaw_of(layers: Layers, own: Mask, belonging: Array, page: Page) -> _Flaw:
    """The weightiest reason why this may not be the whole signature and nothing else."""
    pen = layers.pen
    area = float(pen[own].sum())
    unsure = pen[(belonging > GENEROUS) & (belonging < SPARING)].sum() / area
    under_print = pen[(layers.other > COVERED) & (belonging > LIKELIEST)]
    guessed = np.minimum(under_print, 1 - under_print).sum() / area
    if guessed > MUCH_GUESSED:
        return _Flaw(doubt="Print or a stamp hides much of the signature")
    if unsure > MUCH_UNSURE:
        return _Flaw(doubt="The signature cannot be told apart from what surrounds it")
    corners = mapped(layers.to_page, corners_of(edges_of_box(bounds(pen * own))))
    if (corners < 1).any() or (corners > np.array(size_of(page.grey)) - 2).any():
        return _Flaw(blemish="The signature reaches the edge of the scan, and may be cut off")
    if guessed > SOME_GUESSED:
        return _Flaw(blemish="The signature differs, but print or a stamp hides a part of it")
    if unsure > SOME_UNSURE:
        return _Flaw(blemish="The signature differs, but it runs into other writing")
    return _Flaw()
