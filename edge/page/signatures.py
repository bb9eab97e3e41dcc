"""Find the handwriting on a page that is no taught form, and say which of it is a signature."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Box
from edge.page.geometry import box_around, corners_of, edges_of_box, mapped, middle_of, moved, widened
from edge.page.ink.context import Context
from edge.page.ink.crop import CROP_PIXELS, LARGEST_SIGNATURE, bare_signature
from edge.page.ink.layers import Surface, separated
from edge.page.ink.lift import readings
from edge.page.ink.planes import LIFTER_DPI
from edge.page.ink.segment import FINDER_DPI, HANDWRITING, Group, Segmentation, segment
from edge.page.layout import Layout, layouts_of, rescaled, tagged_dpi
from edge.page.quality import USUAL_LENGTH, too_coarse, too_dark
from edge.page.sheet import Lifted, Page, Zone

LIKELY = 0.5  # the chance from which a writing is taken for a signature without a closer look
SUPPORT_WEIGHT = 0.4  # what a nat of `Layout.support` is worth, against the chance of the best signature
SMALLEST_PICTURE = 24  # pixels

# In inches.
LIFTING_MARGIN = np.array([0.2, 0.12])  # around a group, across and down, that the lifter is shown at first
WIDEST_USUAL_SIGNATURE = 3.7  # where a page's signatures seem wider, its scale was misjudged
INITIALS = 0.62  # a writing with a shorter diagonal is no signature by its looks alone
INITIALS_FALLOFF = 4  # the power of its size by which its chance falls
WIDEST_CROP = 5  # along the shorter side
LARGEST_LABELLED_CROP = 1.3 * LARGEST_SIGNATURE

# A large picture may be a close-up of one signature if it has little ink, in few marks that span much of its width.
CLOSE_UP_DARKNESS = 70  # from which a pixel counts as ink
CLOSE_UP_MOST_INK = 0.06  # of the area
CLOSE_UP_MOST_MARKS = 80
CLOSE_UP_LEAST_SPAN = 0.22  # of the width


@dataclass(eq=False)
class Writing:
    """One group of pen ink. It is lifted only when somebody asks."""

    place: Box
    """Roughly where it lies in `Page.grey`."""
    signature: float
    """The chance that it is a signature, by its looks and its surroundings."""
    lift: Callable[[], Sequence[Lifted]]
    clues: Callable[[], Array] | None = None
    """Gives what the page says about it. None where a crop or a zone vouches that it is a signature."""

    @cached_property
    def readings(self) -> list[Lifted]:
        """The few plausible sets of its strokes, the likeliest first; none if a close look shows no writing."""
        found = self.lift()
        return list(found) if found and found[0].is_writing else []


class PageSurvey(NamedTuple):
    """The handwriting on one page."""

    writings: list[Writing]
    """The likeliest signature first."""
    unreadable: str = ""
    """Why the page cannot be searched, so that finding nothing on it proves nothing."""


def survey(page: Page, zones: Sequence[Zone] = ()) -> PageSurvey:
    """Find all handwriting on a page, or in its zones if there are any. Zones do not apply to a crop."""
    if min(page.grey.shape) < SMALLEST_PICTURE:
        return PageSurvey([])
    sheet = page.flat_sheet
    dpi = None if sheet.is_cut_out else tagged_dpi(page)
    is_too_wide = dpi is not None and min(sheet.size) > WIDEST_CROP * dpi
    is_small = math.prod(sheet.size) <= CROP_PIXELS and not is_too_wide
    if is_small and (bare := bare_signature(sheet, dpi)):
        return _survey_of_crop(bare)

    layouts = layouts_of(page)
    # On a scanned sheet, a lone writing may as well be a note, so the finder decides.
    is_scanned_sheet = layouts[0].dpi == dpi and layouts[0].is_whole_sheet
    is_close_up = not is_small and not is_scanned_sheet and _may_be_a_close_up(layouts[0])
    if is_close_up and (bare := bare_signature(sheet, dpi)):
        return _survey_of_crop(bare)
    return _survey_of_sheet(page, layouts, zones)


def in_reading_order(writings: Sequence[Writing]) -> list[Writing]:
    """Sort writings row by row from the top, and from the left within a row."""
    rows: list[list[Writing]] = []
    row_bottom = -math.inf
    for writing in sorted(writings, key=lambda writing: middle_of(edges_of_box(writing.place))[1]):
        _, top, _, height = writing.place
        if top + height / 4 > row_bottom:  # the row ends within its top quarter, or above it
            rows.append([])
            row_bottom = top + height
        rows[-1].append(writing)
    return [writing for row in rows for writing in sorted(row, key=lambda writing: writing.place[0])]


def likely_signatures(writings: Sequence[Writing]) -> list[Writing]:
    """Return the writings that are signatures without a closer look, in reading order."""
    return in_reading_order([writing for writing in writings if writing.signature >= LIKELY])


def find_signatures(page: Page, zones: Sequence[Zone] = ()) -> list[Lifted]:
    """Lift everything that is likely a signature, in reading order."""
    likely = likely_signatures(survey(page, zones).writings)
    return [writing.readings[0] for writing in likely if writing.readings]


def _survey_of_crop(lifted: Lifted) -> PageSurvey:
    return PageSurvey([Writing(lifted.box, signature=1, lift=lambda: [lifted])])


def _survey_of_sheet(page: Page, layouts: Sequence[Layout], zones: Sequence[Zone]) -> PageSurvey:
    layout, seen = _best_way_up(layouts)
    width = _usual_width(seen.groups)
    if width > WIDEST_USUAL_SIGNATURE and layout.dpi != page.dpi:  # it is no whole sheet after all
        layout = rescaled(layout, page, layout.dpi * width / USUAL_LENGTH)
        seen = _segmented(layout)
    surface = Surface(page, layout.to_page(LIFTER_DPI), has_true_size=layout.trusted, is_upright=layout.beyond_doubt)
    writings = _writings(surface, seen)
    if len(writings) == 1 and (layout.size < LARGEST_LABELLED_CROP).all():  # a crop with a line or a label in it
        if writings[0].signature > LIKELY:
            writings = [_vouched_for(writings[0])]
    elif zones and writings:
        middles = np.array([middle_of(group.edges) for group in seen.groups])
        writings = _in_zones(writings, middles / layout.size, zones)
    unreadable = too_dark(page.grey) or too_coarse(layout.dpi if layout.trusted else None)
    return PageSurvey(sorted(writings, key=lambda writing: -writing.signature), unreadable)


def _may_be_a_close_up(layout: Layout) -> bool:
    inked = (layout.view > CLOSE_UP_DARKNESS).view(np.uint8)
    if np.count_nonzero(inked) > CLOSE_UP_MOST_INK * inked.size:
        return False
    marks, _ = cv2.connectedComponents(inked)
    _, _, span, _ = cv2.boundingRect(inked)
    return marks < CLOSE_UP_MOST_MARKS and span > CLOSE_UP_LEAST_SPAN * inked.shape[1]


def _segmented(layout: Layout) -> Segmentation:
    """The page as it lies in this layout, with lengths in inches on the upright page."""
    dark, corner = layout.upright_view(FINDER_DPI)
    seen = segment(dark)
    written = [group for group in seen.groups if group.writing > HANDWRITING]
    groups = [group._replace(edges=moved(group.edges, corner)) for group in written]
    return seen._replace(groups=groups, corner=seen.corner + corner)


def _best_way_up(layouts: Sequence[Layout]) -> tuple[Layout, Segmentation]:
    """Where the print leaves doubt, up is the way in which the signatures look most like signatures."""
    segmentations = [_segmented(layout) for layout in layouts]
    merits = []
    for layout, seen in zip(layouts, segmentations, strict=True):
        best_chance = max((group.signature for group in seen.groups), default=0)
        merits.append(max(best_chance, LIKELY) + SUPPORT_WEIGHT * layout.support)
    best = int(np.argmax(merits))
    return layouts[best], segmentations[best]


def _usual_width(groups: Sequence[Group]) -> float:
    """Of the writings that may be signatures, in inches; 0 if there are none."""
    widths = [group.edges[2] - group.edges[0] for group in groups if group.signature > HANDWRITING]
    return float(np.median(widths)) if widths else 0


def _writings(surface: Surface, seen: Segmentation) -> list[Writing]:
    context = Context(seen)
    writings = []
    for group in seen.groups:
        corners = mapped(surface.to_page, corners_of(group.edges * LIFTER_DPI))
        diagonal = math.dist(group.edges[:2], group.edges[2:])
        writing = Writing(
            place=box_around(corners, surface.page.grey.shape),
            signature=group.signature * min(diagonal / INITIALS, 1) ** INITIALS_FALLOFF,
            lift=partial(_lift, surface, group.edges),
            clues=partial(context.clues, group),
        )
        writings.append(writing)
    return writings


def _lift(surface: Surface, edges: Array) -> list[Lifted]:
    around = widened(edges, LIFTING_MARGIN)
    return readings(surface, separated(surface, around * LIFTER_DPI, edges * LIFTER_DPI, is_field=False))


def _vouched_for(writing: Writing) -> Writing:
    return replace(writing, signature=1, clues=None)


def _in_zones(writings: Sequence[Writing], middles: Array, zones: Sequence[Zone]) -> list[Writing]:
    """The operator says that the zones are for signing, so the main writing in each is a signature, however plain.

    `middles` are those of the writings, in shares of the page.
    """
    in_any_zone: set[int] = set()
    main_in_a_zone: set[int] = set()
    for x, y, width, height in zones:
        is_inside = ((middles > [x, y]) & (middles < [x + width, y + height])).all(axis=1)
        inside = np.flatnonzero(is_inside).tolist()
        in_any_zone.update(inside)
        main_in_a_zone.update(inside[:1])
    return [
        _vouched_for(writings[index]) if index in main_in_a_zone else writings[index] for index in sorted(in_any_zone)
    ]
