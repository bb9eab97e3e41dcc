"""How far a whole signature has to move to settle in a memory of somebody's references."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.hopfield.memory import PATTERNS, Memory, hamming, nearest_packed, pack, passes_self_check, unpack

ROWS = 32  # of neurons
COLUMNS = 64
BLUR = 1.2  # in neurons
INKED = 0.3  # the share of neurons that are on, the same for every pen
FARTHEST = 0.3  # the share of neurons that may move before the result is dropped
STEPS = 2


class Recall(NamedTuple):
    """What became of a pattern in a memory."""

    moved: float
    """The share of its neurons that changed."""
    from_references: float
    """How much of the settled state stems from the references."""


def pattern_of(canvas: Ink) -> Array:
    """A signature's outline, as the packed states of ROWS x COLUMNS neurons."""
    small = cv2.resize(canvas, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    darkness = cv2.GaussianBlur(small, (7, 7), BLUR).ravel()
    rank = int((1 - INKED) * len(darkness))
    return pack(darkness > np.partition(darkness, rank)[rank])


def recall(pattern: Array, references: Array, background: Array) -> Recall:
    """Let a pattern settle in a memory of the references' patterns. All are packed.

    The rest of the memory is the nearest of a fixed `background`, so that nobody else's enrolment matters.
    """
    others = background[nearest_packed(background, pattern, count=PATTERNS - len(references))]
    memory = Memory(unpack(np.vstack([references, others])))
    state = unpack(pattern)
    settled = memory.settle(state, steps=STEPS)
    if not passes_self_check(settled, state, FARTHEST):
        return Recall(FARTHEST, 0)
    return Recall(float(hamming(settled, state)), float(memory.mixture(settled)[: len(references)].sum()))
