"""How far apart two signatures are, by each of the methods."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.elastic import match
from edge.features.local_strokes import LOCAL_GROUPS
from edge.features.signature_measures import GROUPS
from edge.judges.signature.traits import Traits, tables

DISTANCES = ("descriptors", *GROUPS, *(f"local {name}" for name in LOCAL_GROUPS))
FARTHEST_MEASURE = 5  # times a measure's usual change; one odd measure must not outweigh its group


class CellPairs(NamedTuple):
    """One signature's cells, each paired with a cell of another."""

    distances: Array
    """One for each of DISTANCES."""
    costs: Array
    """How badly each cell of the first is matched."""
    partners: Array
    """For each cell of the first, its partner's index in the other."""
    partners_back: Array
    """The same for each cell of the other."""


def _averaging(groups: dict[str, int]) -> Array:
    """The matrix that takes the mean of each group of consecutive values; `groups` has their sizes."""
    sizes = np.array(list(groups.values()))
    return np.repeat(np.diag(1 / sizes), sizes, axis=0).astype(np.float32)


_WHOLE_MEANS = _averaging(GROUPS)
_LOCAL_MEANS = _averaging(LOCAL_GROUPS)


def pair(one: Traits, other: Traits) -> CellPairs:
    """Match two signatures elastically, and compare their strokes as wholes and at the places that were paired."""
    found = match(one.cells, other.cells)
    whole = np.minimum(np.abs(one.measures - other.measures) / tables()["scales"], FARTHEST_MEASURE)
    local = one.cells.weight @ np.abs(one.local - other.local[found.partners])
    distances = np.concatenate([[found.distance], whole @ _WHOLE_MEANS, local @ _LOCAL_MEANS])
    return CellPairs(distances, found.cost, found.partners, found.partners_back)
