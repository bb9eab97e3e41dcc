"""Lay a blank over a scan, and measure how much of its print the scan shows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Box, Grey, Mask
from edge.features.ink import cut
from edge.page.forms.blank import BLANK_DPI, VIEW_SHRINK, Blank
from edge.page.forms.landmarks import SCAN_SIZES, LandmarkPairs, find_landmarks
from edge.page.forms.register import Bend, Tracking, bend_through, tracked
from edge.page.geometry import box_around, corners_of, magnification, mapped, resizing, size_of, square, window_on
from edge.page.sheet import Page, Zone

OVERVIEW_PIXELS = 540_000  # A4 at 75 dpi: a quarter of the usual scan's width, which is quick to reach
NEARLY_A_QUARTER = 0.04  # a zoom this near to a quarter is rounded to it
SCAN_LANDMARKS = 700

# Finding the map from pairs of landmarks. Tolerances are in pixels of the overview.
FEWEST_PAIRS = 12
SIMILARITY_TOLERANCE = 10
NARROWING_TOLERANCES = (30, 10)  # within which pairs are kept for each better map
PAIR_TOLERANCE = 3
SIMILARITY_TRIES = 500  # of RANSAC
AFFINE_TRIES = 150
PERSPECTIVE_TRIES = 100
GOOD_AFFINE_FIT = 0.8  # the share of the pairs from which no perspective is tried
PERSPECTIVE_GAIN = 1.2  # a perspective must fit so many times the pairs,
PERSPECTIVE_EXTRA_PAIRS = 3  # and so many more

# Refining it. Lengths are in pixels of the blank's view.
VIEW_DPI = BLANK_DPI / VIEW_SHRINK
PLAUSIBLE_ZOOMS = (0.15, 8)  # from the view to the overview
COARSEST_SOURCE = 0.8  # the zoom below which the scan is taken at a higher resolution than the overview's
TRACKING = Tracking(window=15, levels=2, reach=2.5 * VIEW_DPI, tolerance=0.5)
MOST_CORRECTIONS = 3
CORRECTION_TOLERANCE = 2.5
SETTLED = 4  # a map that is off by less needs only the bend,
MOST_UNSETTLED = 0.1  # at all but this share of the anchors

# Comparing.
SCAN_RIM = 3  # pixels that do not count as in view
FARTHEST_CORNER = 1e4  # pixels; keeps an absurd frame within integers
FAINTEST_PRINT = 0.35  # of the darkness that the blank leads to expect; fainter print counts as absent
FIELD_SURROUNDINGS = 0.3 * VIEW_DPI
ASSUMED_PRINT = 60  # pixels that count as present around every field, so that one with little print is not flighty


class Overview:
    """A sheet's darkness at a low resolution, and its landmarks."""

    def __init__(self, page: Page) -> None:
        self.sheet = page.flat_sheet
        self.zoom = min(math.sqrt(OVERVIEW_PIXELS / math.prod(self.sheet.size)), 1)
        if abs(self.zoom - 0.25) < NEARLY_A_QUARTER:
            self.zoom = 0.25
        self.dark, self.to_page = self.sheet.darkness_at(self.zoom)
        self.landmarks = find_landmarks(self.dark, SCAN_LANDMARKS, SCAN_SIZES)


class RoughMap(NamedTuple):
    """The map from a blank to an overview that most pairs of landmarks agree on."""

    matrix: Array
    pairs: int
    """How many do."""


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
        """Return where points (N, 2) of the blank lie in `Page.grey`."""
        in_view = mapped(np.linalg.inv(self.blank.from_view), points)
        return mapped(self.from_view, in_view + self.bend.at(in_view))

    def box_on_page(self, zone: Zone) -> Box:
        """Return the box in `Page.grey` around a zone of the blank."""
        return box_around(self.on_page(corners_of(self.blank.edges_of(zone))), self.page_shape)

    def map_through(self, points: Array) -> Array:
        """Return the one perspective map from the blank to `Page.grey` that is nearest to the truth at these points."""
        matrix, _ = cv2.findHomography(points, self.on_page(points))
        return matrix


class _Registration(NamedTuple):
    to_source: Array
    bend: Bend
    scan: Grey
    """Laid on the blank's view."""


def rough_map(pairing: LandmarkPairs) -> RoughMap | None:
    """Find the map that most of the pairs agree on; None if fewer than FEWEST_PAIRS do."""
    on_blank = pairing.on_blank
    on_scan = pairing.on_scan
    if len(on_blank) < FEWEST_PAIRS:
        return None
    # A similarity needs only two right pairs, and so is found among many more wrong ones.
    similarity, _ = cv2.estimateAffinePartial2D(
        on_blank, on_scan, ransacReprojThreshold=SIMILARITY_TOLERANCE, maxIters=SIMILARITY_TRIES, refineIters=0
    )
    if similarity is None:
        return None
    matrix = _as_perspective(similarity)
    for tolerance in NARROWING_TOLERANCES:
        near = _agreeing(matrix, pairing, tolerance)
        better = _simplest_map(on_blank[near], on_scan[near], PAIR_TOLERANCE)
        if better is None:
            return None
        matrix = better
    is_mirrored = np.linalg.det(matrix / matrix[2, 2]) <= 0
    pairs = int(np.count_nonzero(_agreeing(matrix, pairing, PAIR_TOLERANCE)))
    return None if is_mirrored or pairs < FEWEST_PAIRS else RoughMap(matrix, pairs)


