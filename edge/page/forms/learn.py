"""Recover a form's print from filled-in copies. Lengths are in pixels at BLANK_DPI."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Grey, Mask
from edge.errors import Refused
from edge.features.resize import resized
from edge.page.forms.align import Overview, aligned, rough_map
from edge.page.forms.blank import BLANK_DPI, Blank, codes_painted_over, encoded, landmarks_in
from edge.page.forms.landmarks import LandmarkIndex
from edge.page.forms.register import Tracking, bend_between
from edge.page.geometry import edges_of_picture, grid_over, size_of, square, widened, window_on
from edge.page.ink.layers import Layers, Surface, separated
from edge.page.ink.segment import FINDER_DPI, HANDWRITING, segment
from edge.page.layout import layouts_of
from edge.page.level import darkness, levelled
from edge.page.sheet import Page

FEWEST_COPIES = 5
MOST_COPIES = 12  # more add little, and each takes 4 MB
SAME_FORM = 0.3  # the correlation of two copies where the first has ink, once they are aligned
ANCHOR_CELL = BLANK_DPI // 2
TRACKING = Tracking(window=31, levels=2, reach=1.5 * BLANK_DPI, tolerance=0.6)
INKED = 200  # the grey level below which levelled paper holds ink
TINTED = 235  # and below which the common print holds anything at all

# A remnant is a spot in which different people's strokes happen to coincide.
LARGEST_REMNANT = 0.4 * BLANK_DPI
REMNANT_REACH = 4  # within which strokes count as leading away from it
STROKES_BESIDE = 0.12  # of its area,
FEWEST_STROKE_PIXELS = 2  # and more than this
REMNANT_COPIES = 0.8  # the share of the copies that must have such strokes
SHORTEST_RULE = 61

# Rubbing out handwriting that all copies share.
LIFTING_MARGIN = np.array([60, 40])
PEN = 0.3  # the lifter's chances
PRINT = 0.6
PEN_RIM = 2
OWN_INK = 600  # pixels that a filled-in copy has and the others lack; a signature has three times as many
PRINT_RIM = 3  # within which a copy's ink may be misaligned print


class LearntBlank(NamedTuple):
    """One page of a form, recovered from copies."""

    blank: bytes
    copies: list[Page]
    """The copies, laid on the blank."""


def learn_page(copies: Iterable[Page]) -> LearntBlank:
    """Recover a blank from the same page of FEWEST_COPIES or more filled-in copies.

    Raises Refused if they show different forms, or are all the same sheet.
    """
    sheets = [_upright(page) for page in itertools.islice(copies, MOST_COPIES)]
    first = Blank(sheets[0])
    landmarks = LandmarkIndex([landmarks_in(first.grey)])
    for index in range(1, len(sheets)):
        sheets[index] = _laid_on(first, landmarks, sheets[index], number=index + 1)
    common = _without_remnants(_common_print(sheets), sheets)
    blank = _without_handwriting(common)
    if np.count_nonzero(blank != common) > OWN_INK and not _have_ink_of_their_own(sheets, common):
        raise Refused("The copies all show the same handwriting: use copies that different people filled in")
    return LearntBlank(encoded(blank), [Page(sheet, BLANK_DPI) for sheet in sheets])


def _upright(page: Page) -> Grey:
    """The sheet at BLANK_DPI, straightened and levelled."""
    layout = layouts_of(page)[0]
    width, height = (layout.size * BLANK_DPI).astype(int).tolist()
    straight = window_on(page.grey, layout.to_page(BLANK_DPI), (width, height))
    return codes_painted_over(levelled(straight))


def _laid_on(first: Blank, landmarks: LandmarkIndex, copy: Grey, number: int) -> Grey:
    """The copy, moved so that its print lies on the first copy's."""
    overview = Overview(Page(copy))
    pairings = landmarks.pairings(overview.landmarks, most=1)
    rough = rough_map(pairings[0]) if pairings else None
    alignment = aligned(first, overview, rough) if rough else None
    if alignment is None or alignment.print_likeness < SAME_FORM:
        raise Refused(f"Copy {number} does not show the same form as the first")
    to_copy = alignment.map_through(grid_over(edges_of_picture(first.grey), columns=12, rows=16))
    straight = window_on(copy, to_copy, size_of(first.grey), outside=255)
    bend = bend_between(darkness(first.grey), darkness(straight), ANCHOR_CELL, TRACKING)
    return bend.onto_blank(straight)


