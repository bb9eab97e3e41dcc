"""The lifter network's input. Training and the product both make it here."""

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey
from edge.page.level import darkness, percentile

LIFTER_DPI = 200
LIFTER_STRIDE = 32  # a window's sides are multiples of this
PLANES = 6
DARKNESS, RED_CHROMA, BLUE_CHROMA, BLANK, FOCUS, FIELD = range(PLANES)
FOCUS_AT_THE_EDGE = 0.6  # just outside the box; it is 1 inside
FOCUS_REACH = 0.7 * LIFTER_DPI  # pixels outside the box at which the focus has faded to nothing
CHROMA_RANGE = 48  # levels of Cr or Cb between paper and a strongly coloured ink


def lifter_planes(grey: Grey, colour: Colour | None, blank: Grey | None, edges: Array, is_field: bool) -> Array:
    """Stack a window at LIFTER_DPI into float32 planes (PLANES, H, W).

    `colour` is the same window where the scan has colour, and `blank` that of the taught form, already aligned.
    `edges` (left, top, right, bottom, in pixels) tell which writing is wanted: the one that was written in this
    field if `is_field`, and otherwise the one that these edges roughly enclose.
    """
    planes = np.zeros((PLANES, *grey.shape), np.float32)
    planes[DARKNESS] = darkness(grey) / np.float32(255)
    if colour is not None:
        _, red_chroma, blue_chroma = cv2.split(cv2.cvtColor(colour, cv2.COLOR_RGB2YCrCb))
        planes[RED_CHROMA] = _against_the_paper(red_chroma)
        planes[BLUE_CHROMA] = _against_the_paper(blue_chroma)
    if blank is not None:
        planes[BLANK] = darkness(blank) / np.float32(255)
    planes[FOCUS] = _focus(grey.shape, edges)
    if is_field:
        planes[FIELD] = planes[FOCUS]
    return planes


def _against_the_paper(chroma: Array) -> Array:
    paper = np.float32(percentile(chroma[::8, ::8], 50))
    return np.asarray((chroma - paper) / CHROMA_RANGE)


def _focus(shape: tuple[int, ...], edges: Array) -> Array:
    """1 inside the box, and fading around it."""
    left, top, right, bottom = edges.astype(np.float32)
    columns = np.arange(shape[1], dtype=np.float32)
    rows = np.arange(shape[0], dtype=np.float32)
    across = _fading(np.maximum(left - columns, columns - right))
    down = _fading(np.maximum(top - rows, rows - bottom))
    return np.minimum(across, down[:, None])


def _fading(distance_outside: Array) -> Array:
    outside = FOCUS_AT_THE_EDGE * (1 - distance_outside / FOCUS_REACH).clip(min=0)
    return np.where(distance_outside <= 0, 1, outside)
