"""Lift one piece of writing off the page: upright, at one resolution, without the print, and whole under it."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey, Ink, Mask
from edge.features.ink import bounds, cut, despeckle
from edge.inference import shipped
from edge.page.geometry import box_around, corners_of, magnification, mapped, resizing, shifting, window_on
from edge.page.ink.planes import LIFTER_DPI, LIFTER_STRIDE, lifter_planes
from edge.page.level import levelled
from edge.page.quality import is_writing, too_poor
from edge.page.sheet import Lifted, Page

INK_DPI = 300
# The network's chances are softer than a stroke's edge, so those between these two are stretched from 0 to 1.
NO_INK = 0.2
FULL_INK = 0.8
LIGHTER = 80  # levels of red, green or blue
FAINT = 170  # the grey level of strokes on white
GROWTH = 0.6 * LIFTER_DPI  # pixels by which a window grows on a side where the writing reaches its edge
MOST_GROWTHS = 2
CLEAR_RIM = 24, 12  # pixels across and down that the writing must leave free, or it may go on outside
LARGEST_WINDOW = 1_500_000  # pixels
LEAST_AREA = 60  # pixels of ink; less is a dot or dust
# A stroke belongs to a reading from this chance on: the likeliest reading, a generous and a sparing one.
BELONGING = (0.5, 0.1, 0.9)
OTHER_READING = 0.03  # the share of the ink by which readings must differ to be tried
# Shares of the ink: that may belong to other writing, and that the network had to guess under print.
SOME_UNSURE = 0.08
MUCH_UNSURE = 0.4
SOME_GUESSED = 0.06
MUCH_GUESSED = 0.25


class Surface(NamedTuple):
    """A page as seen upright at LIFTER_DPI."""

    page: Page
    to_page: Array
    """(3, 3): from the surface's pixels to those of `Page.grey`."""
    has_true_size: bool
    is_upright: bool
    """Its print has shown which way is up."""
    blank_for: Callable[[Array], Grey] | None = None
    """On a taught form: the blank that lies under a window, given the window's edges."""


class Layers(NamedTuple):
    """What the network sees in a window; all but `grey` are chances from 0 to 1."""

    grey: Grey
    to_page: Array
    pen: Ink
    belongs: Array
    other: Array


def window_of(surface: Surface, edges: Array) -> tuple[Grey, Array]:
    """The pixels within these whole-numbered edges of the surface, and the map from them to the page."""
    to_page = surface.to_page @ shifting(*edges[:2])
    return window_on(surface.page.grey, to_page, tuple(edges[2:] - edges[:2])), to_page


def _rounded_up(edges: Array) -> Array:
    """Whole-numbered edges around these, whose sides the network can take."""
    size = np.ceil((edges[2:] - edges[:2]) / LIFTER_STRIDE).clip(2) * LIFTER_STRIDE
    corner = np.round((edges[:2] + edges[2:] - size) / 2)
    return np.r_[corner, corner + size].astype(int)


def _lighter_than_the_pen(colour: Colour, pen: Ink, other: Array) -> Mask:
    """Where a coloured stamp lies alone. Two inks together are at least as dark as either, in every colour."""
    alone = colour[(pen > 0.7) & (other < 0.2)]
    lighter = np.zeros(pen.shape, bool)
    if len(alone) >= LEAST_AREA:
        crossed = (pen > 0.1) & (other > 0.3)
        lighter[crossed] = (colour[crossed] > np.median(alone, axis=0) + LIGHTER).any(1)
    return lighter


def _separate(surface: Surface, edges: Array, focus: Array, is_field: bool) -> Layers:
    page = surface.page
    grey, to_page = window_of(surface, edges)
    colour = None
    if page.colour is not None:
        colour = window_on(page.colour, resizing(page.grey, page.colour) @ to_page, (grey.shape[1], len(grey)))
    blank = surface.blank_for(edges) if surface.blank_for else None
    planes = lifter_planes(grey, colour, blank, focus - np.tile(edges[:2], 2), is_field)
    logits = shipped("page-lifter")(planes[None])[0][0]
    pen, belongs, other = 1 / (1 + np.exp(-logits.clip(-20, 20)))
    if colour is not None:
        pen[_lighter_than_the_pen(colour, pen, other)] = 0
    return Layers(grey, to_page, pen, belongs, other)


def _touching(inked: Mask, seeds: Mask) -> Mask:
    """The marks of which a third or more lies on the seeds."""
    count, labels = cv2.connectedComponents(inked.view(np.uint8))
    marks = labels[inked].astype(int)
    chosen = 3 * np.bincount(marks, seeds[inked], count) >= np.bincount(marks, minlength=count)
    found = np.zeros_like(inked)
    found[inked] = chosen[marks]
    return found


