"""Mend broken strokes. Each break gets its own memory of the 20 stroke patches most like what is left of it.

The patches are synthetic and the same for everybody, so mending cannot pull a forgery towards anyone.
"""

import cv2
import numpy as np

from edge.arrays import Array, Ink, Mask
from edge.features.trapezoids import Strokes
from edge.hopfield.memory import PATTERNS, Memory, bipolar, nearest_packed, pack, passes_self_check, unpack

PEN = 4  # pixels: the stroke width that the patches were drawn for
PATCH = 24  # pixels across
CORE = 12  # each site mends so many in the middle of its patch
RIM = (PATCH - CORE) // 2
USED_RIM = 3  # pixels around the core that take part in the recall
REACH = 2  # pixels: how near to a break a stroke must come
MOST_SITES = 48
MOST_STROKE_ENDS = 384  # bounds the time on a scribble
STEPS = 2
FARTHEST = 0.09  # the share of known pixels that may disagree with the memory
AIMED = 0.93  # the cosine from which a stroke's end points at another
LONGEST_DRY_GAP = 4  # times the stroke width

_MIDDLE = np.pad(np.ones((CORE + 2 * USED_RIM, CORE + 2 * USED_RIM), bool), RIM - USED_RIM).ravel()
_WITHIN_REACH = np.ones((2 * REACH + 1, 2 * REACH + 1), np.uint8)


def dry_gaps(shape: tuple[int, ...], strokes: Strokes, pen: float) -> Mask | None:
    """Where two stroke ends point at each other across a short gap, as a dry pen leaves them. None if nowhere."""
    stroke_ends = strokes.rays_at(1)
    tips = stroke_ends.starts[:MOST_STROKE_ENDS, 0]
    onwards = -stroke_ends.directions[:MOST_STROKE_ENDS]
    between = tips - tips[:, None]
    lengths = np.abs(between)
    is_aimed = (between * onwards.conj()).real > AIMED * lengths
    pairs = np.argwhere(np.triu(is_aimed & is_aimed.T & (lengths < LONGEST_DRY_GAP * pen)))
    if not len(pairs):
        return None
    bridges = np.dstack([tips[pairs].real, tips[pairs].imag]).round().astype(np.int32, order="C")
    gaps = np.zeros(shape, np.uint8)
    cv2.polylines(gaps, list(bridges), False, 1, round(pen) + 1)
    return gaps.view(bool)


def _widened(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), _WITHIN_REACH).view(bool)


def _sites(unknown: Mask, inked: Mask) -> Array:
    """The top left corners (row, column) of the cores in which unknown pixels touch a stroke; the worst first."""
    width = unknown.shape[1]
    rows, columns = np.divmod(np.flatnonzero(_widened(inked) & unknown), width)
    cores, counts = np.unique(rows // CORE * width + columns // CORE, return_counts=True)
    worst = cores[np.argsort(-counts)[:MOST_SITES]]
    return CORE * np.column_stack(np.divmod(worst, width))


def _patches_at(mask: Mask, sites: Array) -> Mask:
    """(sites, PATCH * PATCH): the mask around each site's core."""
    padded = cv2.copyMakeBorder(mask.view(np.uint8), RIM, PATCH, RIM, PATCH, cv2.BORDER_CONSTANT).view(bool)
    return np.stack([padded[y : y + PATCH, x : x + PATCH].ravel() for y, x in sites.tolist()])


def mend(ink: Ink, lost: Mask, patches: Array) -> Ink:
    """The ink with strokes continued through `lost`. `patches` are packed PATCH x PATCH patterns."""
    inked = ink > 0.5
    unknown = lost & ~inked
    sites = _sites(unknown, inked)
    if not len(sites):
        return ink
    given = _patches_at(inked, sites)
    free = _patches_at(unknown, sites)
    # Only the neurons near a break take part: farther off, other strokes would decide which patches are recalled.
    used = _patches_at(_widened(unknown), sites) & _MIDDLE

    by_column = np.asfortranarray(patches)
    nearest = [
        nearest_packed(by_column, state, known, count=PATTERNS)
        for state, known in zip(pack(given), pack(used & ~free), strict=True)
    ]
    patterns = unpack(patches[np.array(nearest)]) * used[:, None]
    memory = Memory(patterns)
    start = np.where(free, patterns.mean(1), bipolar(given)) * used
    settled = memory.settle(start, free & used, steps=STEPS)
    is_sound = passes_self_check(memory.field(settled), settled, FARTHEST * used.mean(1))

    filled = ((settled > 0) & free).reshape(-1, PATCH, PATCH)[:, RIM:-RIM, RIM:-RIM]
    mended = ink.copy()
    for (y, x), core in zip(sites[is_sound].tolist(), filled[is_sound], strict=True):
        spot = mended[y : y + CORE, x : x + CORE]
        spot[core[: spot.shape[0], : spot.shape[1]]] = 1
    return mended
