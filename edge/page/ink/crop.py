"""A picture of one signature and nothing else needs no lifting: all of its ink is taken as it is."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Grey, Ink, Mask
from edge.features.ink import bounds, coverage, cut, despeckle, to_grey
from edge.features.resize import resized
from edge.inference import shipped
from edge.page.geometry import box_around, corners_of, edges_of_picture, mapped, size_of, square
from edge.page.ink.lift import INK_MARGIN
from edge.page.ink.planes import DARKNESS, LIFTER_DPI, LIFTER_STRIDE, lifter_planes
from edge.page.ink.segment import FAINTEST_INK, FINDER_DPI, Segmentation, overlaps, padded, segment
from edge.page.level import paper_level
from edge.page.outline import FlatSheet
from edge.page.quality import USUAL_DPI, is_writing, too_poor
from edge.page.rules import erased, level_rules
from edge.page.sheet import Lifted

# A picture is reduced by a whole factor: as far as it takes to fit CROP_PIXELS, or as far as leaves it FINE_DPI.
CROP_PIXELS = 1_700_000
FINE_DPI = 295  # 300, with room for a tag that was rounded
FEWEST_REDUCED_PIXELS = 300  # along the longer side; the tag of a smaller picture is not to be relied on

# Light.
EVEN_PAPER = 0.94  # paper whose darker parts have this share of its lighter parts' brightness is not levelled
PAPER_TAIL = 30  # those parts are the darkest and the lightest of so many
WIDEST_STROKE = 41  # pixels
DEEPEST_SHADOW = 3  # times darker than the lit paper

# Ruled lines.
SHORTEST_RULE = 0.7  # of the ink's width, or for a box's sides of the box's height
FLATTEST_BOX = 0.12  # height over width; flatter rules are a single line
RULE_OVERHANG = 1.04  # times the writing's width
FAINTEST_UNDERLINE = 0.1  # coverage
MOST_UNDERLINES = 2
UNDERLINE_FLATNESS = 4  # the least width over height of its box
UNDERLINE_SLENDERNESS = 10  # its least length over its thickness,
UNDERLINE_EXTRA_LENGTH = 40  # plus these pixels

# A crop's true size is often unknown, and the finder takes a large, smooth signature for a logo. So it is shown the ink
# within each of these sizes, in inches, until it is content.
SHOWN_SIZES = np.array([[2.2, 0.8], [1.6, 0.55], [2.8, 1.2]])
SHOWN_DARKNESS = 230  # of the darkest stroke
# The finder's chances by which a cell is a pen's, or foreign.
SURELY_PEN = 0.5
HARDLY_PEN = 0.3
SURELY_OTHER = 0.6
# Of the cells with ink, the foreign share from which a crop needs lifting,
MOST_FOREIGN = 0.05
# and from which a stored reference is no signature at all.
NO_SIGNATURE = 0.7
# The lifter's second opinion.
LIFTER_RIM = 16  # pixels
STROKE_DARKNESS = 0.6
LEAST_PEN_LOGIT = -1

# Telling one writing from several. Lengths are in inches.
LARGEST_SIGNATURE = np.array([4.5, 2.2])
LARGEST_SHOWN = 0.85 * LARGEST_SIGNATURE
SURELY_ENLARGED = 1.5 * LARGEST_SIGNATURE
TWO_LINES = 0.8  # lower ink is not two signatures one above the other
MOST_SHARED_HEIGHT = 0.05  # of two that are
SURE = 0.6  # the finder's chance for a group
MOST_SHARED_AREA = 0.15  # of the smaller of two writings
MOST_NAME_PARTS = 3


def bare_signature(sheet: FlatSheet, dpi: float | None) -> Lifted | None:
    """Return all the sheet's ink as one signature; None unless it holds one piece of handwriting and nothing else."""
    shrink = _shrink_factor(sheet, dpi)
    grey, to_page = sheet.grey_at(1 / shrink)
    grey = _evenly_lit(grey)
    dpi = dpi / shrink if dpi else None
    ink, lost = _unruled(despeckle(coverage(grey)))
    box = bounds(ink, INK_MARGIN)
    ink = cut(ink, box)
    if not ink.size or not is_writing(ink):
        return None
    if not _is_all_handwriting(ink) or _holds_several(ink, dpi or USUAL_DPI):
        return None
    if dpi and (np.array(size_of(ink)) / dpi > SURELY_ENLARGED).any():
        dpi = None  # the tag tells nothing of its true size
    x, y, width, height = box
    corners = mapped(to_page, corners_of(np.array([x, y, x + width - 1, y + height - 1])))
    return Lifted(
        box=box_around(corners, sheet.picture.shape),
        ink=ink,
        dpi=dpi,
        lost=None if lost is None else cut(lost, box),
        too_poor=too_poor(cut(grey, box), ink, dpi),
    )


def is_signature(ink: Ink) -> bool:
    """Return whether a stored reference is handwriting, and not print, a picture or the grain of a desk."""
    ink = cut(ink, bounds(ink, INK_MARGIN))
    return bool(ink.size) and _foreign_share(_without_underlines(ink), NO_SIGNATURE) <= NO_SIGNATURE


