"""Mend broken strokes. Each break gets its own memory of the 20 stroke patches most like what is left of it.

The patches are synthetic and the same for everybody, so mending cannot pull a forgery towards anyone.
"""

import cv2
import numpy as np

from edge.arrays import Array, Ink, Mask
from edge.features.trapezoids import Strokes
from edge.hopfield.memory import PATTERNS, Memory, bipolar, nearest_packed, pack, passes_self_check, unpack

PEN = 4  # the stroke width that the patches were drawn for
PATCH, CORE = 24, 12  # each site mends the core in the middle of its patch
MOST_SITES = 48
REACH = 2
_MIDDLE = np.pad(np.ones((CORE + 6,) * 2, bool), (PATCH - CORE - 6) // 2).ravel()
FARTHEST = 0.09  # the share of known pixels that may disagree with the memory


def dry_gaps(shape: tuple[int, ...], strokes: Strokes, pen: float) -> Mask | None:
    """Where two stroke ends point at each other across a short gap, as a dry pen leaves them."""
    starts, away = (array[: MOST_SITES * 8, 0] for array in strokes.rays_at(1))
    between = starts - starts[:, None]
    length = np.abs(between)
    aimed = (between * -away[:, None].conj()).real > 0.93 * length
    pairs = np.argwhere(np.triu(aimed & aimed.T & (length < 4 * pen)))
    if not len(pairs):
        return None
    gaps, ends = np.zeros(shape, np.uint8), starts[pairs]
    cv2.polylines(
        gaps, list(np.dstack([ends.real, ends.imag]).round().astype(np.int32, order="C")), False, 1, round(pen) + 1
    )
    return gaps.view(bool)


def _sites(unknown: Mask, inked: Mask) -> Array:
    """Rows and columns, in cores, of the places where unknown pixels touch a stroke; the worst first."""
    touching = np.flatnonzero(cv2.dilate(inked.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool) & unknown)
    rows, columns = np.divmod(touching, unknown.shape[1])
    sites, counts = np.unique(rows // CORE * unknown.shape[1] + columns // CORE, return_counts=True)
    return np.column_stack(np.divmod(sites[np.argsort(-counts)[:MOST_SITES]], unknown.shape[1]))


def mend(ink: Ink, lost: Mask, patches: Array) -> Ink:
    """The ink with strokes continued through `lost`. `patches` are packed PATCH x PATCH patterns."""
    inked = ink > 0.5
    unknown = lost & ~inked
    sites = _sites(unknown, inked) * CORE
    if not len(sites):
        return ink
    rim = (PATCH - CORE) // 2

    def around(mask: Mask) -> Mask:
        padded = np.pad(mask, (rim, PATCH))
        return np.stack([padded[y : y + PATCH, x : x + PATCH].ravel() for y, x in sites])

    # Only the neurons near a break take part: farther off, other strokes would decide which patches are recalled.
    near = cv2.dilate(unknown.view(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8)).view(bool)
    given, free, used = around(inked), around(unknown), around(near) & _MIDDLE
    known, columns = pack(used & ~free), np.asfortranarray(patches)
    nearest = [nearest_packed(columns, *site, count=PATTERNS) for site in zip(pack(given), known, strict=True)]
    patterns = unpack(patches[np.array(nearest)]) * used[:, None]
    memory = Memory(patterns)
    settled = memory.settle(np.where(free, patterns.mean(1), bipolar(given)) * used, free & used, steps=2)
    sound = passes_self_check(memory.field(settled), settled, FARTHEST * used.mean(1))
    filled = ((settled > 0) & free).reshape(-1, PATCH, PATCH)[:, rim:-rim, rim:-rim]
    mended = ink.copy()
    for (y, x), core in zip(sites[sound], filled[sound], strict=True):
        spot = mended[y : y + CORE, x : x + CORE]
        spot[core[: spot.shape[0], : spot.shape[1]]] = 1
    return mended
