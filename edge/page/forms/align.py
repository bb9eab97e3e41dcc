"""Lay a blank over a scan, and measure how much of its print the scan shows."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Box, Grey
from edge.page.forms.blank import BLANK_DPI, VIEW_SHRINK, Blank
from edge.page.forms.landmarks import SCAN_SIZES, LandmarkPairs, find_landmarks
from edge.page.forms.register import Bend, bend_through, tracked
from edge.page.geometry import box_around, corners_of, magnification, mapped, resizing, window_on
from edge.page.outline import flattened
from edge.page.sheet import Page, Zone

OVERVIEW_PIXELS = 540_000  # A4 at 75 dpi: a quarter of the usual scan's width, which is quick to reach
SCAN_LANDMARKS = 700
FEWEST_PAIRS = 12
VIEW_DPI = BLANK_DPI / VIEW_SHRINK
FIELD_SURROUNDINGS = 0.3  # inches
MOST_CORRECTIONS = 3
SETTLED = 4  # pixels of the view; a map that is off by less needs only the bend
FAINTEST_PRINT = 0.35  # of the darkness that the blank leads to expect; fainter print counts as absent


class Overview:
    """A sheet's darkness at a low resolution, and its landmarks."""

    def __init__(self, page: Page) -> None:
        self.sheet = flattened(page.grey)
        self.zoom = min(math.sqrt(OVERVIEW_PIXELS / math.prod(self.sheet.size)), 1)
        if 0.21 < self.zoom < 0.29:
            self.zoom = 0.25
        self.dark, self.to_page = self.sheet.darkness_at(self.zoom)
        self.landmarks = find_landmarks(self.dark, SCAN_LANDMARKS, SCAN_SIZES)


@dataclass(frozen=True)
class Alignment:
    """A blank laid over a scan.

    The shares are of the blank's firm print. Handwriting adds ink but never takes any away, so it changes none of them.
    """

    blank: Blank
    from_view: Array
    """(3, 3): from the blank's view, once it is bent, to pixels of `Page.grey`."""
    bend: Bend
    page_shape: tuple[int, ...]
    in_view: float
    """The share that lies within the scan."""
    absent: float
    """The share of that which the scan lacks."""
    absent_by_a_field: float
    """The same around the field where it is largest."""
    print_likeness: float
    """The correlation of scan and blank where the blank has print."""
    likeness: float
    """The same over the whole page."""

    def on_page(self, points: Array) -> Array:
        """Where points (N, 2) of the blank lie in `Page.grey`."""
        in_view = mapped(np.linalg.inv(self.blank.from_view), points)
        return mapped(self.from_view, in_view + self.bend.at(in_view))

    def box_on_page(self, zone: Zone) -> Box:
        return box_around(self.on_page(corners_of(self.blank.edges_of(zone))), self.page_shape)


def _agreeing(matrix: Array, start: Array, end: Array, tolerance: float) -> Array:
    return np.asarray(np.linalg.norm(mapped(matrix, start) - end, axis=1) < tolerance)


def _simplest_map(start: Array, end: Array, tolerance: float) -> Array | None:
    """The affine map that fits most pairs, or a perspective one if that fits clearly more.

    Pairs from one part of a page would allow a false perspective, which is far off in all other parts.
    """
    if len(start) < FEWEST_PAIRS:
        return None
    affine, fitting = cv2.estimateAffine2D(start, end, ransacReprojThreshold=tolerance, maxIters=150, refineIters=3)
    if affine is None:
        return None
    if fitting.mean() < 0.8:
        perspective, more = cv2.findHomography(start, end, cv2.RANSAC, tolerance, maxIters=100)
        if perspective is not None and more.sum() > 1.2 * fitting.sum() + 3:
            return perspective
    return np.vstack([affine, [0, 0, 1]])


