"""Separate a window of the page into pen ink and other ink, with the lifter network."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey, Ink, Mask
from edge.inference import shipped
from edge.page.geometry import middle_of, moved, resizing, shifting, size_of, window_on
from edge.page.ink.planes import LIFTER_DPI, LIFTER_STRIDE, lifter_planes
from edge.page.ink.segment import chances_of
from edge.page.sheet import Page

LEAST_AREA = 60  # pixels of ink; less is a dot or dust
FAINTEST_PEN = 0.1  # the chance below which a pixel is no stroke at all
SMALLEST_WINDOW = 2 * LIFTER_STRIDE  # pixels a side

# A window grows on each side where the writing reaches its edge. Lengths are in pixels.
GROWTH = 0.6 * LIFTER_DPI * np.array([-1, -0.6, 1, 0.6])  # to the left, top, right and bottom
FOCUS_GROWTH = GROWTH / 3
MOST_GROWTHS = 2
LARGEST_GROWING_AREA = 1_500_000
CLEAR_RIM_ACROSS = 24  # that the writing must leave free, or it may go on outside
CLEAR_RIM_DOWN = 12
MOST_INK_IN_RIM = 5
STROKE = 0.4  # the pen's chance from which a pixel counts there
WANTED = 0.5  # the chance of belonging from which it counts as wanted
WANTED_PARTS = 3  # a mark is the writing's if one in so many of its pixels is wanted

# Taking a coloured stamp off. The pen's own colour is measured where the network is sure of it.
SURELY_PEN = 0.7
HARDLY_OTHER = 0.2
MAYBE_OTHER = 0.3
LIGHTER = 80  # levels of red, green or blue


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
    """What the network sees in a window."""

    grey: Grey
    to_page: Array
    """(3, 3): from the window to `Page.grey`."""
    pen: Ink
    """For each pixel, the chance that a pen passed."""
    belongs: Array
    """The chance that a stroke there is part of the wanted writing."""
    other: Array
    """The chance that print, a rule or a stamp lies there."""


def window_of(surface: Surface, edges: Array) -> tuple[Grey, Array]:
    """Return the pixels within these whole-numbered edges of the surface, and the map from them to the page."""
    left, top, right, bottom = edges
    to_page = surface.to_page @ shifting(left, top)
    return window_on(surface.page.grey, to_page, (right - left, bottom - top)), to_page


def separated(surface: Surface, around: Array, focus: Array, is_field: bool) -> Layers:
    """Run the network on the window `around` a writing, and on a larger one if the writing runs out of it.

    `focus` tells which writing is wanted: the edges of its field if `is_field`, and otherwise roughly its own.
    """
    edges = _rounded_up(around)
    layers = _separate(surface, edges, focus, is_field)
    for _ in range(MOST_GROWTHS):
        reached = _sides_reached(layers)
        if not reached.any() or layers.pen.size > LARGEST_GROWING_AREA:
            break
        edges = _rounded_up(edges + GROWTH * reached)
        if not is_field:  # the box was too small as well
            focus = focus + FOCUS_GROWTH * reached
        layers = _separate(surface, edges, focus, is_field)
    return layers


def _rounded_up(edges: Array) -> Array:
    """Whole-numbered edges around these, whose sides the network can take."""
    strides = np.ceil((edges[2:] - edges[:2]) / LIFTER_STRIDE)
    size = np.maximum(strides * LIFTER_STRIDE, SMALLEST_WINDOW)
    corner = np.round(middle_of(edges) - size / 2)
    return np.concatenate([corner, corner + size]).astype(int)


def _separate(surface: Surface, edges: Array, focus: Array, is_field: bool) -> Layers:
    page = surface.page
    grey, to_page = window_of(surface, edges)
    colour = None
    if page.colour is not None:
        colour = window_on(page.colour, resizing(page.grey, page.colour) @ to_page, size_of(grey))
    blank = surface.blank_for(edges) if surface.blank_for else None
    planes = lifter_planes(grey, colour, blank, moved(focus, -edges[:2]), is_field)
    [[logits]] = shipped("page-lifter")(planes[None])
    pen, belongs, other = chances_of(logits)
    if colour is not None:
        _drop_coloured_stamps(pen, other, colour)
    return Layers(grey, to_page, pen, belongs, other)


def _drop_coloured_stamps(pen: Ink, other: Array, colour: Colour) -> None:
    """Clear `pen` where a stamp lies alone. Two inks together are at least as dark as either, in every colour."""
    pixels = colour.reshape(-1, 3)
    pen_alone = np.flatnonzero((pen > SURELY_PEN) & (other < HARDLY_OTHER))
    if len(pen_alone) < LEAST_AREA:
        return
    pen_colour = np.median(pixels[pen_alone], axis=0)
    crossed = np.flatnonzero((pen > FAINTEST_PEN) & (other > MAYBE_OTHER))
    is_lighter = (pixels[crossed] > pen_colour + LIGHTER).any(axis=1)
    pen.flat[crossed[is_lighter]] = 0


def _sides_reached(layers: Layers) -> Mask:
    """Whether the wanted writing comes near the window's left, top, right and bottom."""
    strokes = layers.pen > STROKE
    if not _inked_rims(strokes).any():
        return np.zeros(4, bool)
    count, labels = cv2.connectedComponents(strokes.view(np.uint8))
    marks = labels[strokes].astype(int)
    wanted_pixels = np.bincount(marks, weights=layers.belongs[strokes] > WANTED, minlength=count)
    is_wanted = WANTED_PARTS * wanted_pixels >= np.bincount(marks, minlength=count)
    own = np.zeros_like(strokes)
    own[strokes] = is_wanted[marks]
    return _inked_rims(own)


def _inked_rims(strokes: Mask) -> Mask:
    rims = (
        strokes[:, :CLEAR_RIM_ACROSS],
        strokes[:CLEAR_RIM_DOWN],
        strokes[:, -CLEAR_RIM_ACROSS:],
        strokes[-CLEAR_RIM_DOWN:],
    )
    return np.array([np.count_nonzero(rim) > MOST_INK_IN_RIM for rim in rims])
