"""Three-ray junctions, described by the clusters that their angles fall into."""

import cv2
import numpy as np

from edge.arrays import Array
from edge.features.trapezoids import Strokes

HARMONICS = np.array([1, 2, 3])
HARMONIC_SCALES = np.array([1, 1.5, 2])  # the higher ones are less steady, and count less
MEMBERSHIP_SHARPNESS = 2
PRIOR_COUNT = 0.1  # for each cluster, so that ink without junctions has a histogram too


def junction_shapes(strokes: Strokes, line_angle: float) -> Array:
    """(J, 6): the rays' first three circular harmonics, which do not depend on the rays' order."""
    rays = strokes.rays_at(3).directions * np.exp(-1j * line_angle)
    harmonics = (rays[..., None] ** HARMONICS).sum(1) / HARMONIC_SCALES
    return np.hstack([harmonics.real, harmonics.imag]).astype(np.float32)


def cluster(shapes: Array, count: int) -> Array:
    """A codebook of `count` typical shapes, by seeded k-means."""
    cv2.setRNGSeed(0)
    until = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
    return np.asarray(cv2.kmeans(shapes, count, None, until, 2, cv2.KMEANS_PP_CENTERS)[2])  # type: ignore[call-overload]


def junction_histogram(shapes: Array, codebook: Array) -> Array:
    """How often each cluster occurs, summing to 1. A junction between clusters counts partly for each."""
    distance = ((shapes[:, None] - codebook) ** 2).sum(2)
    membership = np.exp(MEMBERSHIP_SHARPNESS * (distance.min(1, keepdims=True) - distance))
    counts = (membership / membership.sum(1, keepdims=True)).sum(0) + PRIOR_COUNT
    return np.asarray(counts / counts.sum())
