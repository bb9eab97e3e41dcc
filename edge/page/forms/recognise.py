"""Tell which taught page a scan shows, and where each part of it lies."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.arrays import Array, Box, Grey, Mask
from edge.page.forms.blank import BLANK_DPI, VIEW_SHRINK, Blank, decoded, landmarks_from
from edge.page.forms.form import PageKey
from edge.page.forms.landmarks import SCAN_SIZES, LandmarkIndex, Pairing, find_landmarks
from edge.page.forms.register import Bend, bend_through, tracked
from edge.page.geometry import box_around, corners_of, magnification, mapped, resizing, window_on
from edge.page.outline import flattened
from edge.page.sheet import Page, Zone

OVERVIEW_PIXELS = 620_000  # A4 at 80 dpi
SMALLEST_PAGE = 200  # pixels along its shorter side
SCAN_LANDMARKS = 700
CANDIDATES = 4
FEWEST_PAIRS = 12
RIVAL_PAIRS = 0.6  # a page with this share of the best one's pairs is looked at as well
BLANKS_KEPT = 4  # decoded, at 5 MB each
VIEW_DPI = BLANK_DPI / VIEW_SHRINK
# Shares of the blank's firm print. Handwriting adds ink but never takes any away, so it cannot raise what is absent.
LEAST_IN_VIEW = 0.6
MOST_ABSENT = 0.06
MOST_ABSENT_BY_A_FIELD = 0.1
FIELD_SURROUNDINGS = 0.3  # inches
LEAST_LIKENESS = 0.45  # the correlation of scan and blank where the blank has print
SAME_LIKENESS = 0.0005


@dataclass(frozen=True)
class Placement:
    """A blank laid over a scan."""

    key: PageKey
    blank: Blank
    from_view: Array
    """(3, 3): from the blank's view, once it is bent, to pixels of `Page.grey`."""
    bend: Bend
    page_shape: tuple[int, ...]
    likeness: float
    """The correlation of the whole scan with the blank."""

    def on_page(self, points: Array) -> Array:
        """Where points (N, 2) of the blank lie in `Page.grey`."""
        in_view = mapped(np.linalg.inv(self.blank.from_view), points)
        return mapped(self.from_view, in_view + self.bend.at(in_view))

    def box_on_page(self, zone: Zone) -> Box:
        return box_around(self.on_page(corners_of(self.blank.edges_of(zone))), self.page_shape)


class Overview:
    """A sheet's darkness at a low resolution, and its landmarks."""

    def __init__(self, page: Page) -> None:
        self.flat = flattened(page.grey)
        self.dark, self.to_page = self.flat.darkness_at(min(math.sqrt(OVERVIEW_PIXELS / math.prod(self.flat.size)), 1))
        self.landmarks = find_landmarks(self.dark, SCAN_LANDMARKS, SCAN_SIZES)


def _rough_map(pairing: Pairing) -> tuple[Array, int]:
    """The perspective map from the blank to the overview that most pairs agree on, and their number."""
    if len(pairing.on_blank) < FEWEST_PAIRS:
        return np.eye(3), 0
    # A similarity needs only two right pairs, and is found among many more wrong ones than a homography.
    similarity, near = cv2.estimateAffinePartial2D(
        pairing.on_blank, pairing.on_scan, ransacReprojThreshold=18, maxIters=400, refineIters=0
    )
    if similarity is None or near.sum() < FEWEST_PAIRS:
        return np.eye(3), 0
    matrix = np.vstack([similarity, [0, 0, 1]])
    for tolerance in (45, 8):
        near = np.linalg.norm(mapped(matrix, pairing.on_blank) - pairing.on_scan, axis=1) < tolerance
        if near.sum() < FEWEST_PAIRS:
            return np.eye(3), 0
        matrix, fitting = cv2.findHomography(pairing.on_blank[near], pairing.on_scan[near], cv2.RANSAC, 3, maxIters=150)
        if matrix is None or np.linalg.det(matrix / matrix[2, 2]) <= 0:
            return np.eye(3), 0
    return matrix, int(fitting.sum())


def _correlation(first: Grey, second: Grey, where: Grey | None = None) -> float:
    """Of the whole pictures, or of the pixels `where` is not zero."""
    mean, spread = cv2.meanStdDev(first, mask=where)
    other_mean, other_spread = cv2.meanStdDev(second, mask=where)
    product = cv2.mean(cv2.multiply(first, second, dtype=cv2.CV_16U), where)[0]
    return float((product - mean.item() * other_mean.item()) / (spread.item() * other_spread.item() + 1e-6))


