"""Lay a blank over a scan of it, although paper buckles, folds and slips in the rollers."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey

GRID = 16  # pixels between the points at which a bend is computed
FEWEST_ANCHORS = 4
STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03


class Bend(NamedTuple):
    """A smooth shift of every point, known from how far some anchors have moved."""

    anchors: Array
    weights: Array
    reach: float
    """The distance in pixels over which an anchor's shift fades."""

    def at(self, points: Array) -> Array:
        """The shifts (N, 2) of the points (N, 2)."""
        return np.asarray(_closeness(points, self.anchors, self.reach) @ self.weights)

    def undone(self, picture: Grey, direction: int = 1) -> Grey:
        """The second of the two pictures, moved onto the first; or with direction -1, the first onto the second."""
        height, width = picture.shape
        rows, columns = -(-height // GRID), -(-width // GRID)
        middles = (np.mgrid[:rows, :columns][::-1].reshape(2, -1).T + 0.5) * GRID - 0.5
        coarse = (middles + direction * self.at(middles)).astype(np.float32).reshape(rows, columns, 2)
        # One more point on every side, so that the interpolation is right up to the edges.
        coarse = np.pad(coarse, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        sources = cv2.resize(coarse, None, fx=GRID, fy=GRID)[GRID : GRID + height, GRID : GRID + width]
        return cv2.remap(picture, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _closeness(points: Array, anchors: Array, reach: float) -> Array:
    points = (points / reach).astype(np.float32)
    anchors = (anchors / reach).astype(np.float32)
    squared = (points**2).sum(1)[:, None] + (anchors**2).sum(1) - 2 * points @ anchors.T
    return np.asarray(1 / (1 + squared))


def tracked(blank: Grey, scan: Grey, anchors: Array, window: int, levels: int) -> tuple[Array, Array]:
    """The anchors of the blank that are found again in the scan, and where. Both pictures are darkness."""
    if not len(anchors):
        return anchors, anchors
    found, seen, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        blank, scan, anchors, None, winSize=(window, window), maxLevel=levels, criteria=STOP
    )
    kept = (seen.ravel() > 0) & (np.abs(found - anchors).max(1) < window * 2**levels / 3)
    return anchors[kept], found[kept]


def bend_through(anchors: Array, shifts: Array, reach: float, tolerance: float) -> Bend:
    """The smooth bend that fits most shifts to within about `tolerance` pixels; handwriting misleads the rest."""
    if len(anchors) < FEWEST_ANCHORS:
        return Bend(np.zeros((0, 2)), np.zeros((0, 2)), reach)
    closeness = _closeness(anchors, anchors, reach)
    fitted = np.median(shifts, axis=0)
    for slack in (6, 2, 1):
        misfit = ((shifts - fitted) ** 2).sum(1) / (slack * tolerance) ** 2
        weights = np.linalg.solve(closeness + np.diag(0.03 * slack * (1 + misfit) ** 2), shifts)
        fitted = closeness @ weights
    return Bend(anchors, weights, reach)