def aligned(blank: Blank, overview: Overview, rough: RoughMap) -> Alignment | None:
    """Refine a rough map, and compare the scan with the blank; None if the map is absurd."""
    to_overview = rough.matrix @ blank.from_view
    zoom = magnification(to_overview, np.array(size_of(blank.view)) / 2)
    smallest_zoom, largest_zoom = PLAUSIBLE_ZOOMS
    if not smallest_zoom < zoom < largest_zoom:
        return None
    source = overview.dark
    source_to_page = overview.to_page
    if zoom < COARSEST_SOURCE:  # a small form on a large bed
        source, source_to_page = overview.sheet.darkness_at(min(overview.zoom / zoom, 1))
    to_source, bend, scan = _registered(blank, source, resizing(overview.dark, source) @ to_overview)

    firm = blank.firm & _covered_by(source, to_source, blank.view)
    firm_pixels = np.count_nonzero(firm)
    if not firm_pixels:
        return None
    around_print = np.flatnonzero(cv2.dilate(firm.view(np.uint8), square(3)).view(bool))
    print_on_blank = blank.view.take(around_print)
    print_on_scan = scan.take(around_print)
    strength = min(cv2.sumElems(print_on_scan)[0] / cv2.sumElems(print_on_blank)[0], 1)
    faintest = cv2.convertScaleAbs(blank.view, alpha=FAINTEST_PRINT * strength)
    absent = firm & (cv2.dilate(scan, square(3)) < faintest)
    return Alignment(
        blank=blank,
        from_view=source_to_page @ to_source,
        bend=bend,
        page_shape=overview.sheet.picture.shape,
        in_view=firm_pixels / np.count_nonzero(blank.firm),
        absent=np.count_nonzero(absent) / firm_pixels,
        absent_by_a_field=max((_absent_around(blank.edges_of(box), absent, firm) for box in blank.fields), default=0),
        print_likeness=_correlation(print_on_blank, print_on_scan),
        likeness=_correlation(blank.view, scan),
    )


def _as_perspective(affine: Array) -> Array:
    return np.vstack([affine, [0, 0, 1]])


def _agreeing(matrix: Array, pairing: LandmarkPairs, tolerance: float) -> Mask:
    misses = mapped(matrix, pairing.on_blank) - pairing.on_scan
    return np.asarray(np.hypot(*misses.T) < tolerance)


def _simplest_map(start: Array, end: Array, tolerance: float) -> Array | None:
    """The affine map that fits most pairs, or a perspective one if that fits clearly more.

    Pairs from one part of a page would allow a false perspective, which is far off in all other parts.
    """
    if len(start) < FEWEST_PAIRS:
        return None
    affine, fitting = cv2.estimateAffine2D(
        start, end, ransacReprojThreshold=tolerance, maxIters=AFFINE_TRIES, refineIters=3
    )
    if affine is None:
        return None
    if fitting.mean() < GOOD_AFFINE_FIT:
        perspective, now_fitting = cv2.findHomography(start, end, cv2.RANSAC, tolerance, maxIters=PERSPECTIVE_TRIES)
        if perspective is not None and now_fitting.sum() > PERSPECTIVE_GAIN * fitting.sum() + PERSPECTIVE_EXTRA_PAIRS:
            return perspective
    return _as_perspective(affine)


def _registered(blank: Blank, source: Grey, to_source: Array) -> _Registration:
    """Correct the map from the blank's view to the source until the rest is a small bend."""
    for corrections in range(MOST_CORRECTIONS + 1):
        scan = window_on(source, to_source, size_of(blank.view), outside=0)
        anchors, found = tracked(blank.view, scan, blank.anchors, TRACKING)
        is_settled = np.count_nonzero(np.abs(found - anchors) > SETTLED) < MOST_UNSETTLED * len(anchors)
        if is_settled or corrections == MOST_CORRECTIONS:
            break
        correction = _simplest_map(anchors, found, CORRECTION_TOLERANCE)
        if correction is None:
            break
        to_source = to_source @ correction
    bend = bend_through(anchors, found, TRACKING)
    return _Registration(to_source, bend, bend.onto_blank(scan))


def _covered_by(source: Grey, to_source: Array, view: Grey) -> Mask:
    """The part of the blank's view that the source shows."""
    width, height = size_of(source)
    inner = np.array([SCAN_RIM, SCAN_RIM, width - 1 - SCAN_RIM, height - 1 - SCAN_RIM])
    frame = mapped(np.linalg.inv(to_source), corners_of(inner)).clip(-FARTHEST_CORNER, FARTHEST_CORNER)
    return cv2.fillConvexPoly(np.zeros_like(view), frame.astype(np.int32), 1).view(bool)


def _absent_around(field: Array, absent: Mask, firm: Mask) -> float:
    box = box_around(corners_of(field) / VIEW_SHRINK, firm.shape, FIELD_SURROUNDINGS)
    return float(np.count_nonzero(cut(absent, box)) / (np.count_nonzero(cut(firm, box)) + ASSUMED_PRINT))


def _correlation(first: Grey, second: Grey) -> float:
    """Pearson's, from sums that OpenCV takes without making copies."""
    count = first.size
    first_mean = cv2.sumElems(first)[0] / count
    second_mean = cv2.sumElems(second)[0] / count
    first_variance = cv2.norm(first, cv2.NORM_L2SQR) / count - first_mean**2
    second_variance = cv2.norm(second, cv2.NORM_L2SQR) / count - second_mean**2
    variance_of_difference = cv2.norm(first, second, cv2.NORM_L2SQR) / count - (first_mean - second_mean) ** 2
    covariance = (first_variance + second_variance - variance_of_difference) / 2
    return covariance / math.sqrt(max(first_variance * second_variance, 1e-6))