def _shrink_factor(sheet: FlatSheet, dpi: float | None) -> int:
    to_fit = math.ceil(math.sqrt(math.prod(sheet.size) / CROP_PIXELS))
    without_loss = min(int((dpi or 0) / FINE_DPI), max(sheet.size) // FEWEST_REDUCED_PIXELS)
    return max(to_fit, without_loss)


def _evenly_lit(grey: Grey) -> Grey:
    paper = np.sort(paper_level(grey)[::2, ::2], axis=None)
    tail = len(paper) // PAPER_TAIL
    shaded = paper[tail]
    lit = paper[-1 - tail]
    if shaded >= EVEN_PAPER * lit:
        return grey
    # At full resolution, so that the edge of a hard shadow leaves no line.
    without_strokes = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, square(WIDEST_STROKE))
    return cv2.divide(grey, np.maximum(without_strokes, lit // DEEPEST_SHADOW), scale=255)


def _unruled(ink: Ink) -> tuple[Ink, Mask | None]:
    """The ink without a printed line or box, and what that hid.

    A rule runs past the writing. A line that does not is left alone: it may be the signer's.
    """
    rules = level_rules(ink, int(SHORTEST_RULE * _width_of(ink)))
    if not rules.any():
        return ink, None
    bare, lost = erased(ink, rules)
    _, _, ruled_width, ruled_height = cv2.boundingRect(rules.view(np.uint8))
    if ruled_height > FLATTEST_BOX * ruled_width:  # a box has sides too
        turned = cv2.transpose(bare)
        turned, _ = erased(turned, level_rules(turned, int(SHORTEST_RULE * ruled_height)))
        bare = cv2.transpose(turned)
    bare = despeckle(bare)
    spans_the_picture = ruled_width >= ink.shape[1] - 2
    if spans_the_picture or ruled_width >= RULE_OVERHANG * _width_of(bare):
        return bare, lost
    return ink, None


def _width_of(ink: Ink) -> int:
    _, _, width, _ = bounds(ink)
    return width


def _is_all_handwriting(ink: Ink) -> bool:
    """Where the finder objects to a part of the ink, the lifter has the last word."""
    ink = _without_underlines(ink)
    foreign = _foreign_share(ink, MOST_FOREIGN)
    return foreign <= MOST_FOREIGN or (foreign <= NO_SIGNATURE and _pen_share(ink) >= 1 - MOST_FOREIGN)


def _without_underlines(ink: Ink) -> Ink:
    """A level stroke that stands free would be taken for a rule, though `_unruled` has found it to be none."""
    marks, _ = cv2.findContours((ink > FAINTEST_UNDERLINE).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    lines = [outline for outline in marks if _is_level_line(outline)]
    if not lines or len(lines) > MOST_UNDERLINES or len(lines) == len(marks):
        return ink
    return cv2.fillPoly(ink.copy(), lines, 0)


def _is_level_line(outline: Array) -> bool:
    _, _, width, height = cv2.boundingRect(outline)
    if width <= UNDERLINE_FLATNESS * height:
        return False
    _, sides, _ = cv2.minAreaRect(outline)
    return width > UNDERLINE_SLENDERNESS * min(sides) + UNDERLINE_EXTRA_LENGTH


def _inches_per_pixel(ink: Ink, shown_size: Array) -> float:
    """The scale at which the ink just fits within this width and height."""
    return float((shown_size / size_of(ink)).min())


def _seen_at(ink: Ink, zoom: float) -> Segmentation:
    small = resized(cv2.convertScaleAbs(ink, alpha=255), zoom)
    darkest = max(int(small.max()), FAINTEST_INK)
    return segment(cv2.convertScaleAbs(small, alpha=SHOWN_DARKNESS / darkest))


def _foreign_share(ink: Ink, content_with: float) -> float:
    """The share of the ink that is no pen's to the finder: at the first size that gives this little, or the best."""
    shares = []
    for size in SHOWN_SIZES:
        seen = _seen_at(ink, FINDER_DPI * _inches_per_pixel(ink, size))
        written = int(np.count_nonzero(seen.pen > SURELY_PEN))
        foreign = int(np.count_nonzero((seen.other > SURELY_OTHER) & (seen.pen < HARDLY_PEN)))
        shares.append(foreign / (written + foreign) if written else 1)
        if shares[-1] <= content_with:
            break
    return min(shares)


def _pen_share(ink: Ink) -> float:
    """The share of the strokes that the lifter, which looks closely, takes for a pen's."""
    small = resized(ink, LIFTER_DPI * _inches_per_pixel(ink, SHOWN_SIZES[0]))
    grey = to_grey(padded(small, LIFTER_RIM, LIFTER_STRIDE))
    planes = lifter_planes(grey, colour=None, blank=None, edges=edges_of_picture(grey), is_field=False)
    [[[pen_logits, _, _]]] = shipped("page-lifter")(planes[None])
    on_strokes = pen_logits[planes[DARKNESS] > STROKE_DARKNESS]
    return float((on_strokes > LEAST_PEN_LOGIT).mean()) if on_strokes.size else 0


def _holds_several(ink: Ink, dpi: float) -> bool:
    """Whether the ink is more than one writing. A first and a last name do not count as two."""
    size = np.array(size_of(ink)) / dpi
    is_large = bool((size > LARGEST_SIGNATURE).any())
    if size[1] < TWO_LINES and not is_large:
        return False
    # Ink that is too large for one signature may be an enlarged one, and is shown at the largest size that one has.
    reduction = min(float((LARGEST_SHOWN / size).min()), 1)
    writings = [group for group in _seen_at(ink, FINDER_DPI / dpi * reduction).groups if group.writing > SURE]
    if len(writings) < 2:
        return False
    first, second, *_ = writings
    if overlaps(second.edges[None], first.edges).of_smaller[0] > MOST_SHARED_AREA:
        return False
    shared_height = min(first.edges[3], second.edges[3]) - max(first.edges[1], second.edges[1])
    are_stacked_signatures = bool(shared_height < MOST_SHARED_HEIGHT and second.signature > SURE)
    return is_large or len(writings) > MOST_NAME_PARTS or are_stacked_signatures
