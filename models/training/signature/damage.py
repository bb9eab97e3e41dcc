"""What lifting a signature off a form does to it: gaps where print crossed it, and bits of print left beside it."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Ink


def _spot_on(ink: Ink, rng: Generator) -> tuple[int, int]:
    """The x and y of a random inked pixel."""
    index = rng.choice(np.flatnonzero(ink >= 0.5 * ink.max()))
    y, x = divmod(int(index), ink.shape[1])
    return x, y


def as_if_lifted(ink: Ink, pen: float, rng: Generator) -> Ink:
    """A copy of the ink with a few such faults. `pen` is its stroke width in pixels."""
    ink = ink.copy()
    width = max(round(pen), 1)
    for _ in range(rng.integers(1, 5)):
        x, y = _spot_on(ink, rng)
        reach = int(rng.uniform(2, 12) * width)
        fault = rng.random()
        if fault < 0.45:  # a stroke that ran along a rule went with it
            cv2.line(ink, (x - reach, y), (x + reach, y), 0, width)
        elif fault < 0.7:  # a stroke was lost in small print
            cv2.circle(ink, (x, y), reach // 3, 0, cv2.FILLED)
        elif fault < 0.85:  # a piece of a rule stayed
            cv2.line(ink, (x, y), (x + int(rng.choice([-reach, reach])), y), 1, max(width // 2, 1))
        else:  # a piece of a letter stayed
            cv2.ellipse(ink, (x, y + width), (2 * width, 2 * width), rng.uniform(0, 360), 0, 200, 1, max(width // 2, 1))
    return ink
