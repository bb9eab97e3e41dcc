"""Find a photographed sheet on its desk, and undo the perspective."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.resize import resized
from edge.page.geometry import corners_of, mapped, resizing, size_of, square, window_on, zooming
from edge.page.level import darkness, percentile

SEARCH_SIDE = 400  # pixels along the picture in which the outline is sought
SMALLEST_PICTURE = 100  # pixels along the shorter side
WIDEST_PRINT = 5  # pixels of that picture
DARKER_DESK = 0.8  # a desk has at most this share of the paper's brightness
PAPER_PERCENTILE = 95  # of the whole picture
RIM_PERCENTILE = 70  # of the picture's outermost pixels
DESK_PERCENTILE = 85  # of all that lies around the sheet
# Where paper begins, as shares of the way from the desk's brightness to the paper's. The lower ones keep a shadowed
# corner with its sheet.
PAPER_THRESHOLDS = (0.5, 0.25, 0.12)
CORNER_TOLERANCE = 0.02  # of an outline's length, by which it may leave a straight side
SMALLEST_SHEET = 0.08  # of the picture's area
LARGEST_SHEET = 0.97
LEAST_FILL = 0.96  # of the quadrangle, by the light area
FEWEST_CORNERS_IN_VIEW = 3  # an area that reaches two of the picture's sides may be the light part of a scanned page
TRIMMED_RIM = 0.006  # the share of the sheet's length that is cut off, so that no dark edge of the desk is left


class FlatSheet(NamedTuple):
    """A sheet as seen from above, at the picture's own resolution."""

    picture: Grey
    to_picture: Array
    """(3, 3): from pixels of the flat sheet to those of the picture."""
    size: tuple[int, int]
    """Width and height."""
    is_cut_out: bool = False
    """It lies on a desk. Otherwise it is the whole picture, as in a scan."""

    def grey_at(self, zoom: float) -> tuple[Grey, Array]:
        """Return the sheet at this zoom, and the map from that to the picture."""
        if not self.is_cut_out:
            small = resized(self.picture, zoom)
            return small, resizing(small, self.picture)
        to_picture = self.to_picture @ zooming(1 / zoom)
        width, height = (max(round(side * zoom), 1) for side in self.size)
        return window_on(self.picture, to_picture, (width, height)), to_picture

    def darkness_at(self, zoom: float) -> tuple[Grey, Array]:
        """Return the same as `grey_at`, but levelled and as the networks see it."""
        grey, to_picture = self.grey_at(zoom)
        return darkness(grey), to_picture


def flattened(grey: Grey) -> FlatSheet:
    """Return the sheet in a photograph, or the whole picture where no sheet has a clear outline."""
    corners = _sheet_corners(grey)
    if corners is None:
        return FlatSheet(grey, np.eye(3), size_of(grey))
    proportion = _proportion(corners, grey)
    corners = corners.astype(np.float32)
    height = round(math.sqrt(cv2.contourArea(corners) / proportion))
    width = round(height * proportion)
    rim = TRIMMED_RIM * max(width, height)
    flat_corners = corners_of(np.array([-rim, -rim, width + rim, height + rim]))
    to_picture = cv2.getPerspectiveTransform(flat_corners.astype(np.float32), corners)
    return FlatSheet(grey, to_picture, (width, height), is_cut_out=True)


def _sheet_corners(grey: Grey) -> Array | None:
    """The corners (4, 2), clockwise from the top left, of a light sheet that lies in view on a darker desk."""
    if min(grey.shape) < SMALLEST_PICTURE or _has_light_rim(grey):
        return None
    step = max(max(grey.shape) // (2 * SEARCH_SIDE), 1)
    sampled = cv2.resize(grey, None, fx=1 / step, fy=1 / step)
    small = resized(sampled, SEARCH_SIDE * step / max(grey.shape))
    without_print = cv2.morphologyEx(small, cv2.MORPH_CLOSE, square(WIDEST_PRINT))
    paper = percentile(without_print[::4, ::4], PAPER_PERCENTILE)
    desk = _rim_level(without_print)
    for share in PAPER_THRESHOLDS:
        corners = _quadrangle(without_print, desk + share * (paper - desk))
        if corners is not None:
            offsets = corners - corners.mean(axis=0)
            clockwise = np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))
            return mapped(resizing(small, grey), corners[clockwise])
    return None


def _has_light_rim(grey: Grey) -> bool:
    """A quick test on a few pixels, which every scan passes."""
    return _rim_level(grey[::16, ::16]) > DARKER_DESK * percentile(grey[::32, ::32], PAPER_PERCENTILE)


def _rim_level(grey: Grey) -> float:
    """The brightness along the picture's sides."""
    return percentile(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]), RIM_PERCENTILE)


def _quadrangle(small: Grey, level: float) -> Array | None:
    """The corners of the largest area that is lighter than `level`, if it is a sheet on a darker ground."""
    light = cv2.morphologyEx((small > level).view(np.uint8), cv2.MORPH_OPEN, square(WIDEST_PRINT))
    outlines, _ = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    hull = cv2.convexHull(outline)
    corners = cv2.approxPolyDP(hull, CORNER_TOLERANCE * cv2.arcLength(hull, closed=True), closed=True)[:, 0]
    area = cv2.contourArea(corners)
    if len(corners) != 4 or not SMALLEST_SHEET < area / small.size < LARGEST_SHEET:
        return None
    if cv2.contourArea(outline) < LEAST_FILL * area:
        return None
    in_view = ((corners > 1) & (corners < np.array(size_of(small)) - 2)).all(axis=1)
    if in_view.sum() < FEWEST_CORNERS_IN_VIEW:
        return None
    inside = cv2.fillPoly(np.zeros_like(small), [corners], 1).view(bool)
    paper = percentile(small[inside][::7], 50)
    desk = percentile(small[~inside], DESK_PERCENTILE)
    return corners if desk <= DARKER_DESK * paper else None


def _proportion(corners: Array, picture: Grey) -> float:
    """Width over height. The sides alone would miss the foreshortening of a sheet that is seen at a slant."""
    unit_square = corners_of(np.array([0, 0, 1, 1]))
    from_middle = corners - np.array(size_of(picture)) / 2
    view = cv2.getPerspectiveTransform(unit_square.astype(np.float32), from_middle.astype(np.float32))
    view[2] *= max(picture.shape)  # a focal length as long as the frame, as phones and document cameras roughly have
    return float(np.linalg.norm(view[:, 0]) / np.linalg.norm(view[:, 1]))
