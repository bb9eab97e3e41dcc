"""Follow small shifts between a blank and a scan of it: paper buckles, folds and slips in the rollers."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey

WEAKEST_CORNER = 4e-4  # the smaller eigenvalue of the gradients around an anchor, as OpenCV scales it
CORNER_WINDOW = 7  # pixels, at half size
TRACKING_ENDS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)  # steps; pixels
TRUSTED_REACH = 1 / 3  # of the coarsest tracking window; an anchor that moved further has lost its place
FEWEST_ANCHORS = 4
SLACKS = (6, 2, 1)  # times the tolerance, in successive fits; each trusts the misfits of the one before less
STIFFNESS = 0.03  # the ridge of the last fit
GRID = 16  # pixels between the points at which a bend is computed


class Tracking(NamedTuple):
    """How anchors are sought, and how smooth the bend through them is. Lengths are in pixels."""

    window: int
    """The side of the square around an anchor that is compared."""
    levels: int
    """How often both pictures are halved to follow larger shifts."""
    reach: float
    """The distance over which an anchor's shift fades."""
    tolerance: float
    """By how much the bend may miss an anchor."""


class Bend(NamedTuple):
    """A smooth shift of every point from a blank to its scan, known from how far some anchors have moved."""

    anchors: Array
    weights: Array
    reach: float

    def at(self, points: Array) -> Array:
        """Return the shifts (N, 2) of the points (N, 2)."""
        return np.asarray(_closeness(points, self.anchors, self.reach) @ self.weights)

    def moved_by(self, offset: Array) -> Bend:
        """Return the same bend for pictures in which every point has its coordinates plus `offset`."""
        return self._replace(anchors=self.anchors + offset)

    def onto_blank(self, scan: Grey) -> Grey:
        """Return the scan, moved so that its print lies on the blank's."""
        return self._resampled(scan, direction=1)

    def onto_scan(self, blank: Grey) -> Grey:
        """Return the blank, moved so that its print lies on the scan's."""
        return self._resampled(blank, direction=-1)

    def _resampled(self, picture: Grey, direction: int) -> Grey:
        height, width = picture.shape
        # One more point on every side, so that the interpolation is right up to the edges.
        xs = np.arange(-GRID, width + GRID, GRID, dtype=np.float32) + (GRID - 1) / 2
        ys = np.arange(-GRID, height + GRID, GRID, dtype=np.float32) + (GRID - 1) / 2
        grid = np.stack(np.meshgrid(xs, ys), axis=-1)
        coarse = grid + direction * self.at(grid.reshape(-1, 2)).astype(np.float32).reshape(grid.shape)
        source_x, source_y = (
            cv2.resize(plane, None, fx=GRID, fy=GRID)[GRID : GRID + height, GRID : GRID + width]
            for plane in cv2.split(coarse)
        )
        return cv2.remap(picture, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def anchors_in(dark: Grey, cell: int) -> Array:
    """Return float32 (N, 2): in each cell of this side with print, the point whose surroundings fix a position best."""
    half_size = cv2.resize(dark, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    strength = cv2.cornerMinEigenVal(half_size, CORNER_WINDOW)
    side = cell // 2
    rows = half_size.shape[0] // side
    columns = half_size.shape[1] // side
    grid: Array = strength[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)
    cells = grid.reshape(rows, columns, side * side)
    row, column = np.nonzero(cells.max(axis=2, initial=0) > WEAKEST_CORNER)
    down, across = np.divmod(cells[row, column].argmax(axis=1), side)
    return 2 * np.column_stack([column * side + across, row * side + down]).astype(np.float32)


def tracked(blank: Grey, scan: Grey, anchors: Array, tracking: Tracking) -> tuple[Array, Array]:
    """Return the anchors of the blank that are found again in the scan, and where. Both pictures are darkness."""
    if not len(anchors):
        return anchors, anchors
    window = (tracking.window, tracking.window)
    found, is_seen, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        blank, scan, anchors, None, winSize=window, maxLevel=tracking.levels, criteria=TRACKING_ENDS
    )
    longest_shift = TRUSTED_REACH * tracking.window * 2**tracking.levels
    kept = (is_seen.ravel() > 0) & (np.abs(found - anchors).max(axis=1) < longest_shift)
    return anchors[kept], found[kept]


def bend_through(anchors: Array, found: Array, tracking: Tracking) -> Bend:
    """Fit the smooth bend that takes most anchors to where they were found; handwriting misleads the rest."""
    if len(anchors) < FEWEST_ANCHORS:
        return Bend(np.zeros((0, 2)), np.zeros((0, 2)), tracking.reach)
    shifts = found - anchors
    closeness = _closeness(anchors, anchors, tracking.reach)
    fitted = np.median(shifts, axis=0)
    for slack in SLACKS:
        misfit = ((shifts - fitted) ** 2).sum(axis=1) / (slack * tracking.tolerance) ** 2
        distrust = STIFFNESS * slack * (1 + misfit) ** 2
        weights = np.linalg.solve(closeness + np.diag(distrust), shifts)
        fitted = closeness @ weights
    return Bend(anchors, weights, tracking.reach)


def bend_between(blank: Grey, scan: Grey, cell: int, tracking: Tracking) -> Bend:
    """Measure the bend between two pictures of darkness, with one anchor in each cell of this side."""
    anchors, found = tracked(blank, scan, anchors_in(blank, cell), tracking)
    return bend_through(anchors, found, tracking)


def _closeness(points: Array, anchors: Array, reach: float) -> Array:
    """(points, anchors): 1 / (1 + squared distance), with distances in units of `reach`."""
    points = (points / reach).astype(np.float32)
    anchors = (anchors / reach).astype(np.float32)
    table = points @ (-2 * anchors.T)
    table += (points**2).sum(axis=1)[:, None]
    table += (anchors**2).sum(axis=1) + 1
    return np.asarray(np.reciprocal(table, out=table))