def separated(surface: Surface, around: Array, focus: Array, is_field: bool) -> Layers:
    """Run the network on the window `around` the writing, and on a larger one if the writing runs out of it."""
    edges = _rounded_up(around)
    layers = _separate(surface, edges, focus, is_field)
    for _ in range(MOST_GROWTHS):
        own = _touching(layers.pen > 0.4, layers.belongs > 0.5)
        across, down = CLEAR_RIM
        reaches = np.array([own[:, :across].sum(), own[:down].sum(), own[:, -across:].sum(), own[-down:].sum()]) > 5
        if not reaches.any() or own.size > LARGEST_WINDOW:
            break
        edges = _rounded_up(edges + GROWTH * reaches * [-1, -0.6, 1, 0.6])
        if not is_field:  # the box was too small as well
            focus = focus + GROWTH / 3 * reaches * [-1, -0.6, 1, 0.6]
        layers = _separate(surface, edges, focus, is_field)
    return layers


def _belonging(layers: Layers) -> Array:
    """For each pixel of ink, the chance that it is of the wanted writing. A small mark is decided as a whole."""
    inked = layers.pen > 0.1
    count, labels = cv2.connectedComponents(inked.view(np.uint8))
    marks, pen, belongs = labels[inked].astype(int), layers.pen[inked], layers.belongs[inked]
    mean = (np.bincount(marks, pen * belongs, count) / np.maximum(np.bincount(marks, pen, count), 1e-6))[marks]
    spread = np.bincount(marks, pen * np.abs(belongs - mean), count) / np.maximum(np.bincount(marks, pen, count), 1e-6)
    chances = np.zeros_like(layers.pen)
    # Where two writings touch, the mark holds both, and each pixel keeps its own chance.
    chances[inked] = np.where(spread[marks] > 0.2, belongs, mean)
    return chances


def _doubts(layers: Layers, own: Mask, chances: Array, page: Page) -> tuple[str, str]:
    """Why this may not be the whole signature and nothing else: for much of it, and for a smaller part."""
    pen = layers.pen
    area = float(pen[own].sum())
    x, y, width, height = bounds(pen * own)
    corners = mapped(layers.to_page, corners_of(np.array([x, y, x + width, y + height])))
    unsure = pen[(chances > BELONGING[1]) & (chances < BELONGING[2])].sum() / area
    guessed = np.minimum(pen, 1 - pen)[(layers.other > 0.5) & (chances > BELONGING[0])].sum() / area
    if guessed > MUCH_GUESSED:
        return "Print or a stamp hides much of the signature", ""
    if unsure > MUCH_UNSURE:
        return "The signature cannot be told apart from what surrounds it", ""
    if (corners < 1).any() or (corners > np.array(page.grey.shape[::-1]) - 2).any():
        return "", "The signature reaches the edge of the scan, and may be cut off"
    if guessed > SOME_GUESSED:
        return "", "The signature differs, but print or a stamp hides a part of it"
    if unsure > SOME_UNSURE:
        return "", "The signature differs, but it runs into other writing"
    return "", ""


def _lifted(surface: Surface, layers: Layers, own: Mask, chances: Array) -> Lifted | None:
    ink = despeckle(layers.pen * own)
    box = bounds(ink, 4)
    if not box[2] or cv2.sumElems(ink)[0] < LEAST_AREA:
        return None
    ink = cut(ink, box)
    strokes = np.asarray(cv2.findNonZero((ink > 0.3).view(np.uint8))).reshape(-1, 2)
    outline = mapped(layers.to_page, cv2.convexHull(strokes).reshape(-1, 2) + box[:2])
    scan_dpi = LIFTER_DPI * magnification(layers.to_page, np.array(box[:2]))
    covered = cut(layers.other, box) > 0.5
    # The scan's sharpness and the ink's strength show only where nothing else lies.
    alone = np.where(cv2.dilate(covered.view(np.uint8), np.ones((3, 3), np.uint8)), 0, ink)
    grey = levelled(cut(layers.grey, box))
    grey[covered] = np.percentile(grey[::3, ::3], 75)
    chance = cv2.resize(ink, None, fx=INK_DPI / LIFTER_DPI, fy=INK_DPI / LIFTER_DPI, interpolation=cv2.INTER_CUBIC)
    hidden = cv2.resize(covered.view(np.uint8), chance.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
    doubt, blemish = _doubts(layers, own, chances, surface.page)
    return Lifted(
        box=box_around(outline, surface.page.grey.shape, 0.03 * scan_dpi),
        ink=((chance - NO_INK) / (FULL_INK - NO_INK)).clip(0, 1),
        dpi=INK_DPI if surface.has_true_size else None,
        lost=hidden & (chance > NO_INK) & (chance < 0.5),
        too_poor=too_poor(grey, alone, scan_dpi if surface.has_true_size else None, LIFTER_DPI / scan_dpi),
        upright=surface.is_upright,
        doubt=doubt,
        blemish=blemish,
        is_faint=bool(cv2.mean(grey, (alone > 0.5).view(np.uint8))[0] > FAINT),
        is_writing=is_writing(ink),
    )


def readings(surface: Surface, layers: Layers) -> list[Lifted]:
    """The few plausible answers to which strokes make up the writing, the likeliest first; none if there is none."""
    chances = _belonging(layers)
    found = []
    areas: list[float] = []
    for needed in BELONGING:
        own = chances > needed
        area = float(layers.pen[own].sum())
        if all(abs(area - other) > OTHER_READING * other for other in areas):
            areas.append(area)
            found.append(_lifted(surface, layers, own, chances))
    return [lifted for lifted in found if lifted] if found[0] else []
