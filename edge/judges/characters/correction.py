"""Tu and Yan's correction: a Hopfield network of the 20 nearest characters, built for this one query."""

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features import glyphs
from edge.features.glyphs import SIDE
from edge.hopfield.colony import colony_thresholds
from edge.hopfield.memory import PATTERNS, Memory, bipolar, passes_self_check, unpack

MOST_CHANGED = 0.25  # share of the neurons: the limit of the Hamming self-check
PRACTICE_PATTERNS = 8  # that the ants try their thresholds on
MENDING_REACH = 9  # pixels at 300 dpi from a stroke, within which hidden ink can be put back

_SHIFTS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # in rows and columns: down, right, up and left


def shortlist(moments: Array, others: Array, count: int = PATTERNS) -> Array:
    """Return the indices of the `count` rows of `others` (N, F) that are nearest to `moments` (F,)."""
    squared_distances = ((others - moments) ** 2).sum(1)
    return np.argsort(squared_distances, kind="stable")[:count]


def _shifted(patterns: Array) -> Array:
    """Return the patterns as their writers might repeat them: each moved by one neuron."""
    shifted = []
    for index, grid in enumerate(patterns.reshape(-1, SIDE, SIDE)):
        shift = _SHIFTS[index % len(_SHIFTS)]
        shifted.append(np.roll(grid, shift, axis=(0, 1)).ravel())
    return np.array(shifted)


def corrected(image: Mask, packed: Array, hidden: Mask | None = None, colony: bool = True) -> Mask:
    """Let a pattern settle in a memory of the `packed` ones. Return it unchanged if the self-check fails.

    With `hidden`, only those neurons may change. With `colony`, an ant colony picks the neurons' thresholds.
    """
    patterns = unpack(np.ascontiguousarray(packed))
    memory = Memory(patterns)
    given = bipolar(image.ravel())
    if hidden is None:
        free = np.ones(SIDE**2, bool)
        known = np.ones(SIDE**2, np.float32)
    else:
        free = hidden.ravel()
        known = (~free).astype(np.float32)

    thresholds: Array | float = 0
    if colony:
        practice = patterns[:PRACTICE_PATTERNS]
        thresholds = colony_thresholds(memory, _shifted(practice) * known, practice, free, SIDE)
    settled = memory.settle(given * known, free, thresholds)
    if not passes_self_check(settled, given, MOST_CHANGED):
        return image
    return np.asarray(settled > 0).reshape(SIDE, SIDE)


def mended(mask: Mask, hidden: Mask, packed: Array, colony: bool = True) -> Mask:
    """Return a cell with the ink that the memory expects where a line hid it, next to the strokes that are left."""
    diameter = 2 * MENDING_REACH + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
    doubtful = hidden & cv2.dilate(mask.view(np.uint8), disc).view(bool)
    if not doubtful.any():
        return mask
    placement = glyphs.placement_of(mask)
    settled = corrected(glyphs.pattern(mask, placement), packed, glyphs.pattern(doubtful, placement), colony)
    smooth = cv2.blur(settled.astype(np.float32), (3, 3))
    expected = cv2.warpAffine(smooth, placement, mask.shape[::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR) > 0.5
    return np.asarray(mask | (expected & doubtful))
