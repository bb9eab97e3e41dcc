"""Tu and Yan's correction: a Hopfield network of the 20 nearest characters, built for this one query."""

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features import glyphs
from edge.features.glyphs import SIDE, Spread
from edge.hopfield.colony import colony_thresholds
from edge.hopfield.memory import PATTERNS, Memory, bipolar, passes_self_check, unpack

MOST_MOVED = 0.25  # the Hamming self-check's limit
PRACTICE = 8  # samples that the ants try their thresholds on
REACH = 9  # pixels from a stroke, within which lost ink can be put back


def shortlist(moments: Array, others: Array, count: int = PATTERNS) -> Array:
    """The indices of the nearest `others` (N, F) by their moments."""
    return np.argsort(((others - moments) ** 2).sum(1), kind="stable")[:count]


def _wavered(patterns: Array) -> Array:
    """The samples as their writers might repeat them: each a neuron to one side."""
    grids = patterns.reshape(-1, SIDE, SIDE)
    return np.array([np.roll(grid, 1 - (at & 2), at & 1).ravel() for at, grid in enumerate(grids)])


def corrected(image: Mask, packed: Array, lost: Mask | None = None, colony: bool = True) -> Mask:
    """The settled pattern, or the given one if the self-check fails. With `lost`, all other neurons are clamped."""
    patterns, given = unpack(np.ascontiguousarray(packed)), bipolar(image.ravel())
    memory, free = Memory(patterns), True if lost is None else lost.ravel()
    known = np.float32(1) if lost is None else (~lost.ravel()).astype(np.float32)
    practice = patterns[:PRACTICE]
    thresholds = colony_thresholds(memory, _wavered(practice) * known, practice, free, SIDE) if colony else 0
    settled = memory.settle(given * known, free, thresholds)
    return np.asarray(settled > 0).reshape(SIDE, SIDE) if passes_self_check(settled, given, MOST_MOVED) else image


def mended(mask: Mask, lost: Mask, packed: Array, colony: bool = True) -> Mask:
    """The cell with the ink that the memory expects where a line hid it, next to the strokes that are left."""
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * REACH + 1, 2 * REACH + 1))
    doubtful = lost & cv2.dilate(mask.view(np.uint8), reach).view(bool)
    if not doubtful.any():
        return mask
    placement = Spread.of(glyphs.ink_points(mask)).placement()
    image = corrected(glyphs.pattern(mask, placement), packed, glyphs.pattern(doubtful, placement), colony)
    back = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    expected = cv2.warpAffine(cv2.blur(image.astype(np.float32), (3, 3)), placement, mask.shape[::-1], flags=back) > 0.5
    return np.asarray(mask | (expected & doubtful))
