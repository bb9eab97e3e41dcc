"""Match two signatures cell by cell, allowing for the stretch between one writing and the next."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, to_int8

ROWS = 12  # of cells on a canvas
COLUMNS = 24
DEPTH = 80  # numbers in a cell's descriptor
PLACES = np.indices((ROWS, COLUMNS), np.float32).reshape(2, -1).T
"""The row and column of each cell."""

# The cost of matching a cell with one that lies a cell's width away, before and after aligning.
ROAMING = np.float32(0.012)
ALIGNED = np.float32(0.03)
ROAMING_COST = ROAMING * ((PLACES[:, None] - PLACES) ** 2).sum(2)
STIFFNESS = 0.01  # the ridge that holds the stretch back
TRUST_GAIN = 3  # a match counts for the stretch by the exponential of this times its score
BUMPS = 6
BUMP_HEIGHT = 0.7
BUMP_WIDTH = 0.18  # twice the variance, where the canvas reaches from -1 to 1

POOL_CENTRES = np.array([(row, column) for row in (3.5, 7.5) for column in (4, 9, 14, 19)])
POOL_WIDTH = 16  # twice the variance, in cells


def _stretch_basis() -> Array:
    """(cells, terms): a stretch is affine, plus bumps along the line, since words and letters shift on their own."""
    y = PLACES[:, 0] / (ROWS / 2) - 1
    x = PLACES[:, 1] / (COLUMNS / 2) - 1
    bumps = BUMP_HEIGHT * np.exp(-((x[:, None] - np.linspace(-1, 1, BUMPS)) ** 2) / BUMP_WIDTH)
    return np.column_stack([np.ones_like(x), x, y, x * y, bumps]).astype(np.float32)


_STRETCHES = _stretch_basis()
_RIDGE = STIFFNESS * np.eye(_STRETCHES.shape[1], dtype=np.float32)
# With `_as_source`, these give the negative squared distance to each place as one matrix product.
_AS_TARGET = np.column_stack([PLACES, np.ones(len(PLACES), np.float32), (PLACES**2).sum(1)])


def _as_source(points: Array) -> Array:
    terms = np.empty((len(points), 4), np.float32)
    terms[:, :2] = 2 * points
    terms[:, 2] = -(points[:, 0] ** 2 + points[:, 1] ** 2)
    terms[:, 3] = -1
    return terms


_ROAMING_SOURCES = ROAMING * _as_source(PLACES)


class Cells(NamedTuple):
    """The K inked cells of a canvas."""

    place: Array  # (K,), an index into PLACES
    weight: Array  # (K,), summing to 1
    descriptor: Array  # (K, DEPTH), of unit length


class Match(NamedTuple):
    """How the cells of two signatures pair up."""

    distance: float
    cost: Array  # (K,): how badly each cell of the first signature is matched
    partners: Array  # (K,): the cell of the other signature that each is matched with
    partners_back: Array  # the same for the other signature's cells


def match(one: Cells, other: Cells) -> Match:
    """Each cell takes its best match, a smooth stretch is fitted to those, and the cells match again, both ways."""
    likeness = one.descriptor @ other.descriptor.T
    own_cells = np.arange(len(one.place))
    here = PLACES[one.place]
    targets = _AS_TARGET[other.place].T
    score = _ROAMING_SOURCES[one.place] @ targets
    score += likeness
    best = score.argmax(1)

    trust = one.weight * np.exp(TRUST_GAIN * score[own_cells, best])
    stretches = _STRETCHES[one.place]
    weighted = stretches.T * (trust / trust.sum())
    moves = PLACES[other.place[best]] - here
    shift = stretches @ np.linalg.solve(weighted @ stretches + _RIDGE, weighted @ moves)

    score = (ALIGNED * _as_source(here + shift)) @ targets
    score += likeness
    partners = score.argmax(1)
    partners_back = score.argmax(0)
    cost = 1 - score[own_cells, partners]
    cost_back = 1 - score[partners_back, np.arange(len(partners_back))]
    return Match(float(cost @ one.weight + cost_back @ other.weight) / 2, cost, partners, partners_back)


def pooled(cells: Cells) -> Array:
    """A coarse int8 summary for shortlists: the descriptors summed over 2 x 4 overlapping parts of the canvas."""
    squared_distances = ((PLACES[cells.place] - POOL_CENTRES[:, None]) ** 2).sum(2)
    sums = (np.exp(-squared_distances / POOL_WIDTH) * cells.weight) @ cells.descriptor
    sums /= np.sqrt(np.linalg.norm(sums, axis=1, keepdims=True)) + 1e-6
    return to_int8(sums.ravel())
