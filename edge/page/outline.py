"""Find a photographed sheet on its desk, and undo the perspective."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.resize import resized
from edge.page.geometry import corners_of, mapped, resizing, window_on, zooming
from edge.page.level import darkness

SMALL = 400  # pixels along the picture in which the outline is sought
DARKER_DESK = 0.8  # a desk has at most this share of the paper's brightness
RIM = 0.006  # the share of the sheet's length that is cut off, so that no dark edge of the desk is left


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
        """The sheet at this zoom, and the map from that to the picture."""
        if not self.is_cut_out:
            small = resized(self.picture, zoom)
            return small, resizing(small, self.picture)
        to_picture = self.to_picture @ zooming(1 / zoom)
        size = max(round(self.size[0] * zoom), 1), max(round(self.size[1] * zoom), 1)
        return window_on(self.picture, to_picture, size), to_picture

    def darkness_at(self, zoom: float) -> tuple[Grey, Array]:
        """As `grey_at`, but levelled and as the networks see it."""
        grey, to_picture = self.grey_at(zoom)
        return darkness(grey), to_picture


def _quadrangle(small: Grey, level: float) -> Array | None:
    """The corners of the largest area that is lighter than `level`, if it is a sheet on a darker ground."""
    light = cv2.morphologyEx((small > level).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(light, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    outline = max(outlines, key=cv2.contourArea)
    hull = cv2.convexHull(outline)
    corners = cv2.approxPolyDP(hull, 0.02 * cv2.arcLength(hull, True), True)[:, 0]
    area = cv2.contourArea(corners)
    if len(corners) != 4 or not 0.08 < area / small.size < 0.97 or cv2.contourArea(outline) < 0.96 * area:
        return None
    # An area that reaches two of the picture's sides may be the light part of a scanned page.
    in_view = ((corners > 1) & (corners < np.array(small.shape[::-1]) - 2)).all(1)
    inside = cv2.fillPoly(np.zeros_like(small), [corners], 1).view(bool)
    around = small[~inside]
    paper = np.median(small[inside][::7])
    if in_view.sum() < 3 or np.percentile(around, 85) > DARKER_DESK * paper:
        return None
    return corners


def _rim_of(grey: Grey) -> float:
    """The brightness along the picture's sides."""
    return float(np.percentile(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]), 70))


def sheet_corners(grey: Grey) -> Array | None:
    """(4, 2), clockwise from the top left, of a light sheet that lies in view on a darker desk."""
    if min(grey.shape) < SMALL / 4:
        return None
    if _rim_of(grey[::16, ::16]) > DARKER_DESK * np.percentile(grey[::32, ::32], 95):  # a scan: nothing more to do
        return None
    step = max(max(grey.shape) // (2 * SMALL), 1)
    small = resized(cv2.resize(grey, None, fx=1 / step, fy=1 / step), SMALL * step / max(grey.shape))
    small = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))  # without the print
    paper = np.percentile(small[::4, ::4], 95)
    desk = _rim_of(small)
    # The lower levels keep a shadowed corner with its sheet.
    for share in (0.5, 0.25, 0.12):
        if (corners := _quadrangle(small, desk + share * (paper - desk))) is not None:
            offsets = corners - corners.mean(0)
            return mapped(resizing(small, grey), corners[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))])
    return None


def _proportion(corners: Array, shape: tuple[int, ...]) -> float:
    """Width over height. The sides alone would miss the foreshortening of a sheet that is seen at a slant."""
    square = corners_of(np.array([0, 0, 1, 1])).astype(np.float32)
    view = cv2.getPerspectiveTransform(square, (corners - np.array(shape[::-1]) / 2).astype(np.float32))
    view[2] *= max(shape)  # a focal length as long as the frame, as phones and document cameras roughly have
    return float(np.linalg.norm(view[:, 0]) / np.linalg.norm(view[:, 1]))


def flattened(grey: Grey) -> FlatSheet:
    """The sheet in a photograph; the whole picture where no sheet has a clear outline."""
    corners = sheet_corners(grey)
    if corners is None:
        return FlatSheet(grey, np.eye(3), (grey.shape[1], grey.shape[0]))
    proportion = _proportion(corners, grey.shape)
    height = round((cv2.contourArea(corners.astype(np.float32)) / proportion) ** 0.5)
    width = round(height * proportion)
    rim = RIM * max(width, height)
    flat = corners_of(np.array([-rim, -rim, width + rim, height + rim]))
    to_picture = cv2.getPerspectiveTransform(flat.astype(np.float32), corners.astype(np.float32))
    return FlatSheet(grey, to_picture, (width, height), is_cut_out=True)
