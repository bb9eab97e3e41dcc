"""Match two signatures cell by cell, allowing for the stretch between one writing and the next."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array

ROWS, COLUMNS, DEPTH = 12, 24, 80
# The cost of matching a cell with one that lies a cell's width away, before and after aligning.
ROAMING, ALIGNED = np.float32(0.012), np.float32(0.03)
STIFFNESS = 0.01

PLACES = np.indices((ROWS, COLUMNS), np.float32).reshape(2, -1).T
_Y, _X = (PLACES / [ROWS / 2, COLUMNS / 2] - 1).T
# The stretch is affine, plus bumps along the line, since words and letters shift on their own.
_BUMPS = 0.7 * np.exp(-((_X[:, None] - np.linspace(-1, 1, 6)) ** 2) / 0.18)
_STRETCHES = np.column_stack([np.ones_like(_X), _X, _Y, _X * _Y, _BUMPS]).astype(np.float32)
_RIDGE = STIFFNESS * np.eye(_STRETCHES.shape[1], dtype=np.float32)
ROAMING_COST = ROAMING * ((PLACES[:, None] - PLACES) ** 2).sum(2)


class Cells(NamedTuple):
    """The K inked cells of a canvas."""

    place: Array  # (K,), an index into PLACES
    weight: Array  # (K,), summing to 1
    descriptor: Array  # (K, DEPTH), of unit length


class Match(NamedTuple):
    distance: float
    cost: Array  # (K,): how badly each cell of the first signature is matched
    partners: Array  # (K,): the cell of the other signature that each is matched with
    partners_back: Array  # the same for the other signature's cells


def _nearness(one: Array, other: Array, penalty: np.float32) -> Array:
    """-penalty * squared distance between two sets of points, as one matrix product."""
    ones = np.ones(max(len(one), len(other)), np.float32)
    left = np.column_stack([2 * one, -(one * one).sum(1), -ones[: len(one)]])
    return np.asarray((penalty * left) @ np.vstack([other.T, ones[: len(other)], (other * other).sum(1)]))


def match(one: Cells, other: Cells) -> Match:
    """Each cell takes its best match, a smooth stretch is fitted to those, and the cells match again, both ways."""
    likeness = one.descriptor @ other.descriptor.T
    here, there, stretches = PLACES[one.place], PLACES[other.place], _STRETCHES[one.place]
    score = likeness + _nearness(here, there, ROAMING)
    best = score.argmax(1)
    trust = one.weight * np.exp(3 * score[np.arange(len(best)), best])
    weighted = stretches.T * (trust / trust.sum())
    shift = stretches @ np.linalg.solve(weighted @ stretches + _RIDGE, weighted @ (there[best] - here))
    score = likeness + _nearness(here + shift, there, ALIGNED)
    partners = score.argmax(1)
    cost = 1 - score[np.arange(len(partners)), partners]
    partners_back = score.argmax(0)
    cost_back = 1 - score[partners_back, np.arange(len(partners_back))]
    return Match(float(cost @ one.weight + cost_back @ other.weight) / 2, cost, partners, partners_back)


def pooled(cells: Cells) -> Array:
    """A coarse int8 summary for shortlists: the descriptors summed over 2 x 4 overlapping parts of the canvas."""
    centres = np.array([(y, x) for y in (3.5, 7.5) for x in (4, 9, 14, 19)])
    share = np.exp(-((PLACES[cells.place] - centres[:, None]) ** 2).sum(2) / 16) * cells.weight
    sums = share @ cells.descriptor
    sums /= np.sqrt(np.linalg.norm(sums, axis=1, keepdims=True)) + 1e-6
    return np.asarray((sums * (127 / max(np.abs(sums).max(), 1e-6))).round().astype(np.int8).ravel())
