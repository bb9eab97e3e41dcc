"""The lifter network's input. Training and the product both make it here."""

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey
from edge.page.level import darkness

LIFTER_DPI = 200
LIFTER_STRIDE = 32  # a window's sides are multiples of this
PLANES = 6
FOCUS_REACH = 0.7 * LIFTER_DPI  # pixels outside the box at which the focus has faded to nothing
CHROMA_RANGE = 48  # levels of Cr or Cb between paper and a strongly coloured ink


def _focus(shape: tuple[int, ...], edges: Array) -> Array:
    """1 inside the box, and from 0.6 down to 0 around it."""
    left, top, right, bottom = edges.astype(np.float32)
    columns = np.arange(shape[1], dtype=np.float32)
    rows = np.arange(shape[0], dtype=np.float32)

    def fading(distance: Array) -> Array:
        return np.where(distance <= 0, 1, 0.6 * (1 - distance / FOCUS_REACH).clip(0))

    across = fading(np.maximum(left - columns, columns - right))
    down = fading(np.maximum(top - rows, rows - bottom))
    return np.minimum(across, down[:, None])


def lifter_planes(grey: Grey, colour: Colour | None, blank: Grey | None, edges: Array, is_field: bool) -> Array:
    """Stack a window at LIFTER_DPI into float32 planes (PLANES, H, W).

    `colour` is the same window where the scan has colour, and `blank` that of the taught form, already aligned.
    `edges` (left, top, right, bottom, in pixels) tell which writing is wanted: the one that was written in this
    field if `is_field`, and otherwise the one that these edges roughly enclose.
    """
    planes = np.zeros((PLANES, *grey.shape), np.float32)
    planes[0] = darkness(grey) / np.float32(255)
    if colour is not None:
        _, *chromas = cv2.split(cv2.cvtColor(colour, cv2.COLOR_RGB2YCrCb))
        for plane, chroma in zip(planes[1:3], chromas, strict=True):
            paper = np.float32(np.median(chroma[::8, ::8]))
            plane[:] = (chroma - paper) / CHROMA_RANGE
    if blank is not None:
        planes[3] = darkness(blank) / np.float32(255)
    planes[4] = _focus(grey.shape, edges)
    if is_field:
        planes[5] = planes[4]
    return planes