def _grown(picture: Grey, reach: int) -> Grey:
    return cv2.dilate(picture, square(2 * reach + 1))


def _common_print(copies: Sequence[Grey]) -> Grey:
    """What every copy has. Print that is a pixel off in one copy still counts; ink that one copy lacks does not."""
    middle = len(copies) // 2
    common: Grey = np.partition(copies, middle, axis=0)[middle].copy()
    for copy in copies:
        np.maximum(common, cv2.erode(copy, square(3)), out=common)
    return common


def _without_remnants(common: Grey, copies: Sequence[Grey]) -> Grey:
    """Drop the small marks where everybody wrote. On each copy, strokes lead away from such a mark."""
    inked = (common < TINTED).view(np.uint8)
    # A mark that stands on a rule is looked at by itself.
    level_rules = cv2.morphologyEx(inked, cv2.MORPH_OPEN, np.ones((1, SHORTEST_RULE), np.uint8))
    upright_rules = cv2.morphologyEx(inked, cv2.MORPH_OPEN, np.ones((SHORTEST_RULE, 1), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inked - np.maximum(level_rules, upright_rules))
    nearest_mark = _grown(labels.astype(np.float32), REMNANT_REACH).astype(np.int32)
    beside_print = _grown(inked, 1) == 0
    # A printed word that every signature crosses is far larger than the strokes beside it.
    needed_pixels = np.maximum(STROKES_BESIDE * stats[:, cv2.CC_STAT_AREA], FEWEST_STROKE_PIXELS)
    copies_touching = np.zeros(count)
    for copy in copies:
        leading_away = np.bincount(nearest_mark[beside_print & (copy < INKED)], minlength=count)
        copies_touching += leading_away > needed_pixels
    is_small = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) < LARGEST_REMNANT
    is_remnant = is_small & (copies_touching >= REMNANT_COPIES * len(copies))
    is_remnant[0] = False  # the paper and the rules
    return np.where(is_remnant.take(labels) | (inked == 0), 255, common).astype(np.uint8)


def _without_handwriting(grey: Grey) -> Grey:
    """Rub out the pen strokes that every copy shares, such as a clerk's that was photocopied with the form."""
    surface = Surface(Page(grey, BLANK_DPI), np.eye(3), has_true_size=True, is_upright=True)
    rubbed = grey.copy()
    for group in segment(resized(darkness(grey), FINDER_DPI / BLANK_DPI)).groups:
        if group.writing < HANDWRITING:
            continue
        edges = group.edges * BLANK_DPI
        layers = separated(surface, widened(edges, LIFTING_MARGIN), edges, is_field=False)
        pen = _on_page(layers.pen > PEN, layers, grey)
        printed = _on_page(layers.other > PRINT, layers, grey)
        rubbed[(_grown(pen, PEN_RIM) > 0) & (printed == 0)] = 255
    return rubbed


def _on_page(mask: Mask, layers: Layers, page: Grey) -> Grey:
    return cv2.warpAffine(mask.view(np.uint8), layers.to_page[:2], size_of(page), flags=cv2.INTER_NEAREST)


def _have_ink_of_their_own(copies: Sequence[Grey], common: Grey) -> bool:
    """Whether most copies do."""
    bare = _grown((common < INKED).view(np.uint8), PRINT_RIM) == 0
    own_pixels = [np.count_nonzero(bare & (copy < INKED)) for copy in copies]
    return bool(np.median(own_pixels) > OWN_INK)
