"""Sum many local descriptors into one vector: how they depart from the typical shapes of a codebook (VLAD)."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array

SHARPNESS = 15  # how firmly a descriptor is given to its nearest shape
DIMENSIONS = 32


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-9))


def quantised(vectors: Array) -> Array:
    """int8, each vector scaled to the full range."""
    return np.asarray((vectors * (127 / (np.abs(vectors).max(-1, keepdims=True) + 1e-9))).round().astype(np.int8))


class Codebook(NamedTuple):
    mean: Array
    axes: Array
    shapes: Array

    @classmethod
    def named(cls, tables: Mapping[str, Array], name: str) -> Codebook:
        return cls(*(tables[f"{name}.{field}"] for field in cls._fields))

    def tables(self, name: str) -> dict[str, Array]:
        return {f"{name}.{field}": table for field, table in self._asdict().items()}

    @classmethod
    def learnt(cls, descriptors: Array, count: int, places: Array | None = None) -> Codebook:
        variances, axes = np.linalg.eigh(np.cov(descriptors.T))
        axes = (axes / np.abs(variances) ** 0.25)[:, ::-1][:, :DIMENSIONS].astype(np.float32)
        book = cls(descriptors.mean(0), axes, np.empty(0))
        reduced = book.reduce(descriptors, places)
        cv2.setRNGSeed(0)
        until = (cv2.TERM_CRITERIA_MAX_ITER, 12, 0)
        shapes = cv2.kmeans(reduced, count, None, until, 1, cv2.KMEANS_RANDOM_CENTERS)[2]  # type: ignore[call-overload]
        return book._replace(shapes=shapes)

    def reduce(self, descriptors: Array, places: Array | None = None) -> Array:
        """Shorter unit descriptors, with their `places` (n, 2) appended where it matters where a shape occurs."""
        reduced = unit(descriptors @ self.axes - self.mean @ self.axes)
        return reduced if places is None else np.hstack([reduced, places])

    def departures(self, reduced: Array) -> Array:
        """(shapes, dimensions). A shape that occurs often weighs only by the root of that."""
        likeness = self.shapes @ reduced.T - (self.shapes**2).sum(1, keepdims=True) / 2
        shares = np.exp(SHARPNESS * (likeness - likeness.max(0)))
        shares /= shares.sum(0)
        counts = shares.sum(1, keepdims=True)
        return np.asarray((shares @ reduced - counts * self.shapes) / np.sqrt(counts + 1))
