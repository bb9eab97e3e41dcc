"""Recognise a copy of a handwritten page: the anchors of the original are found again in their old arrangement."""

import cv2
import numpy as np

from edge.arrays import Array
from edge.judges.handwriting.hand import HAND, PlacedShapes

COPIED_SHARE = 0.25  # of the anchors; on `train`, copies show 0.3 and more, and a hand's other pages under 0.1
PLACE_TOLERANCE = 3.5  # steps of the outline
RANSAC_DRAWS = 200
LEAST_AREA_RATIO = 0.3  # a map that shrinks the page further has only piled the anchors on one spot

# This is the stored format of a trace.
ANCHORS_ALONE = np.dtype([(field, HAND[field]) for field in ("anchors", "places")])


def anchors_of(hand: Array) -> Array:
    """Return the part of a HAND record that `is_copy_of` needs, as an ANCHORS_ALONE record."""
    return np.array((hand["anchors"], hand["places"]), ANCHORS_ALONE)


def is_copy_of(shapes: PlacedShapes, original: np.void) -> bool:
    """Tell whether a page's shapes repeat `original`, a HAND or ANCHORS_ALONE record, at any turn and zoom."""
    most_alike = (original["anchors"].astype(np.float32) @ shapes.descriptors.T).argmax(1)
    matrix, fits = cv2.estimateAffinePartial2D(
        original["places"].astype(np.float32),
        shapes.places[most_alike],
        ransacReprojThreshold=PLACE_TOLERANCE,
        maxIters=RANSAC_DRAWS,
    )
    if matrix is None or np.linalg.det(matrix[:, :2]) < LEAST_AREA_RATIO:
        return False
    return bool(fits.mean() >= COPIED_SHARE)
