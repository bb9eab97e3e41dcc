"""Hopfield recall place by place: can each cell of a signature be made from the references' cells at that place?

Each cell has a memory of its own, by the pseudo-inverse rule, with graded neurons. It holds the descriptors of the
cells that the elastic match paired with it, one from each reference. A hand varies between the forms that it has shown,
so the memory recalls an honest stroke better than any single reference matches it.
"""

import numpy as np

from edge.arrays import Array

RIDGE = 0.1  # keeps nearly equal patterns from spanning directions that are only noise


def not_recalled(states: Array, patterns: Array) -> Array:
    """The share of each state (cells, depth) that its memory of patterns (cells, count, depth) does not give back.

    States and patterns have unit length.
    """
    overlaps = patterns @ patterns.swapaxes(1, 2) + RIDGE * np.eye(patterns.shape[1], dtype=np.float32)
    likeness = patterns @ states[..., None]
    mixture = np.linalg.solve(overlaps, likeness)
    return np.asarray(1 - (mixture * likeness).sum((1, 2)))
