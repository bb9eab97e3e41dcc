"""Recover a form's print from filled-in copies, and propose the places where people signed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.errors import Refused
from edge.inference import shipped
from edge.page.forms.align import FEWEST_PAIRS, Overview, aligned, rough_map
from edge.page.forms.blank import BLANK_DPI, Blank, anchors_in, encoded, landmarks_in
from edge.page.forms.landmarks import LandmarkIndex
from edge.page.forms.register import bend_through, tracked
from edge.page.geometry import window_on
from edge.page.ink.planes import LIFTER_STRIDE, lifter_planes
from edge.page.ink.segment import FINDER_DPI, segment
from edge.page.layout import layouts_of
from edge.page.level import darkness, levelled, resized
from edge.page.sheet import Page, Zone

FEWEST_COPIES = 5
MOST_COPIES = 20  # more add little, and each takes 4 MB
SAME_FORM = 0.3  # the correlation of two copies, once aligned
BAND = 12 * LIFTER_STRIDE  # rows that the network is shown at once
PEN_MARGIN = 5  # pixels around handwriting that are dropped with it
SIGNED = 0.3  # the chance from which a writing counts as a signature
SIGNED_SHARE = 0.4  # of the copies, for a place to be proposed
FIELD_MARGIN = np.array([0.15, 0])  # inches, across and down


class Learnt(NamedTuple):
    blank: bytes
    signed: list[Zone]
    """Where people signed, from the top down."""


def _upright(page: Page) -> Grey:
    """The sheet at BLANK_DPI, straightened and levelled."""
    layout = layouts_of(page)[0]
    width, height = (layout.size * BLANK_DPI).astype(int).tolist()
    return levelled(window_on(page.grey, layout.to_page(BLANK_DPI), (width, height), outside=255))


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


def _common_print(copies: Sequence[Grey]) -> Grey:
    """What every copy has. Print that is a pixel off in one copy still counts; ink that one copy lacks does not."""
    everywhere = np.max([cv2.erode(copy, np.ones((3, 3), np.uint8)) for copy in copies], axis=0)
    usual = np.sort(copies, axis=0)[len(copies) // 2]
    return np.asarray(np.maximum(usual, everywhere))


def _without_handwriting(grey: Grey) -> Grey:
    """Rub out pen strokes that every copy shares, as when one signed sheet was copied or scanned several times."""
    padded = np.pad(grey, ((LIFTER_STRIDE, BAND + LIFTER_STRIDE), (0, -grey.shape[1] % LIFTER_STRIDE)), "edge")
    bands = []
    for top in range(0, len(grey), BAND):
        band = padded[top : top + BAND + 2 * LIFTER_STRIDE]
        planes = lifter_planes(band, None, None, np.r_[0, 0, band.shape[::-1]], is_field=False)
        bands.append(shipped("page-lifter")(planes[None])[0][0, 0, LIFTER_STRIDE:-LIFTER_STRIDE] > -1)
    pen = np.vstack(bands)[: len(grey), : grey.shape[1]]
    written = np.zeros_like(pen)
    for group in segment(resized(darkness(grey), FINDER_DPI / BLANK_DPI)).groups:
        left, top, right, bottom = ((group.edges + np.array([-0.3, -0.3, 0.3, 0.3])) * BLANK_DPI).clip(0).astype(int)
        written[top:bottom, left:right] = pen[top:bottom, left:right]
    rubbed = cv2.dilate(written.view(np.uint8), np.ones((PEN_MARGIN, PEN_MARGIN), np.uint8))
    return np.where(rubbed, 255, grey).astype(np.uint8)


def _signed_places(copies: Sequence[Grey]) -> list[Zone]:
    """Boxes around the spots that signatures cover in many of the copies."""
    views = [resized(darkness(copy), FINDER_DPI / BLANK_DPI) for copy in copies]
    height, width = views[0].shape
    boxes = [group.edges for view in views for group in segment(view).groups if group.signature > SIGNED]
    # Only the middle rows of each box count, so that places one above the other stay apart.
    covered = np.zeros((height, width), np.uint8)
    for left, top, right, bottom in (np.reshape(boxes, (-1, 4)) * FINDER_DPI).clip(0).astype(int):
        covered[top + (bottom - top) // 4 : bottom - (bottom - top) // 4, left:right] += 1
    count, labels = cv2.connectedComponents((covered >= max(SIGNED_SHARE * len(copies), 2)).view(np.uint8))
    zones = []
    for label in range(1, count):
        own = [box for box in boxes if _covers(box, labels == label)]
        low, high = np.percentile(own, [15, 85], axis=0)
        _, top, _, bottom = np.median(own, axis=0)
        edges = (np.array([low[0], top, high[2], bottom]) + np.r_[-FIELD_MARGIN, FIELD_MARGIN]) * FINDER_DPI
        left, top, right, bottom = (edges / [width, height, width, height]).clip(0, 1).round(4).tolist()
        zones.append((left, top, round(right - left, 4), round(bottom - top, 4)))
    return zones


def _covers(box: Array, spot: Array) -> bool:
    left, top, right, bottom = (box * FINDER_DPI).clip(0).astype(int)
    return bool(spot[top + (bottom - top) // 4 : bottom - (bottom - top) // 4, left:right].any())


def learn_page(copies: Iterable[Page]) -> Learnt:
    """From the same page of five or more filled-in copies. Raises Refused if they are too few or differ."""
    sheets = [_upright(page) for page, _ in zip(copies, range(MOST_COPIES), strict=False)]
    if len(sheets) < FEWEST_COPIES:
        raise Refused(f"A form is learnt from {FEWEST_COPIES} or more filled-in copies, not {len(sheets)}")
    first = Blank(sheets[0])
    landmarks = LandmarkIndex([landmarks_in(first.grey)])
    sheets[1:] = [_laid_on(first, landmarks, copy, number) for number, copy in enumerate(sheets[1:], 2)]
    return Learnt(encoded(_without_handwriting(_common_print(sheets))), _signed_places(sheets))
