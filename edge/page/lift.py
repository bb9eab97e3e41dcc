"""Lift one signature off the page: upright, at one resolution, without what was printed or stamped there."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Box, Ink, Mask
from edge.features.ink import bounds, coverage, cut, despeckle
from edge.page.layers import LIFTER_DPI, layers, lines_settled
from edge.page.layout import Layout
from edge.page.level import darkness, levelled, resized
from edge.page.quality import is_writing, too_poor
from edge.page.sheet import Lifted, Page
from edge.page.stamps import stamped

INK_DPI = 2 * LIFTER_DPI
MARGIN = np.array([0.4, 0.25])  # inches around the place, for strokes that reach out of it


def _window(image: Array, matrix: Array, size: Array) -> Array:
    smooth = cv2.INTER_CUBIC if abs(np.linalg.det(matrix[:, :2])) > 1.2 and image.ndim == 2 else cv2.INTER_LINEAR
    return cv2.warpAffine(image, matrix, tuple(size), flags=smooth, borderMode=cv2.BORDER_REPLICATE)


def _distance(points: Array, edges: Array) -> Array:
    """1 on the box's outline, 0 in its middle."""
    return np.asarray((np.abs(2 * points - edges[:2] - edges[2:]) / (edges[2:] - edges[:2])).max(1))


def _own(pen: Mask, edges: Array, neighbours: Sequence[Array]) -> Mask:
    """The strokes that belong to this place, and not to a date or another signature beside it."""
    count, labels = cv2.connectedComponents(cv2.dilate(pen.view(np.uint8), np.ones((3, 3), np.uint8)))
    rows, columns = np.divmod(np.flatnonzero(pen), pen.shape[1])
    points, marks = np.c_[columns, rows], labels[rows, columns].astype(int)
    distance = _distance(points, edges)
    theirs = np.zeros(len(points), bool)
    for neighbour in neighbours:
        theirs |= _distance(points, neighbour) < np.minimum(distance, 1)
    inside = (distance < 1.05) & ~theirs
    total, within, beyond = (np.bincount(marks, weights, count) for weights in (None, inside, theirs))
    whole = (within > 0.35 * total) & (beyond < 0.3 * total)
    # The finder's box often leaves out an underline that stands free: one long, thin stroke just below it.
    width = edges[2] - edges[0]
    below = (rows > (edges[1] + edges[3]) / 2) & (np.abs(2 * columns - edges[0] - edges[2]) < 1.4 * width) & ~theirs
    spanned = np.bincount(np.unique(marks * pen.shape[1] + columns) // pen.shape[1], minlength=count)
    whole |= (np.bincount(marks, below, count) > 0.9 * total) & (spanned > 0.45 * width) & (total < 5 * spanned)
    shared = within > 0.08 * inside.sum()
    own = np.zeros_like(pen)
    own[rows, columns] = whole[marks] | (shared[marks] & (distance < 1.25) & ~theirs)
    return own


def _enlarged(mask: Mask, reach: int) -> Mask:
    large = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    return cv2.dilate(large, np.ones((reach, reach), np.uint8)).view(bool)


def _page_box(ink: Ink, to_page: Array, page: Page, margin: float) -> Box:
    points = (
        cv2.convexHull(cv2.findNonZero((ink > 0.3).view(np.uint8))).reshape(-1, 2) @ to_page[:, :2].T + to_page[:, 2]
    )
    left, top = np.maximum(points.min(0) - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(points.max(0) + margin + 1, page.grey.shape[::-1]).astype(int).tolist()
    return left, top, right - left, bottom - top


def lift(page: Page, layout: Layout, edges: Array, neighbours: Sequence[Array] = ()) -> Lifted | None:
    """The handwriting within `edges`, in inches on the upright page; None if there is none."""
    corner = edges[:2] - MARGIN
    size = np.ceil((edges[2:] + MARGIN - corner) * INK_DPI / 16).astype(int) * 16
    matrix = layout.to_pixels(INK_DPI, corner)
    matrix[:, 2] = matrix[:, 2].round()  # so that a straight 300 dpi scan is copied, not blurred
    grey = _window(page.grey, matrix, size)
    dark = darkness(resized(grey, LIFTER_DPI / INK_DPI))
    pen, other = layers(dark)
    own, *others = ((box - np.tile(corner, 2)) * LIFTER_DPI for box in (edges, *neighbours))
    if page.colour is not None:
        zoom = page.colour.shape[1] / page.grey.shape[1]
        stamp = stamped(_window(page.colour, layout.to_pixels(LIFTER_DPI, corner, zoom), size // 2), pen, other)
        if stamp.any():  # without the stamp, the strokes under it are easier to follow
            pen, other = layers(dark * ~stamp)
            other |= stamp
    pen = _own(lines_settled(pen, other, round(own[0]), round(own[2])), own, others)
    x, y, width, height = around = bounds(pen, 8)
    if not width:
        return None
    grey = levelled(cut(grey, (2 * x, 2 * y, 2 * width, 2 * height)))
    paper = np.sort(grey[::4, ::4], axis=None)[grey.size // 26]
    matrix[:, 2] -= 2 * x, 2 * y
    hidden = _enlarged(cut(other & ~pen, around), 1)
    kept = _enlarged(cut(pen, around), 3) & ~hidden
    grey = np.where(kept, grey, paper)
    ink = despeckle(coverage(grey))
    box = bounds(ink, 4)
    if not box[2] or not is_writing(cut(ink, box)):
        return None
    place = _page_box(ink, cv2.invertAffineTransform(matrix), page, 0.03 * layout.dpi)
    ink, lost = cut(ink, box), cut(hidden, box)
    reason = too_poor(cut(grey, box), ink, layout.dpi if layout.trusted else None, INK_DPI / layout.dpi)
    return Lifted(
        place, ink, INK_DPI if layout.trusted else None, lost if lost.any() else None, reason, layout.beyond_doubt
    )
