"""How far a whole signature has to move to settle in a memory of somebody's references."""

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.hopfield.memory import PATTERNS, Memory, hamming, nearest_packed, pack, passes_self_check, unpack

ROWS, COLUMNS = 32, 64
INKED = 0.3  # the share of neurons that are on, the same for every pen
FARTHEST = 0.3


def pattern_of(canvas: Ink) -> Array:
    small = cv2.GaussianBlur(cv2.resize(canvas, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA), (7, 7), 1.2).ravel()
    rank = int((1 - INKED) * len(small))
    return pack(small > np.partition(small, rank)[rank])


def recall(pattern: Array, references: Array, background: Array) -> tuple[float, float]:
    """The share of neurons that moved, and how much of the settled state stems from the references.

    The rest of the memory is the nearest of a fixed `background`, so that nobody else's enrolment matters.
    """
    others = background[nearest_packed(background, pattern, count=PATTERNS - len(references))]
    memory, state = Memory(unpack(np.vstack([references, others]))), unpack(pattern)
    settled = memory.settle(state, steps=2)
    if not passes_self_check(settled, state, FARTHEST):
        return FARTHEST, 0
    return float(hamming(settled, state)), float(memory.mixture(settled)[: len(references)].sum())
