"""A picture of one signature and nothing else needs no lifting: all of its ink is taken as it is."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Grey, Ink, Mask
from edge.features.ink import bounds, coverage, cut, despeckle, to_grey
from edge.features.resize import resized
from edge.inference import shipped
from edge.page.geometry import box_around, corners_of, mapped
from edge.page.ink.planes import LIFTER_DPI, LIFTER_STRIDE, lifter_planes
from edge.page.ink.segment import FINDER_DPI, Segmentation, overlaps, segment
from edge.page.level import paper_level
from edge.page.outline import FlatSheet
from edge.page.quality import is_writing, too_poor
from edge.page.rules import erased, level_rules
from edge.page.sheet import Lifted

CROP_PIXELS = 1_700_000  # a larger picture is reduced by a whole factor
USUAL_DPI = 300
LARGEST_SIGNATURE = np.array([4.5, 2.2])  # inches
WIDEST_STROKE = 41  # pixels
TWO_LINES = 0.8  # inches; lower ink is not two signatures one above the other
EVEN_PAPER = 0.94  # paper whose darker parts have this share of its lighter parts' brightness is not levelled
# A crop's true size is often unknown, and the finder takes a large, smooth signature for a logo. So it is shown the ink
# within each of these sizes, in inches, until it is content.
SHOWN_SIZES = np.array([[2.2, 0.8], [1.6, 0.55], [2.8, 1.2]])
# Of the cells with ink, the share without a pen's from which a crop needs lifting,
MOST_FOREIGN = 0.05
# and from which a stored reference is no signature at all.
NO_SIGNATURE = 0.7
SURE = 0.6


def _seen_at(ink: Ink, zoom: float) -> Segmentation:
    small: Grey = resized(cv2.convertScaleAbs(ink, alpha=255), zoom)
    darkest = max(int(small.max()), 40)
    return segment(cv2.convertScaleAbs(small, alpha=230 / darkest))


def _without_underlines(ink: Ink) -> Ink:
    """A level stroke that stands free would be taken for a rule, though `_unruled` has found it to be none."""
    outlines, _ = cv2.findContours((ink > 0.1).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    lines = [outline for outline in outlines if _is_level_line(outline)]
    return cv2.fillPoly(ink.copy(), lines, 0) if 0 < len(lines) < min(3, len(outlines)) else ink


def _is_level_line(outline: Array) -> bool:
    _, _, width, height = cv2.boundingRect(outline)
    return width > 4 * height and width > 10 * min(cv2.minAreaRect(outline)[1]) + 40


def _pen_share(ink: Ink) -> float:
    """The share of the strokes that the lifter, which looks closely, takes for a pen's."""
    small = resized(ink, LIFTER_DPI * float((SHOWN_SIZES[0] / ink.shape[::-1]).min()))
    small = np.pad(small, [(16, 16 + -side % LIFTER_STRIDE) for side in small.shape])
    planes = lifter_planes(to_grey(small), None, None, np.r_[0, 0, small.shape[::-1]], is_field=False)
    is_pen = shipped("page-lifter")(planes[None])[0][0, 0] > -1
    strokes = planes[0] > 0.6
    return float(is_pen[strokes].mean()) if strokes.any() else 0


def _foreign_share(ink: Ink, content_with: float) -> float:
    """The share of the ink that is no pen's to the finder: at the first size that gives this little, or the best."""
    shares = []
    for size in SHOWN_SIZES:
        seen = _seen_at(ink, FINDER_DPI * float((size / ink.shape[::-1]).min()))
        written = int(np.count_nonzero(seen.pen > 0.5))
        foreign = int(np.count_nonzero((seen.other > 0.6) & (seen.pen < 0.3)))
        shares.append(foreign / (written + foreign) if written else 1)
        if shares[-1] <= content_with:
            break
    return min(shares)


def _is_all_handwriting(ink: Ink) -> bool:
    """Where the finder objects to a part of the ink, the lifter has the last word."""
    ink = _without_underlines(ink)
    foreign = _foreign_share(ink, MOST_FOREIGN)
    return foreign <= MOST_FOREIGN or (foreign <= NO_SIGNATURE and _pen_share(ink) >= 1 - MOST_FOREIGN)