def _shows_the_blank(blank: Blank, scan: Grey, in_view: Mask) -> bool:
    """Whether the aligned scan has the blank's print: nearly everywhere, and around each field in particular."""
    firm = blank.firm & in_view
    if np.count_nonzero(firm) <= LEAST_IN_VIEW * np.count_nonzero(blank.firm):
        return False
    printed = cv2.dilate(firm.view(np.uint8), np.ones((3, 3), np.uint8))
    if _correlation(blank.view, scan, printed) < LEAST_LIKENESS:
        return False
    strength = cv2.mean(scan, printed)[0] / cv2.mean(blank.view, printed)[0]
    nearby = cv2.dilate(scan, np.ones((3, 3), np.uint8))
    absent = firm & (nearby < cv2.convertScaleAbs(blank.view, alpha=0.35 * min(strength, 1)))
    if np.count_nonzero(absent) > MOST_ABSENT * np.count_nonzero(firm):
        return False
    for field in blank.fields:
        corners = corners_of(blank.edges_of(field)) / VIEW_SHRINK
        x, y, width, height = box_around(corners, scan.shape, FIELD_SURROUNDINGS * VIEW_DPI)
        around = np.s_[y : y + height, x : x + width]
        if np.count_nonzero(absent[around]) > MOST_ABSENT_BY_A_FIELD * np.count_nonzero(firm[around]) + 10:
            return False
    return True


def _placed(key: PageKey, blank: Blank, overview: Overview, rough: Array) -> Placement | None:
    """Refine the rough map, and check that the scan shows this very blank."""
    size = blank.view.shape[1], blank.view.shape[0]
    to_overview = rough @ blank.from_view
    source, to_source = overview.dark, np.eye(3)
    zoom = magnification(to_overview, np.array(size) / 2)
    if not 0.15 < zoom < 8:
        return None
    if zoom < 0.8:  # a small form on a large bed
        source, _ = overview.flat.darkness_at(min(len(overview.dark) / overview.flat.size[1] / zoom, 1))
        to_source = resizing(overview.dark, source)
    # The landmarks may all lie in one part of the page, so the map is first corrected over all of it.
    scan = window_on(source, to_source @ to_overview, size, outside=0)
    anchors, found = tracked(blank.view, scan, blank.anchors, window=17, levels=2)
    if len(anchors) >= FEWEST_PAIRS:
        correction, _ = cv2.findHomography(anchors, found, cv2.RANSAC, 2.5, maxIters=100)
        to_overview = to_overview if correction is None else to_overview @ correction
    scan = window_on(source, to_source @ to_overview, size, outside=0)
    anchors, found = tracked(blank.view, scan, blank.anchors, window=17, levels=1)
    bend = bend_through(anchors, found - anchors, reach=2.5 * VIEW_DPI, tolerance=0.5)
    scan = bend.undone(scan)
    frame = mapped(np.linalg.inv(to_overview), corners_of(np.r_[3, 3, np.subtract(overview.dark.shape[::-1], 4)]))
    in_view = cv2.fillConvexPoly(np.zeros_like(scan), frame.clip(-1e5, 1e5).astype(np.int32), 1).view(bool)
    if not _shows_the_blank(blank, scan, in_view):
        return None
    likeness = _correlation(blank.view, scan)
    return Placement(key, blank, overview.to_page @ to_overview, bend, overview.flat.picture.shape, likeness)


class Catalogue:
    """All taught pages. The time for a scan hardly depends on how many there are."""

    def __init__(self, landmarks: Mapping[PageKey, bytes], load: Callable[[PageKey], Blank]) -> None:
        self._keys = [key for key, data in landmarks.items() if data]
        self._index = LandmarkIndex([landmarks_from(landmarks[key]) for key in self._keys] or [landmarks_from(b"")])
        self._blank = lru_cache(BLANKS_KEPT)(load)

    @classmethod
    def of_files(
        cls,
        landmarks: Mapping[PageKey, bytes],
        load_blank: Callable[[PageKey], bytes],
        load_fields: Callable[[PageKey], Sequence[Zone]],
    ) -> "Catalogue":
        """For stored pages, whose blanks and fields are fetched only when a scan resembles them."""
        return cls(landmarks, lambda key: Blank(decoded(load_blank(key)), load_fields(key)))

    def recognise(self, page: Page) -> list[Placement]:
        """Nothing for untaught paper. Several, the best first, only where taught pages look the same."""
        if min(page.grey.shape) < SMALLEST_PAGE:
            return []
        overview = Overview(page)
        pairings = self._index.pairings(overview.landmarks, CANDIDATES)
        rough = [(self._keys[pairing.page], *_rough_map(pairing)) for pairing in pairings]
        needed = max([FEWEST_PAIRS, *(RIVAL_PAIRS * pairs for _, _, pairs in rough)])
        tried = (_placed(key, self._blank(key), overview, matrix) for key, matrix, pairs in rough if pairs >= needed)
        placements = sorted(filter(None, tried), key=lambda placement: -placement.likeness)
        return [placement for placement in placements if placement.likeness > placements[0].likeness - SAME_LIKENESS]
