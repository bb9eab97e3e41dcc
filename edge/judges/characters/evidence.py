"""Compare two rows character by character, for the decision network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.vlad import unit

EVIDENCE = (
    "pooled style",
    "pooled style of shared characters",
    "style of counterparts",
    "best style",
    "style distance",
    "direction index",
    "wigner",
    "moments",
    "size",
    "fewer cells",
    "more cells",
    "familiarity",
    "departure",
    "consistency",
)
MOST_COUNTED = 8  # more cells than this add no confidence


class Rows(NamedTuple):
    """B rows of cells, padded to one length by repeating them. `shares` (B, n) is 0 for the padding."""

    shares: Array
    styles: Array
    lengths: Array
    familiarity: Array
    directions: Array
    wigner: Array
    moments: Array

    @classmethod
    def of(cls, rows: Sequence[Array]) -> Rows:
        counts = np.array([len(row) for row in rows])[:, None]
        places = np.arange(counts.max())
        cells = np.frombuffer(b"".join(row.tobytes() for row in rows), rows[0].dtype)  # concatenate is slow on records
        index = np.cumsum(counts)[:, None] - counts + places % counts
        styles, directions, wigner = (
            unit(cells[n].astype(np.float32))[index] for n in ("style", "direction", "wigner")
        )
        lengths, familiarity, moments = (cells[name][index] for name in ("length", "familiarity", "moments"))
        shares = ((places < counts) / counts).astype(np.float32)
        return cls(shares, styles, lengths, familiarity, directions, wigner, moments)

    def mean(self, values: Array) -> Array:
        return np.asarray((self.shares * values).sum(1))

    def pooled(self, weights: Array | float = 1) -> Array:
        return np.asarray(((self.shares * weights)[:, None] @ self.styles)[:, 0])


def _products(one: Array, other: Array) -> Array:
    return np.asarray(one @ other.swapaxes(1, 2))


def likeness(one: Rows, other: Rows) -> Array:
    """(B, n, m): how far two cells look like the same character, whoever wrote them."""
    return _products(one.directions, other.directions)


def evidence(one: Rows, other: Rows) -> Array:
    """(B, F), in the order of EVIDENCE. `one` may be a single row."""
    alike, cosines = likeness(one, other), _products(one.styles, other.styles)
    # A cell that has no counterpart on the other side hardly counts.
    ours, theirs = (np.exp(6 * (alike.max(axis) - alike.max((1, 2))[:, None])) for axis in (2, 1))

    def both_ways(table: Array) -> Array:
        """Each cell takes its best partner."""
        return (
            np.asarray(
                one.mean(ours * table.max(2)) / one.mean(ours) + other.mean(theirs * table.max(1)) / other.mean(theirs)
            )
            / 2
        )

    a, b = one.lengths[:, :, None], other.lengths[:, None]
    distances = np.log(np.maximum(a * a + b * b - 2 * a * b * cosines, 0.2 * a * b) + 1e-6)
    apart = one.moments[:, :, None] - other.moments[:, None]
    counts = [np.log(np.minimum(1 / rows.shares[:, 0], MOST_COUNTED)) for rows in (one, other)]
    pooled = one.pooled(), other.pooled()
    columns = [
        (unit(pooled[0]) * unit(pooled[1])).sum(1),
        (unit(one.pooled(ours)) * unit(other.pooled(theirs))).sum(1),
        both_ways(cosines),
        cosines.max((1, 2)),
        both_ways(-distances),
        both_ways(alike),
        both_ways(_products(one.wigner, other.wigner)),
        both_ways(-np.sqrt(np.linalg.norm(apart[..., 2:], axis=3))),
        both_ways(-np.sqrt(np.linalg.norm(apart[..., :2], axis=3))),
        np.minimum(*counts),
        np.maximum(*counts),
        one.mean(one.familiarity) + other.mean(other.familiarity),
        one.mean(np.log(one.lengths + 1e-6)) + other.mean(np.log(other.lengths + 1e-6)),
        np.linalg.norm(pooled[0], axis=1) * np.linalg.norm(pooled[1], axis=1),
    ]
    return np.stack(columns, axis=1).astype(np.float32)
