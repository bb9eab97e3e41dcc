"""Lift one signature off the page: upright, at one resolution, without what was printed or stamped there."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Box, Grey, Ink, Mask
from edge.features.ink import bounds, coverage, cut, despeckle
from edge.inference import shipped
from edge.page.layout import Layout
from edge.page.level import darkness, levelled, resized
from edge.page.quality import is_writing, too_poor
from edge.page.sheet import Lifted, Page
from edge.page.stamps import stamped

INK_DPI, LIFTER_DPI = 300, 150
MARGIN = np.array([0.45, 0.3])  # inches around the place, for strokes that reach out of it
INKED = 40  # darkness


def _window(image: Array, matrix: Array, size: Array) -> Array:
    smooth = cv2.INTER_CUBIC if abs(np.linalg.det(matrix[:, :2])) > 1.2 and image.ndim == 2 else cv2.INTER_LINEAR
    return cv2.warpAffine(image, matrix, tuple(size), flags=smooth, borderMode=cv2.BORDER_REPLICATE)


def _stretches(mask: Mask) -> Mask:
    """The pieces that are larger than a few small letters."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return np.asarray(((stats[:, 2] > 60) | (stats[:, 3] > 26)).take(labels) & mask)


def _layers(dark: Grey) -> tuple[Mask, Mask]:
    """Where the pen passed, and where anything else lies. A mark that is nearly all one kind is all that kind."""
    pen, other = shipped("page-lifter")(dark[None, None] / np.float32(255))[0][0] > 0
    inked = dark > INKED
    count, labels = cv2.connectedComponents(inked.view(np.uint8))
    marks, weights = labels[inked].astype(int), dark[inked]
    share = np.bincount(marks, weights * pen[inked], count) / np.maximum(np.bincount(marks, weights, count), 1)
    small = np.bincount(marks, minlength=count) < 250
    pen[inked] = np.where(small[marks], share[marks] > 0.5, pen[inked] | (share[marks] > 0.96))
    # Print that touches a signature has more letters beside it. Without any, it is the signer's own small ones.
    printed, doubtful = np.zeros_like(inked), np.zeros_like(inked)
    printed[inked], doubtful[inked] = share[marks] < 0.3, share[marks] > 0.65
    around = cv2.boxFilter(printed.view(np.uint8), cv2.CV_32F, (201, 9), normalize=False)
    pen |= doubtful & (around < 25) & ~_stretches(other & ~pen & inked)
    # No pen fills three millimetres each way; the network may take a blot's rim for a stroke.
    blots = cv2.dilate(cv2.erode((dark > 2 * INKED).view(np.uint8), np.ones((17, 17))), np.ones((41, 41))) > 0
    return pen & inked & ~blots, (other | blots) & inked


def _lines_settled(pen: Mask, other: Mask, edges: Array) -> Mask:
    """Close up, an underline looks like a rule. But a rule runs past the signature, or level along all of it."""
    left, _, right, _ = edges.clip(0).astype(int)
    removed = other & ~pen
    band = cv2.dilate(removed.view(np.uint8), np.ones((3, 1)))
    past = np.maximum(band[:, max(left - 24, 0) : max(left - 4, 0)].sum(1), band[:, right + 4 : right + 24].sum(1))
    ruled, pen = (past >= 12) | (band[:, left:right].sum(1) > 0.8 * (right - left)), pen.copy()
    for mask, is_rule in ((pen.copy(), True), (removed, False)):
        for outline in cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            window, on_rule = np.s_[y : y + height, x : x + width], ruled[y : y + height].mean()
            if (
                is_rule
                and height <= 4
                and on_rule > 0.7
                and removed[y : y + height, max(x - 2, 0) : x + width + 2].any()
            ):
                pen[window] = False
            elif not is_rule and on_rule < 0.3 and width > 12 and min(cv2.minAreaRect(outline)[1]) < 4 + width / 40:
                pen[window] |= mask[window] & (left - 8 < x and x + width < right + 8 and height < width)
    return pen


def _distance(points: Array, edges: Array) -> Array:
    """1 on the box's outline, 0 in its middle."""
    return np.asarray((np.abs(2 * points - edges[:2] - edges[2:]) / (edges[2:] - edges[:2])).max(1))


def _own(pen: Mask, edges: Array, neighbours: Sequence[Array]) -> Mask:
    """The strokes that belong to this place, and not to a date or another signature beside it."""
    count, labels = cv2.connectedComponents(cv2.dilate(pen.view(np.uint8), np.ones((3, 3), np.uint8)))
    rows, columns = np.nonzero(pen)
    points, marks = np.c_[columns, rows], labels[rows, columns].astype(int)
    distance = _distance(points, edges)
    theirs = np.zeros(len(points), bool)
    for neighbour in neighbours:
        theirs |= _distance(points, neighbour) < np.minimum(distance, 1)
    inside = (distance < 1.05) & ~theirs
    total, within, beyond = (np.bincount(marks, weights, count) for weights in (None, inside, theirs))
    whole = (within > 0.35 * total) & (beyond < 0.3 * total)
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
    grey = levelled(_window(page.grey, matrix, size))
    dark = darkness(resized(grey, LIFTER_DPI / INK_DPI))
    pen, other = _layers(dark)
    own, *others = ((box - np.tile(corner, 2)) * LIFTER_DPI for box in (edges, *neighbours))
    if page.colour is not None:
        zoom = page.colour.shape[1] / page.grey.shape[1]
        stamp = stamped(_window(page.colour, layout.to_pixels(LIFTER_DPI, corner, zoom), size // 2), pen, other)
        if stamp.any():  # without the stamp, the strokes under it are easier to follow
            pen, other = _layers(dark * ~stamp)
            other |= stamp
    pen = _own(_lines_settled(pen, other, own), own, others)
    if not pen.any():
        return None
    hidden = _enlarged(other & ~pen, 1)
    kept = _enlarged(pen, 3) & ~hidden
    grey = np.where(kept, grey, np.uint8(np.median(grey[::8, ::8])))
    ink = despeckle(coverage(grey))
    box = bounds(ink, 4)
    if not box[2] or not is_writing(cut(ink, box)):
        return None
    place = _page_box(ink, cv2.invertAffineTransform(matrix), page, 0.03 * layout.dpi)
    ink, lost = cut(ink, box), cut(hidden, box)
    reason = too_poor(cut(grey, box), ink, layout.dpi if layout.trusted else None, INK_DPI / layout.dpi)
    return Lifted(place, ink, INK_DPI if layout.trusted else None, lost if lost.any() else None, reason)