def rough_map(pairing: LandmarkPairs) -> tuple[Array, int]:
    """The map from the blank to the overview that most pairs agree on, and their number."""
    on_blank, on_scan = pairing.on_blank, pairing.on_scan
    if len(on_blank) < FEWEST_PAIRS:
        return np.eye(3), 0
    # A similarity needs only two right pairs, and so is found among many more wrong ones.
    similarity, _ = cv2.estimateAffinePartial2D(
        on_blank, on_scan, ransacReprojThreshold=10, maxIters=500, refineIters=0
    )
    matrix: Array | None = None if similarity is None else np.vstack([similarity, [0, 0, 1]])
    for tolerance in (30, 10):
        if matrix is not None:
            near = _agreeing(matrix, on_blank, on_scan, tolerance)
            matrix = _simplest_map(on_blank[near], on_scan[near], 3)
    if matrix is None or np.linalg.det(matrix / matrix[2, 2]) <= 0:
        return np.eye(3), 0
    return matrix, int(_agreeing(matrix, on_blank, on_scan, 3).sum())


def _correlation(first: Grey, second: Grey, where: Grey | None = None) -> float:
    """Of the whole pictures, or of the pixels `where` is not zero."""
    mean, spread = cv2.meanStdDev(first, mask=where)
    other_mean, other_spread = cv2.meanStdDev(second, mask=where)
    product = cv2.mean(cv2.multiply(first, second, dtype=cv2.CV_16U), where)[0]
    return float((product - mean.item() * other_mean.item()) / (spread.item() * other_spread.item() + 1e-6))


def _registered(blank: Blank, source: Grey, to_source: Array) -> tuple[Array, Bend, Grey]:
    """Correct the map from the blank's view until the rest is a small bend. Also gives the scan, laid on the blank."""
    size = blank.view.shape[1], blank.view.shape[0]
    for corrections in range(MOST_CORRECTIONS + 1):
        scan = window_on(source, to_source, size, outside=0)
        anchors, found = tracked(blank.view, scan, blank.anchors, window=15, levels=2)
        if corrections == MOST_CORRECTIONS or np.count_nonzero(np.abs(found - anchors) > SETTLED) < 0.1 * len(anchors):
            break
        correction = _simplest_map(anchors, found, 2.5)
        if correction is None:
            break
        to_source = to_source @ correction
    bend = bend_through(anchors, found - anchors, reach=2.5 * VIEW_DPI, tolerance=0.5)
    return to_source, bend, bend.undone(scan)


def aligned(blank: Blank, overview: Overview, rough: Array) -> Alignment | None:
    """Refine a rough map from the blank to the overview; None if it is absurd."""
    to_overview = rough @ blank.from_view
    zoom = magnification(to_overview, np.array(blank.view.shape[::-1]) / 2)
    if not 0.15 < zoom < 8:
        return None
    source, to_page = overview.dark, overview.to_page
    if zoom < 0.8:  # a small form on a large bed
        source, to_page = overview.sheet.darkness_at(min(overview.zoom / zoom, 1))
    to_source, bend, scan = _registered(blank, source, resizing(overview.dark, source) @ to_overview)

    frame = mapped(np.linalg.inv(to_source), corners_of(np.r_[3, 3, np.subtract(source.shape[::-1], 4)]))
    firm = blank.firm & cv2.fillConvexPoly(np.zeros_like(scan), frame.clip(-1e4, 1e4).astype(np.int32), 1).view(bool)
    in_view = np.count_nonzero(firm)
    if not in_view:
        return None
    printed = cv2.dilate(firm.view(np.uint8), np.ones((3, 3), np.uint8))
    strength = min(cv2.mean(scan, printed)[0] / cv2.mean(blank.view, printed)[0], 1)
    nearby = cv2.dilate(scan, np.ones((3, 3), np.uint8))
    absent = firm & (nearby < cv2.convertScaleAbs(blank.view, alpha=FAINTEST_PRINT * strength))
    by_fields = []
    for field in blank.fields:
        corners = corners_of(blank.edges_of(field)) / VIEW_SHRINK
        x, y, width, height = box_around(corners, scan.shape, FIELD_SURROUNDINGS * VIEW_DPI)
        around = np.s_[y : y + height, x : x + width]
        by_fields.append(np.count_nonzero(absent[around]) / (np.count_nonzero(firm[around]) + 60))
    return Alignment(
        blank,
        to_page @ to_source,
        bend,
        overview.sheet.picture.shape,
        in_view=in_view / np.count_nonzero(blank.firm),
        absent=np.count_nonzero(absent) / in_view,
        absent_by_a_field=max(by_fields, default=0),
        print_likeness=_correlation(blank.view, scan, printed),
        likeness=_correlation(blank.view, scan),
    )
