"""Read one field of a recognised page."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey, Mask
from edge.page.forms.align import Alignment
from edge.page.forms.blank import BLANK_DPI, Blank, anchors_in
from edge.page.forms.form import Field
from edge.page.forms.register import bend_through, tracked
from edge.page.geometry import corners_of, magnification, mapped, shifting, window_on
from edge.page.ink.lift import INK_DPI, LEAST_AREA, Surface, readings, separated, window_of
from edge.page.level import darkness
from edge.page.quality import too_coarse
from edge.page.sheet import Lifted, Page

# Pixels around a field's ink, across and down, that the network is shown at first.
MARGIN = np.array([0.2, 0.1]) * BLANK_DPI
BRIDGED = 19, 31  # pixels, down and across
ALIGNING_MARGIN = np.array([0.6, 0.75]) * BLANK_DPI
ADDED = 28  # the darkness by which ink exceeds the blank's
LEAST_INSIDE = 0.15  # the share of a writing's ink that must lie in its field
DARKEST_PAPER = 0.45  # relative to the paper around it; a darker field cannot be searched


class FieldInk(NamedTuple):
    readings: Sequence[Lifted] = ()
    """The few plausible groupings of the field's ink, the likeliest first; none if the field is empty."""
    unreadable: str = ""
    """Why the field needs a rescan."""


def _widened(edges: Array, margin: Array) -> Array:
    return np.asarray(np.round(edges + np.r_[-margin, margin]).astype(int))


def _blank_window(blank: Blank, edges: Array) -> Grey:
    return window_on(blank.grey, shifting(*edges[:2]), tuple(edges[2:] - edges[:2]))


def _surface(page: Page, alignment: Alignment, field: Array) -> tuple[Surface, Mask, Array]:
    """The page around a field, in the blank's pixels; and the ink there that the blank lacks, with its corner."""
    around = _widened(field, ALIGNING_MARGIN)
    grid = np.mgrid[around[0] : around[2] : 5j, around[1] : around[3] : 3j].reshape(2, -1).T  # type: ignore[misc]
    to_page, _ = cv2.findHomography(grid, alignment.on_page(grid))
    surface = Surface(page, to_page, has_true_size=True, is_upright=False)
    scan = darkness(window_of(surface, around)[0])
    printed = darkness(_blank_window(alignment.blank, around))
    anchors, found = tracked(printed, scan, anchors_in(printed, BLANK_DPI // 3), window=25, levels=1)
    bend = bend_through(anchors, found - anchors, reach=1.5 * BLANK_DPI, tolerance=0.6)

    def blank_for(edges: Array) -> Grey:
        moved = bend._replace(anchors=bend.anchors + around[:2] - edges[:2])
        return moved.undone(_blank_window(alignment.blank, edges), direction=-1)

    printed = cv2.dilate(bend.undone(printed, direction=-1), np.ones((5, 5), np.uint8))
    added = cv2.subtract(cv2.blur(scan, (2, 2)), cv2.convertScaleAbs(printed, alpha=1.6)) > ADDED
    return surface._replace(blank_for=blank_for), added, around[:2]


def _inked_part(field: Array, added: Mask, corner: Array) -> Array | None:
    """The edges of the ink that was added in the field, with the marks that hang on it; None if there is none."""
    # Specks along the print are dropped, and then gaps as wide as a line of print or a space are bridged.
    added = added & (cv2.boxFilter(added.view(np.uint8), -1, (7, 7), normalize=False) >= 7)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(added.view(np.uint8), np.ones(BRIDGED, np.uint8)))
    left, top, right, bottom = (field - np.tile(corner, 2)).astype(int)
    inside = np.bincount(labels[top:bottom, left:right][added[top:bottom, left:right]], minlength=len(stats))
    marks = stats[inside > 12]
    if inside[inside > 12].sum() < LEAST_AREA / 3:
        return None
    return np.asarray(np.r_[marks[:, :2].min(0), (marks[:, :2] + marks[:, 2:4]).max(0)] + np.tile(corner, 2))


def _unseen(page: Page, alignment: Alignment, field: Array, surface: Surface) -> str:
    """Why the field cannot be searched, if so."""
    middle = (field[:2] + field[2:]) / 2
    inner = alignment.on_page(0.85 * (corners_of(field) - middle) + middle)
    if (inner < 0).any() or (inner > page.grey.shape[::-1]).any():
        return "It lies outside the scan"
    if reason := too_coarse(BLANK_DPI * magnification(surface.to_page, middle)):
        return reason
    edges = _widened(field, np.zeros(2))
    seen = np.percentile(window_of(surface, edges)[0][::2, ::2], 40) / max(np.percentile(page.grey[::32, ::32], 90), 1)
    expected = np.percentile(_blank_window(alignment.blank, edges)[::2, ::2], 40) / 255
    return "It is covered or too dark" if seen < DARKEST_PAPER * expected else ""


def _share_inside(lifted: Lifted, surface: Surface, edges: Array) -> float:
    """How much of the ink lies in a field."""
    x, y, width, height = lifted.box
    middle = mapped(np.linalg.inv(surface.to_page), np.array([[x + width / 2, y + height / 2]]))[0]
    from_middle = (edges - np.tile(middle, 2)) * INK_DPI / BLANK_DPI
    left, top, right, bottom = (from_middle + np.tile(lifted.ink.shape[::-1], 2) / 2).clip(0).astype(int)
    return float(lifted.ink[top:bottom, left:right].sum() / lifted.ink.sum())


def read_field(page: Page, alignment: Alignment, field: Field, neighbours: Sequence[Field] = ()) -> FieldInk:
    """The writing in a field. Writing that lies more in one of the `neighbours`, the page's other fields, is theirs."""
    edges = alignment.blank.edges_of(field.box)
    surface, added, corner = _surface(page, alignment, edges)
    if reason := _unseen(page, alignment, edges, surface):
        return FieldInk(unreadable=reason)
    inked = _inked_part(edges, added, corner)
    if inked is None:
        return FieldInk()
    found = readings(surface, separated(surface, _widened(inked, MARGIN), edges, is_field=True))
    if not found:
        return FieldInk()
    share_in = partial(_share_inside, found[0], surface)
    elsewhere = [share_in(alignment.blank.edges_of(other.box)) for other in neighbours if other.box != field.box]
    if share_in(edges) < max([LEAST_INSIDE, *(0.8 * share for share in elsewhere)]):
        return FieldInk()
    if not found[0].is_writing and field.rule != "initials":
        return FieldInk()
    return FieldInk(found, found[0].too_poor)


def field_page(page: Page, alignment: Alignment, field: Field) -> Page:
    """The field's writing alone, upright on white at 300 dpi, for the judges of other kinds."""
    edges = alignment.blank.edges_of(field.box)
    surface, _, _ = _surface(page, alignment, edges)
    layers = separated(surface, _widened(edges, MARGIN), edges, is_field=True)
    # A row of characters or a paragraph is no single writing, so marks are chosen by where they lie.
    inked = layers.pen > 0.1
    count, labels, _, middles = cv2.connectedComponentsWithStats(inked.view(np.uint8))
    middles = mapped(np.linalg.inv(surface.to_page) @ layers.to_page, np.nan_to_num(middles))
    inside = ((middles > edges[:2]) & (middles < edges[2:])).all(1) & (np.arange(count) > 0)
    ink: Array = layers.pen * inside[labels.astype(int)]
    ink = cv2.resize(ink, None, fx=300 / BLANK_DPI, fy=300 / BLANK_DPI)
    return Page(255 - cv2.convertScaleAbs(ink, alpha=255), 300, number=page.number)
