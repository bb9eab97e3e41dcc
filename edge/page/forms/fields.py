"""Read one field of a recognised page. Lengths are in the blank's pixels, and a field is given by its edges."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.page.forms.align import Alignment
from edge.page.forms.blank import BLANK_DPI, PAPER_PERCENTILE
from edge.page.forms.form import Field
from edge.page.forms.register import Tracking, bend_between
from edge.page.geometry import (
    corners_of,
    edges_of_box,
    grid_over,
    magnification,
    mapped,
    middle_of,
    moved,
    size_of,
    square,
    widened,
)
from edge.page.ink.layers import FAINTEST_PEN, LEAST_AREA, Surface, separated, window_of
from edge.page.ink.lift import INK_DPI, readings
from edge.page.level import darkness, percentile
from edge.page.quality import too_coarse
from edge.page.sheet import Lifted, Page

# Margins are across and down.
ALIGNING_MARGIN = np.array([0.6, 0.75]) * BLANK_DPI  # around a field, within which the blank is aligned once more
LIFTING_MARGIN = np.array([0.2, 0.1]) * BLANK_DPI  # around a field's ink, that the network is shown at first
ANCHOR_CELL = BLANK_DPI // 3
TRACKING = Tracking(window=25, levels=1, reach=1.5 * BLANK_DPI, tolerance=0.6)

# Finding the ink that the blank lacks.
PRINT_SPREAD = 5  # the side of the square over which a copier and misalignment may smear print,
PRINT_GAIN = 1.6  # and the factor by which they may darken it
ADDED = 28  # the darkness by which ink exceeds that
SPECK_WINDOW = 7  # a stroke leaves at least this many pixels in a square of this side
BRIDGE = np.ones((19, 31), np.uint8)  # gaps as high as a line of print or as wide as a space
LEAST_MARK_INSIDE = 12  # pixels that a mark must have in the field
LEAST_ADDED = LEAST_AREA / 3  # and all marks together

LEAST_INSIDE = 0.15  # the share of a writing's ink that must lie in its field
NEIGHBOUR_SHARE = 0.8  # it must also have this much of the share that any other field has
NEEDED_IN_VIEW = 0.85  # of a field's width and height, around its middle
FIELD_PAPER_PERCENTILE = 40
DARKEST_PAPER = 0.45  # relative to the paper around it; a darker field cannot be searched


class FieldInk(NamedTuple):
    """What was found in a field."""

    readings: Sequence[Lifted] = ()
    """The few plausible groupings of the field's ink, the likeliest first; none if the field is empty."""
    unreadable: str = ""
    """Why the field needs a rescan."""


class _Surroundings:
    """The scan and the blank around one field, aligned to within a pixel."""

    def __init__(self, page: Page, alignment: Alignment, field: Array) -> None:
        self._page = page
        self._alignment = alignment
        self._field = field
        self._edges = _whole(widened(field, ALIGNING_MARGIN))
        self._to_page = alignment.map_through(grid_over(self._edges, columns=5, rows=3))
        self._scan, _ = window_of(self.surface, self._edges)
        self._blank = alignment.blank.window(self._edges)
        self._dark_scan = darkness(self._scan)
        self._dark_blank = darkness(self._blank)
        self._bend = bend_between(self._dark_blank, self._dark_scan, ANCHOR_CELL, TRACKING)

    @property
    def surface(self) -> Surface:
        return Surface(self._page, self._to_page, has_true_size=True, is_upright=False, blank_for=self._blank_under)

    def why_unreadable(self) -> str:
        """Empty if the field can be searched."""
        middle = middle_of(self._field)
        inner_corners = self._alignment.on_page(middle + NEEDED_IN_VIEW * (corners_of(self._field) - middle))
        if (inner_corners < 0).any() or (inner_corners > size_of(self._page.grey)).any():
            return "It lies outside the scan"
        if reason := too_coarse(BLANK_DPI * magnification(self._to_page, middle)):
            return reason
        paper = max(percentile(self._page.grey[::32, ::32], PAPER_PERCENTILE), 1)
        seen = percentile(self._in_field(self._scan)[::2, ::2], FIELD_PAPER_PERCENTILE) / paper
        expected = percentile(self._in_field(self._blank)[::2, ::2], FIELD_PAPER_PERCENTILE) / 255
        return "It is covered or too dark" if seen < DARKEST_PAPER * expected else ""

    def inked_part(self) -> Array | None:
        """The edges of the ink that was added in the field, with the marks that hang on it; None if there is none."""
        added = self._added_ink()
        count, labels = cv2.connectedComponents(cv2.dilate(added, BRIDGE), ltype=cv2.CV_16U)
        pixels_inside = np.bincount(self._in_field(labels)[self._in_field(added) > 0], minlength=count)
        marks = np.flatnonzero(pixels_inside > LEAST_MARK_INSIDE)
        if pixels_inside[marks].sum() < LEAST_ADDED:
            return None
        chosen = np.zeros(added.shape, bool)
        for mark in marks.tolist():
            chosen |= labels == mark
        x, y, width, height = cv2.boundingRect(chosen.view(np.uint8))
        return moved(edges_of_box((x, y, width, height)), self._edges[:2])

    def _added_ink(self) -> Grey:
        """1 where the scan has ink that the blank lacks, without the specks that misalignment leaves along print."""
        printed = cv2.dilate(self._bend.onto_scan(self._dark_blank), square(PRINT_SPREAD))
        excess = cv2.subtract(cv2.blur(self._dark_scan, (2, 2)), cv2.convertScaleAbs(printed, alpha=PRINT_GAIN))
        added = (excess > ADDED).view(np.uint8)
        nearby = cv2.boxFilter(added, -1, (SPECK_WINDOW, SPECK_WINDOW), normalize=False)
        return np.asarray(added & (nearby >= SPECK_WINDOW))

    def _in_field(self, window: Array) -> Array:
        left, top, right, bottom = moved(_whole(self._field), -self._edges[:2])
        return window[top : max(bottom, top + 1), left : max(right, left + 1)]

    def _blank_under(self, edges: Array) -> Grey:
        bend = self._bend.moved_by(self._edges[:2] - edges[:2])
        return bend.onto_scan(self._alignment.blank.window(edges))


