"""Sum many local descriptors into one vector: how they depart from the typical shapes of a codebook (VLAD)."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array

SHARPNESS = 15  # of the softmax that shares a descriptor out among the nearest shapes
DIMENSIONS = 32  # principal components that are kept of a descriptor
WHITENING = 0.25  # each component is divided by this power of its variance; 0.5 would whiten fully
KMEANS_ROUNDS = 12


def unit(vectors: Array) -> Array:
    """Return the vectors along the last axis scaled to length 1. A vector of zeros stays so."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / (lengths[..., None] + 1e-9))


class Codebook(NamedTuple):
    """The typical shapes of one kind of descriptor, and the projection under which they are compared."""

    mean: Array
    """(F,): the mean descriptor."""
    axes: Array
    """(F, DIMENSIONS): the principal axes."""
    shapes: Array
    """(S, D): the cluster centres of the reduced descriptors."""

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array], name: str) -> Codebook:
        """Return the codebook that `to_tables` stored under `name`."""
        return cls(tables[f"{name}.mean"], tables[f"{name}.axes"], tables[f"{name}.shapes"])

    def to_tables(self, name: str) -> dict[str, Array]:
        """Return the arrays under the keys that they have in a model file."""
        return {f"{name}.{field}": table for field, table in self._asdict().items()}

    @classmethod
    def fit(cls, descriptors: Array, count: int, places: Array | None = None) -> Codebook:
        """Find `count` typical shapes among `descriptors` (n, F) by seeded k-means. For `places`, see `reduce`."""
        variances, axes = np.linalg.eigh(np.cov(descriptors.T))
        whitened_axes = axes / np.abs(variances) ** WHITENING
        strongest_axes = whitened_axes[:, ::-1][:, :DIMENSIONS].astype(np.float32)
        projection = cls(descriptors.mean(0), strongest_axes, shapes=np.empty(0))

        reduced = projection.reduce(descriptors, places)
        cv2.setRNGSeed(0)
        until = (cv2.TERM_CRITERIA_MAX_ITER, KMEANS_ROUNDS, 0)
        _, _, shapes = cv2.kmeans(reduced, count, None, until, 1, cv2.KMEANS_RANDOM_CENTERS)  # type: ignore[call-overload]
        return projection._replace(shapes=shapes)

    def reduce(self, descriptors: Array, places: Array | None = None) -> Array:
        """Return the descriptors (n, F) as unit vectors of DIMENSIONS numbers.

        Where it matters where a shape occurs, give its `places` (n, 2), which are appended.
        """
        reduced = unit(descriptors @ self.axes - self.mean @ self.axes)
        if places is None:
            return reduced
        return np.hstack([reduced, places])

    def departures(self, reduced: Array) -> Array:
        """Return (S, D): for each shape, the sum of how the descriptors near it differ from it.

        A shape that occurs often weighs only by the root of its count.
        """
        closeness = self.shapes @ reduced.T - (self.shapes**2).sum(1, keepdims=True) / 2
        shares = np.exp(SHARPNESS * (closeness - closeness.max(0)))
        shares /= shares.sum(0)
        counts = shares.sum(1, keepdims=True)
        return np.asarray((shares @ reduced - counts * self.shapes) / np.sqrt(counts + 1))
