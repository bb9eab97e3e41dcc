"""Recover a form's print from filled-in copies."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Grey
from edge.errors import Refused
from edge.features.resize import resized
from edge.page.forms.align import FEWEST_PAIRS, Overview, aligned, rough_map
from edge.page.forms.blank import BLANK_DPI, Blank, anchors_in, encoded, landmarks_in, without_codes
from edge.page.forms.landmarks import LandmarkIndex
from edge.page.forms.register import bend_through, tracked
from edge.page.geometry import window_on
from edge.page.ink.lift import Surface, separated
from edge.page.ink.segment import FINDER_DPI, segment
from edge.page.layout import layouts_of
from edge.page.level import darkness, levelled
from edge.page.sheet import Page

FEWEST_COPIES = 5
MOST_COPIES = 12  # more add little, and each takes 4 MB
SAME_FORM = 0.3  # the correlation of two copies where the first has ink, once they are aligned
INKED = 200  # the grey level below which levelled paper holds ink
LARGEST_REMNANT = 0.4 * BLANK_DPI  # pixels across a spot in which different people's strokes happen to coincide
STROKES_BESIDE = 0.12  # of a remnant's area
RULE_SHAPES = (1, 61), (61, 1)  # pixels
OWN_INK = 600  # pixels that a filled-in copy has and the others lack; a signature has three times as many
HANDWRITING = 0.3  # the chance from which a group of the recovered print is looked at for pen strokes


class LearntBlank(NamedTuple):
    blank: bytes
    copies: list[Page]
    """The copies, laid on the blank."""


def _upright(page: Page) -> Grey:
    """The sheet at BLANK_DPI, straightened and levelled."""
    layout = layouts_of(page)[0]
    width, height = (layout.size * BLANK_DPI).astype(int).tolist()
    return without_codes(levelled(window_on(page.grey, layout.to_page(BLANK_DPI), (width, height))))


def _laid_on(first: Blank, landmarks: LandmarkIndex, copy: Grey, number: int) -> Grey:
    """The copy, moved so that its print lies on the first copy's."""
    overview = Overview(Page(copy))
    maps = [rough_map(pairing) for pairing in landmarks.pairings(overview.landmarks, 1)]
    alignment = aligned(first, overview, maps[0][0]) if maps and maps[0][1] >= FEWEST_PAIRS else None
    if alignment is None or alignment.print_likeness < SAME_FORM:
        raise Refused(f"Copy {number} does not show the same form as the first")
    height, width = first.grey.shape
    grid = np.mgrid[0:width:12j, 0:height:16j].reshape(2, -1).T  # type: ignore[misc]
    moved = window_on(copy, cv2.findHomography(grid, alignment.on_page(grid))[0], (width, height), outside=255)
    printed = darkness(first.grey)
    anchors, found = tracked(printed, darkness(moved), anchors_in(printed, BLANK_DPI // 2), window=31, levels=2)
    return bend_through(anchors, found - anchors, reach=1.5 * BLANK_DPI, tolerance=0.6).undone(moved)


def _grown(mask: Grey, reach: int) -> Grey:
    return cv2.dilate(mask, np.ones((2 * reach + 1,) * 2, np.uint8))


def _common_print(copies: Sequence[Grey]) -> Grey:
    """What every copy has. Print that is a pixel off in one copy still counts; ink that one copy lacks does not."""
    common: Grey = np.partition(copies, len(copies) // 2, axis=0)[len(copies) // 2].copy()
    for copy in copies:
        np.maximum(common, cv2.erode(copy, np.ones((3, 3), np.uint8)), out=common)
    return common


def _without_remnants(common: Grey, copies: Sequence[Grey]) -> Grey:
    """Drop the small marks where everybody wrote. On each copy, strokes lead away from such a mark."""
    inked = (common < 235).view(np.uint8)
    # A mark that stands on a rule is looked at by itself.
    rules = np.maximum(*(cv2.morphologyEx(inked, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in RULE_SHAPES))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inked - rules)
    nearest_mark = _grown(labels.astype(np.float32), 4).astype(np.int32)
    beside_print = _grown(inked, 1) == 0
    copies_touching = np.zeros(count)
    for copy in copies:
        leading_away = np.bincount(nearest_mark[beside_print & (copy < INKED)], minlength=count)
        # A printed word that every signature crosses is far larger than the strokes beside it.
        copies_touching += leading_away > np.maximum(STROKES_BESIDE * stats[:, cv2.CC_STAT_AREA], 2)
    is_remnant = (copies_touching >= 0.8 * len(copies)) & (stats[:, 2:4].max(1) < LARGEST_REMNANT)
    is_remnant[0] = False
    return np.where(is_remnant[labels.astype(np.int32)] | (inked == 0), 255, common).astype(np.uint8)


def _without_handwriting(grey: Grey) -> Grey:
    """Rub out the pen strokes that every copy shares, such as a clerk's that was photocopied with the form."""
    surface = Surface(Page(grey, BLANK_DPI), np.eye(3), has_true_size=True, is_upright=True)
    rubbed = grey.copy()
    for group in segment(resized(darkness(grey), FINDER_DPI / BLANK_DPI)).groups:
        if group.writing < HANDWRITING:
            continue
        edges = group.edges * BLANK_DPI
        layers = separated(surface, edges + np.array([-60, -40, 60, 40]), edges, is_field=False)
        pen, printed = (
            cv2.warpAffine(layer, layers.to_page[:2], grey.shape[::-1], flags=cv2.INTER_NEAREST)
            for layer in ((layers.pen > 0.3).view(np.uint8), (layers.other > 0.6).view(np.uint8))
        )
        rubbed[(_grown(pen, 2) > 0) & (printed == 0)] = 255
    return rubbed


def _differ(copies: Sequence[Grey], common: Grey) -> bool:
    """Whether most copies have ink of their own."""
    bare = _grown((common < INKED).view(np.uint8), 3) == 0
    return bool(np.median([np.count_nonzero(bare & (copy < INKED)) for copy in copies]) > OWN_INK)


def learn_page(copies: Iterable[Page]) -> LearntBlank:
    """From the same page of FEWEST_COPIES or more filled-in copies. Raises Refused if they differ or are one sheet."""
    sheets = [_upright(page) for page, _ in zip(copies, range(MOST_COPIES), strict=False)]
    first = Blank(sheets[0])
    landmarks = LandmarkIndex([landmarks_in(first.grey)])
    for index in range(1, len(sheets)):
        sheets[index] = _laid_on(first, landmarks, sheets[index], index + 1)
    common = _without_remnants(_common_print(sheets), sheets)
    blank = _without_handwriting(common)
    if np.count_nonzero(blank != common) > OWN_INK and not _differ(sheets, common):
        raise Refused("The copies all show the same handwriting: use copies that different people filled in")
    return LearntBlank(encoded(blank), [Page(sheet, BLANK_DPI) for sheet in sheets])