def read_field(page: Page, alignment: Alignment, field: Field, neighbours: Sequence[Field] = ()) -> FieldInk:
    """Lift the writing in a field. What lies more in one of the page's other fields, `neighbours`, is left out."""
    edges = alignment.blank.edges_of(field.box)
    surroundings = _Surroundings(page, alignment, edges)
    if reason := surroundings.why_unreadable():
        return FieldInk(unreadable=reason)
    inked = surroundings.inked_part()
    if inked is None:
        return FieldInk()
    surface = surroundings.surface
    found = readings(surface, separated(surface, _whole(widened(inked, LIFTING_MARGIN)), edges, is_field=True))
    if not found:
        return FieldInk()

    likeliest = found[0]
    other_fields = [alignment.blank.edges_of(other.box) for other in neighbours if other.box != field.box]
    share_elsewhere = max((_share_inside(likeliest, surface, other) for other in other_fields), default=0)
    if _share_inside(likeliest, surface, edges) < max(LEAST_INSIDE, NEIGHBOUR_SHARE * share_elsewhere):
        return FieldInk()
    if not likeliest.is_writing and field.rule != "initials":
        return FieldInk()
    return FieldInk(found, likeliest.too_poor)


def field_page(page: Page, alignment: Alignment, field: Field) -> Page:
    """Return the field's writing alone, upright on white at INK_DPI, for the judges of other kinds."""
    edges = alignment.blank.edges_of(field.box)
    surface = _Surroundings(page, alignment, edges).surface
    layers = separated(surface, _whole(widened(edges, LIFTING_MARGIN)), edges, is_field=True)
    # A row of characters or a paragraph is no single writing, so marks are chosen by where they lie.
    _, labels, _, middles = cv2.connectedComponentsWithStats((layers.pen > FAINTEST_PEN).view(np.uint8))
    middles = mapped(np.linalg.inv(surface.to_page) @ layers.to_page, np.nan_to_num(middles))
    is_inside = ((middles > edges[:2]) & (middles < edges[2:])).all(axis=1)
    is_inside[0] = False  # the paper
    zoom = INK_DPI / BLANK_DPI
    ink = cv2.resize(layers.pen * is_inside[labels.astype(int)], None, fx=zoom, fy=zoom)
    return Page(255 - cv2.convertScaleAbs(ink, alpha=255), INK_DPI, number=page.number)


def _whole(edges: Array) -> Array:
    return np.asarray(np.round(edges).astype(int))


def _share_inside(lifted: Lifted, surface: Surface, field: Array) -> float:
    """How much of the ink lies in a field."""
    [middle] = mapped(np.linalg.inv(surface.to_page), middle_of(edges_of_box(lifted.box))[None])
    from_middle = moved(field, -middle) * INK_DPI / BLANK_DPI
    in_ink = moved(from_middle, np.array(size_of(lifted.ink)) / 2)
    left, top, right, bottom = in_ink.clip(min=0).astype(int)
    return float(lifted.ink[top:bottom, left:right].sum() / lifted.ink.sum())
