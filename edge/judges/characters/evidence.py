"""Compare two rows character by character, for the decision network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.glyphs import SIZE_MOMENTS
from edge.features.vlad import unit

# The decision network's inputs, in order.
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
MOST_COUNTED_CELLS = 8  # more than this add no confidence
COUNTERPART_SHARPNESS = 6  # how fast a cell's weight falls as its best likeness falls short of the row's best
LEAST_DISTANCE = 0.2  # squared, over the product of two styles' lengths; it keeps the log finite for a copy


class Rows(NamedTuple):
    """B rows of cells, padded to one length n by repeating them. The fields are those of CELL, as (B, n, ...)."""

    shares: Array
    """(B, n): each cell's weight in its row, and 0 for the padding."""
    styles: Array
    lengths: Array
    familiarity: Array
    directions: Array
    wigner: Array
    moments: Array

    @classmethod
    def of(cls, rows: Sequence[Array]) -> Rows:
        """Unpack and pad rows of CELL records. No row may be empty."""
        cells = np.frombuffer(b"".join(row.tobytes() for row in rows), rows[0].dtype)  # concatenate is slow on records
        counts = np.array([len(row) for row in rows])[:, None]
        starts = np.cumsum(counts)[:, None] - counts
        places = np.arange(counts.max())
        index = starts + places % counts
        return cls(
            shares=((places < counts) / counts).astype(np.float32),
            styles=unit(cells["style"].astype(np.float32))[index],
            lengths=cells["length"][index],
            familiarity=cells["familiarity"][index],
            directions=unit(cells["direction"].astype(np.float32))[index],
            wigner=unit(cells["wigner"].astype(np.float32))[index],
            moments=cells["moments"][index],
        )

    def mean(self, values: Array) -> Array:
        """Return (B,): the mean of `values` (B, n) over each row's own cells."""
        return np.asarray((self.shares * values).sum(1))

    def pooled_style(self, weights: Array | float = 1) -> Array:
        """Return (B, style): the mean of each row's styles, each times its weight."""
        return np.asarray(((self.shares * weights)[:, None] @ self.styles)[:, 0])

    def log_cell_count(self) -> Array:
        """Return (B,): the log of the number of cells that add confidence."""
        return np.log(np.minimum(1 / self.shares[:, 0], MOST_COUNTED_CELLS))


def _products(one: Array, other: Array) -> Array:
    return np.asarray(one @ other.swapaxes(1, 2))


def likeness(one: Rows, other: Rows) -> Array:
    """Return (B, n, m): how far two cells look like the same character, whoever wrote them."""
    return _products(one.directions, other.directions)


def _log_style_distances(one: Rows, other: Rows, cosines: Array) -> Array:
    """Return (B, n, m): the logs of the squared distances between styles at their true lengths."""
    ours = one.lengths[:, :, None]
    theirs = other.lengths[:, None]
    squared = ours * ours + theirs * theirs - 2 * ours * theirs * cosines
    return np.log(np.maximum(squared, LEAST_DISTANCE * ours * theirs) + 1e-6)


def evidence(one: Rows, other: Rows) -> Array:
    """Return (B, F): the evidence on each pair of rows, in the order of EVIDENCE. `one` may be a single row."""
    alike = likeness(one, other)
    # A cell that has no counterpart on the other side hardly counts.
    best_alike = alike.max((1, 2))[:, None]
    our_weights = np.exp(COUNTERPART_SHARPNESS * (alike.max(2) - best_alike))
    their_weights = np.exp(COUNTERPART_SHARPNESS * (alike.max(1) - best_alike))

    def with_best_partners(scores: Array) -> Array:
        """Let each cell take its best score (B, n, m) against the other row, and average over both rows."""
        ours = one.mean(our_weights * scores.max(2)) / one.mean(our_weights)
        theirs = other.mean(their_weights * scores.max(1)) / other.mean(their_weights)
        return np.asarray(ours + theirs) / 2

    cosines = _products(one.styles, other.styles)
    moment_gaps = one.moments[:, :, None] - other.moments[:, None]
    shape_gaps = np.linalg.norm(moment_gaps[..., SIZE_MOMENTS:], axis=3)
    size_gaps = np.linalg.norm(moment_gaps[..., :SIZE_MOMENTS], axis=3)
    our_style = one.pooled_style()
    their_style = other.pooled_style()
    our_shared_style = one.pooled_style(our_weights)
    their_shared_style = other.pooled_style(their_weights)
    columns = {
        "pooled style": (unit(our_style) * unit(their_style)).sum(1),
        "pooled style of shared characters": (unit(our_shared_style) * unit(their_shared_style)).sum(1),
        "style of counterparts": with_best_partners(cosines),
        "best style": cosines.max((1, 2)),
        "style distance": with_best_partners(-_log_style_distances(one, other, cosines)),
        "direction index": with_best_partners(alike),
        "wigner": with_best_partners(_products(one.wigner, other.wigner)),
        "moments": with_best_partners(-np.sqrt(shape_gaps)),
        "size": with_best_partners(-np.sqrt(size_gaps)),
        "fewer cells": np.minimum(one.log_cell_count(), other.log_cell_count()),
        "more cells": np.maximum(one.log_cell_count(), other.log_cell_count()),
        "familiarity": one.mean(one.familiarity) + other.mean(other.familiarity),
        "departure": one.mean(np.log(one.lengths + 1e-6)) + other.mean(np.log(other.lengths + 1e-6)),
        "consistency": np.linalg.norm(our_style, axis=1) * np.linalg.norm(their_style, axis=1),
    }
    return np.stack([columns[name] for name in EVIDENCE], axis=1).astype(np.float32)
