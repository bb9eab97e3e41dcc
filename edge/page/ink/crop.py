"""A picture of one signature and nothing else needs no lifting: all of its ink is taken as it is."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Grey, Ink
from edge.features.ink import bounds, coverage, cut, despeckle
from edge.page.geometry import box_around, corners_of, mapped
from edge.page.ink.segment import FINDER_DPI, Segmentation, overlaps, segment
from edge.page.level import levelled, paper_level, resized
from edge.page.outline import FlatSheet
from edge.page.quality import is_writing, too_poor
from edge.page.sheet import Lifted

CROP_PIXELS = 1_700_000  # a larger picture is reduced by a whole factor
USUAL_DPI = 300
USUAL_SIZE = np.array([2.8, 1.4])  # inches; the network is shown larger ink at this size
LARGEST_SIGNATURE = np.array([4.5, 2.2])  # inches
EVEN_PAPER = 0.94  # paper whose darker parts have this share of its lighter parts' brightness is not levelled
# Of the cells with ink, the share with other ink than a pen's from which a crop needs lifting,
MOST_FOREIGN = 0.04
# and from which a stored reference is no signature at all.
NO_SIGNATURE = 0.5
SURE = 0.6


def _looked_at(ink: Ink, dpi: float | None) -> Segmentation:
    zoom = FINDER_DPI * min(1 / (dpi or USUAL_DPI), float((USUAL_SIZE / ink.shape[::-1]).min()))
    small = resized(cv2.convertScaleAbs(ink, alpha=255), zoom)
    return segment(cv2.convertScaleAbs(small, alpha=230 / max(int(np.max(small)), 40)))


def _foreign_share(seen: Segmentation) -> float:
    """Of the cells with ink, those that hold no pen's."""
    inked = int(np.count_nonzero(np.maximum(seen.pen, seen.other) > 0.5))
    return int(np.count_nonzero((seen.other > 0.6) & (seen.pen < 0.5))) / max(inked, 1)


def _holds_several(seen: Segmentation, size: Array) -> bool:
    """Whether ink of this size in inches is more than one writing. First and last name do not count as two."""
    sure = [group for group in seen.groups if group.writing > SURE]
    if len(sure) < 2 or overlaps(sure[1].edges[None], sure[0].edges)[1][0] > 0.15:
        return False
    first, second = sure[0].edges, sure[1].edges
    stacked = min(first[3], second[3]) - max(first[1], second[1]) < 0.05
    return bool((size > LARGEST_SIGNATURE).any() or (stacked and sure[1].signature > SURE) or len(sure) > 3)


def _evenly_lit(grey: Grey) -> Grey:
    paper = np.sort(paper_level(grey)[::2, ::2], axis=None)
    tail = len(paper) // 30
    return levelled(grey) if paper[tail] < EVEN_PAPER * paper[-1 - tail] else grey


def bare_signature(sheet: FlatSheet, dpi: float | None) -> Lifted | None:
    """All the sheet's ink as one signature; None unless it holds one piece of handwriting and nothing else."""
    shrink = math.ceil(math.sqrt(math.prod(sheet.size) / CROP_PIXELS))
    grey, to_page = sheet.grey_at(1 / shrink)
    grey = _evenly_lit(grey)
    dpi = dpi and dpi / shrink
    ink = despeckle(coverage(grey))
    x, y, width, height = box = bounds(ink, 4)
    ink = cut(ink, box)
    if not width or not is_writing(ink):
        return None
    seen = _looked_at(ink, dpi)
    size = np.array([width, height]) / (dpi or USUAL_DPI)
    if not (seen.pen > 0.5).any() or _foreign_share(seen) > MOST_FOREIGN or _holds_several(seen, size):
        return None
    corners = mapped(to_page, corners_of(np.array([x, y, x + width - 1, y + height - 1])))
    if (size > 1.5 * LARGEST_SIGNATURE).any():  # it was enlarged, so the tag tells nothing of its size
        dpi = None
    return Lifted(box_around(corners, sheet.picture.shape), ink, dpi, too_poor=too_poor(cut(grey, box), ink, dpi))


def is_signature(ink: Ink, dpi: float | None) -> bool:
    """Whether a stored reference is handwriting, and not print, a picture or the grain of a desk."""
    ink = cut(ink, bounds(ink, 4))
    if not ink.size:
        return False
    seen = _looked_at(ink, dpi)
    return bool((seen.pen > 0.5).any()) and _foreign_share(seen) < NO_SIGNATURE