def _holds_several(ink: Ink, dpi: float) -> bool:
    """Whether the ink is more than one writing. A first and a last name do not count as two."""
    size = np.array(ink.shape[::-1]) / dpi
    is_large = bool((size > LARGEST_SIGNATURE).any())
    if size[1] < TWO_LINES and not is_large:
        return False
    # Ink that is too large for one signature may be an enlarged one, and is shown at the largest size that one has.
    zoom = FINDER_DPI / dpi * min(float((0.85 * LARGEST_SIGNATURE / size).min()), 1)
    sure = [group for group in _seen_at(ink, zoom).groups if group.writing > SURE]
    if len(sure) < 2 or overlaps(sure[1].edges[None], sure[0].edges)[1][0] > 0.15:
        return False
    first, second = sure[0].edges, sure[1].edges
    stacked = min(first[3], second[3]) - max(first[1], second[1]) < 0.05
    return is_large or len(sure) > 3 or bool(stacked and sure[1].signature > SURE)


def _unruled(ink: Ink) -> tuple[Ink, Mask | None]:
    """The ink without a printed line or box, and what that hid.

    A rule runs past the writing. A line that does not is left alone: it may be the signer's.
    """
    rules = level_rules(ink, int(0.7 * bounds(ink)[2]))
    if not rules.any():
        return ink, None
    bare, lost = erased(ink, rules)
    _, _, width, height = cv2.boundingRect(rules.view(np.uint8))
    if height > 0.12 * width:  # a box has sides too
        turned = cv2.transpose(bare)
        bare = cv2.transpose(erased(turned, level_rules(turned, int(0.7 * height)))[0])
    bare = despeckle(bare)
    if width < min(1.04 * bounds(bare)[2], ink.shape[1] - 2):
        return ink, None
    return bare, lost


def _evenly_lit(grey: Grey) -> Grey:
    paper = np.sort(paper_level(grey)[::2, ::2], axis=None)
    tail = len(paper) // 30
    if paper[tail] >= EVEN_PAPER * paper[-1 - tail]:
        return grey
    # At full resolution, so that the edge of a hard shadow leaves no line.
    closed = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((WIDEST_STROKE,) * 2, np.uint8))
    return cv2.divide(grey, np.maximum(closed, paper[-1 - tail] // 3), scale=255)


def bare_signature(sheet: FlatSheet, dpi: float | None) -> Lifted | None:
    """All the sheet's ink as one signature; None unless it holds one piece of handwriting and nothing else."""
    shrink = math.ceil(math.sqrt(math.prod(sheet.size) / CROP_PIXELS))
    grey, to_page = sheet.grey_at(1 / shrink)
    grey = _evenly_lit(grey)
    dpi = dpi and dpi / shrink
    ink, lost = _unruled(despeckle(coverage(grey)))
    x, y, width, height = box = bounds(ink, 4)
    ink = cut(ink, box)
    if not width or not is_writing(ink):
        return None
    size = np.array([width, height]) / (dpi or USUAL_DPI)
    if not _is_all_handwriting(ink) or _holds_several(ink, dpi or USUAL_DPI):
        return None
    corners = mapped(to_page, corners_of(np.array([x, y, x + width - 1, y + height - 1])))
    if (size > 1.5 * LARGEST_SIGNATURE).any():  # it was enlarged, so the tag tells nothing of its size
        dpi = None
    lost = None if lost is None else cut(lost, box)
    return Lifted(box_around(corners, sheet.picture.shape), ink, dpi, lost, too_poor(cut(grey, box), ink, dpi))


def is_signature(ink: Ink) -> bool:
    """Whether a stored reference is handwriting, and not print, a picture or the grain of a desk."""
    ink = cut(ink, bounds(ink, 4))
    return bool(ink.size) and _foreign_share(_without_underlines(ink), NO_SIGNATURE) <= NO_SIGNATURE
