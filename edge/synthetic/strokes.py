"""A pen-stroke model of signers and forgers.

A signature is a plan: points that the hand aims at, one after the other. Each move has a lognormal speed
profile and starts before the last has ended, which rounds the plan into curves. A signer repeats their plan
with small errors; a forger works from a poor copy of it, slowly and with tremor.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey

# Aiming points of cursive letters: x in letter widths, y in x-heights above the baseline.
LETTERS = (
    ((1.1, 0.7), (0.8, 1.3), (0.1, 0.6), (0.6, -0.2)),
    ((1.2, 1.8), (0.9, 3.0), (0.2, 1.6), (0.6, -0.3)),
    ((0.6, 1.2), (0.6, 1.1), (0.6, -0.2)),
    ((0.4, 1.3), (0.6, 0.9), (0.4, -0.2), (1.0, 1.3), (1.3, 0.9), (1.2, -0.2)),
    ((0.5, 1.2), (0.3, -0.1), (0.8, -0.1), (1.2, 1.3), (1.2, -0.2)),
    ((1.3, 1.2), (0.2, 1.0), (0.1, -0.3), (1.3, 0.6), (1.3, 1.2), (1.3, -0.2)),
    ((1.2, 1.2), (0.1, 0.9), (0.3, -0.3), (1.3, 1.3), (1.1, -1.9), (0.0, -1.7), (1.0, -0.2)),
    ((1.0, 2.2), (0.6, 3.0), (0.3, -0.4), (0.9, 1.3), (1.3, 0.9), (1.2, -0.2)),
    ((0.7, 1.5), (1.2, 0.2), (0.2, -0.2), (0.9, 0.0)),
    ((0.4, 1.4), (0.4, 0.9), (1.1, 1.1), (0.9, -0.2)),
    ((0.5, 1.2), (0.4, -0.2), (1.2, 1.3), (1.0, -2.0), (0.1, -1.6), (1.1, -0.1)),
)
STEPS = 16  # time steps for each move
MILLIMETRES_PER_INCH = 25.4
# How far the aiming points stray, as a standard deviation in x-heights.
OWN_ERROR = 0.08
SKILLED_FORGER = 0.25
SLOPPY_FORGER = 0.5
OWN_TREMOR = 0.004  # in x-heights
FORGER_TREMOR = 0.022
PEN_WIDTHS = (0.25, 0.42)  # millimetres
DARKNESSES = (0.7, 0.92)
FRACTION_BITS = 4  # of the coordinates that OpenCV draws


def _capital(rng: Generator) -> Array:
    """The aiming points of a large, looping first letter."""
    count = rng.integers(5, 9)
    turn = rng.uniform(0, 7) + np.cumsum(rng.uniform(1.2, 2.9, count)) * rng.choice([-1, 1])
    reach = rng.uniform(0.6, 1.2, count)
    return np.c_[1.4 + 1.6 * reach * np.cos(turn), 1.4 + 2.3 * reach * np.sin(turn)]


def _plan(rng: Generator) -> list[Array]:
    """The aiming points of each stroke: one or two words with capitals, and at times an underline."""
    strokes = []
    x = 0.0
    for _ in range(rng.choice([1, 2, 2, 2])):
        strokes.append(_capital(rng) + np.array([x, 0]))
        x += 2.8
        word = [np.array([[x, 0.1]])]
        for index in rng.integers(len(LETTERS), size=rng.integers(3, 7)):
            letter = np.array(LETTERS[index]) * rng.uniform(0.8, 1.3, 2)
            word.append(letter + rng.normal(0, 0.13, letter.shape) + [x, 0])
            x += letter[:, 0].max() + rng.uniform(0, 0.3)
        strokes.append(np.vstack([*word, [[x + rng.uniform(0.3, 1.5), rng.uniform(0, 1.2)]]]))
        x += 1.5
    if rng.random() < 0.5:
        strokes.append(np.c_[np.array([0.1, 0.5, 0.95]) * x, rng.uniform(-2.2, -0.6, 3)])
    return strokes


def traced(points: Array, overlap: float, rng: Generator) -> Array:
    """The pen's path (N, 2) past these aiming points. The more the moves `overlap`, the rounder it is."""
    moves = np.diff(points, axis=0)
    starts = np.arange(len(moves)) + rng.normal(0, 0.03, len(moves))
    since = np.linspace(0, len(moves) + 2, STEPS * (len(moves) + 2))[:, None] - starts
    done = 1 / (1 + (np.maximum(since, 1e-3) / 1.5) ** (-1.7 / overlap))  # close to the lognormal's integral
    return np.asarray(points[0] + done @ moves)


def _drift(count: int, scale: float, every: int, rng: Generator) -> Array:
    """Smooth noise (count, 2) of this scale, which changes direction about `every` so many steps."""
    knots = rng.normal(0, scale, (count // every + 2, 2))
    return cv2.resize(knots, (2, count), interpolation=cv2.INTER_CUBIC)


class Signer:
    """A made-up person. The same seed and attempt always give the same picture."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        rng = np.random.default_rng([seed, 0])
        self._plan = _plan(rng)
        self._overlap = rng.uniform(0.2, 0.3)
        # Width, slant, rise and height, in millimetres for each unit of the plan.
        self._shape = np.array(
            [[rng.uniform(1.9, 2.8), -rng.uniform(-0.1, 0.3)], [rng.uniform(-0.3, 1.3), -rng.uniform(2, 3)]]
        )

    def sign(self, attempt: int, dpi: int = 300) -> Grey:
        """A genuine signature on white, with a margin."""
        return self._write(np.random.default_rng([self.seed, 1, attempt]), dpi, OWN_ERROR, self._overlap, OWN_TREMOR)

    def forge(self, attempt: int, dpi: int = 300, error: float = SLOPPY_FORGER) -> Grey:
        """Somebody's imitation of it; a smaller `error` is a better forger."""
        rng = np.random.default_rng([self.seed, 2, attempt])
        return self._write(rng, dpi, error, self._overlap * rng.uniform(0.7, 1.1), FORGER_TREMOR)

    def _write(self, rng: Generator, dpi: int, error: float, overlap: float, tremor: float) -> Grey:
        shape = (self._shape + rng.normal(0, 0.03 + error / 4, (2, 2))) * dpi / MILLIMETRES_PER_INCH
        paths = []
        for points in self._plan:
            aim = points + rng.normal(0, error, points.shape) + _drift(len(points), 0.06 + error / 2, 6, rng)
            path = traced(aim + rng.normal(0, 0.1, 2), overlap, rng)
            paths.append((path + _drift(len(path), tremor, 3, rng)) @ shape)
        return _drawn(paths, dpi, rng)


def _drawn(paths: list[Array], dpi: int, rng: Generator) -> Grey:
    """The paths in some pen, on white with a margin. They are drawn at twice the size, for smooth edges."""
    points = np.vstack(paths)
    margin = dpi / 12
    corner = points.min(0) - margin
    width, height = (points.max(0) + margin - corner).astype(int)
    large = np.zeros((2 * height, 2 * width), np.uint8)
    lines = [((path - corner) * 2 * 2**FRACTION_BITS).astype(np.int32) for path in paths]
    pen = max(round(2 * rng.uniform(*PEN_WIDTHS) * dpi / MILLIMETRES_PER_INCH), 1)
    cv2.polylines(large, lines, False, 255, pen, shift=FRACTION_BITS)
    ink = cv2.GaussianBlur(cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA), (3, 3), 0.6)
    return 255 - cv2.convertScaleAbs(ink, alpha=rng.uniform(*DARKNESSES))
