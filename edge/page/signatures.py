"""Find the handwriting on a page that is no taught form, and say which of it is a signature."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Box
from edge.page.geometry import box_around, corners_of, mapped
from edge.page.ink.context import Context
from edge.page.ink.crop import CROP_PIXELS, LARGEST_SIGNATURE, bare_signature
from edge.page.ink.lift import Surface, readings, separated
from edge.page.ink.planes import LIFTER_DPI
from edge.page.ink.segment import FINDER_DPI, Group, Segmentation, segment
from edge.page.layout import Layout, layouts_of, rescaled, tagged_dpi
from edge.page.outline import flattened
from edge.page.quality import too_coarse, too_dark
from edge.page.sheet import Lifted, Page, Zone

LIKELY = 0.5  # the chance from which a writing is taken for a signature without a closer look
HANDWRITING = 0.3  # the chance from which a group is handwriting at all
SMALLEST_PICTURE = 24  # pixels
MARGIN = np.array([0.2, 0.12])  # inches around a group that the lifter is shown at first
USUAL_WIDTH = 2.2  # inches, of a signature
WIDEST_SIGNATURE = 3.7
INITIALS = 0.62  # inches; a writing with a shorter diagonal is no signature by its looks alone
# A large picture may be a close-up of one signature if it has few marks, and they span this share of its width.
FEW_MARKS = 80
CLOSE_UP = 0.22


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
    writings: list[Writing]
    """The likeliest signature first."""
    unreadable: str = ""
    """Why the page cannot be searched, so that finding nothing on it proves nothing."""


def _segmented(layout: Layout) -> Segmentation:
    """The page as it lies in this layout, with lengths in inches on the upright page."""
    dark, corner = layout.upright_view(FINDER_DPI)
    seen = segment(dark)
    written = [group for group in seen.groups if group.writing > HANDWRITING]
    groups = [group._replace(edges=group.edges + np.tile(corner, 2)) for group in written]
    return seen._replace(groups=groups, corner=seen.corner + corner)


def _best_way_up(layouts: Sequence[Layout]) -> tuple[Layout, Segmentation]:
    """Where the print leaves doubt, up is the way in which the signatures look most like signatures."""

    def merit(layout: Layout, seen: Segmentation) -> float:
        return max([LIKELY, *(group.signature for group in seen.groups)]) + 0.4 * layout.support

    return max(((layout, _segmented(layout)) for layout in layouts), key=lambda pair: merit(*pair))


def _usual_width(groups: Sequence[Group]) -> float:
    """Of the writings that may be signatures, in inches; 0 if there are none."""
    widths = [group.edges[2] - group.edges[0] for group in groups if group.signature > HANDWRITING]
    return float(np.median(widths)) if widths else 0


def _lift(surface: Surface, edges: Array) -> list[Lifted]:
    around = (edges + np.r_[-MARGIN, MARGIN]) * LIFTER_DPI
    return readings(surface, separated(surface, around, edges * LIFTER_DPI, is_field=False))


def _writings(surface: Surface, seen: Segmentation) -> list[Writing]:
    context = Context(seen)
    writings = []
    for group in seen.groups:
        place = box_around(mapped(surface.to_page, corners_of(group.edges * LIFTER_DPI)), surface.page.grey.shape)
        diagonal = float(np.linalg.norm(group.edges[2:] - group.edges[:2]))
        chance = group.signature * min(diagonal / INITIALS, 1) ** 4
        writings.append(Writing(place, chance, partial(_lift, surface, group.edges), partial(context.clues, group)))
    return writings


def _vouched_for(writing: Writing) -> Writing:
    return replace(writing, signature=1, clues=None)


def _in_zones(writings: Sequence[Writing], middles: Array, zones: Sequence[Zone]) -> list[Writing]:
    """The operator says that the zones are for signing, so the main writing in each is a signature, however plain.

    `middles` are those of the writings, in shares of the page.
    """
    chosen: dict[int, Writing] = {}
    for x, y, width, height in zones:
        inside = np.flatnonzero(((middles > [x, y]) & (middles < [x + width, y + height])).all(1)).tolist()
        chosen = {index: writings[index] for index in inside} | chosen
        chosen |= {index: _vouched_for(writings[index]) for index in inside[:1]}
    return list(chosen.values())


def _may_be_a_close_up(layout: Layout) -> bool:
    inked = (layout.view > 70).view(np.uint8)
    if np.count_nonzero(inked) > 0.06 * inked.size:
        return False
    marks = cv2.connectedComponents(inked)[0]
    return marks < FEW_MARKS and cv2.boundingRect(inked)[2] > CLOSE_UP * inked.shape[1]


def _alone(lifted: Lifted) -> PageSurvey:
    return PageSurvey([Writing(lifted.box, 1, lambda: [lifted])])


def survey(page: Page, zones: Sequence[Zone] = ()) -> PageSurvey:
    """All handwriting on a page, or in its zones if there are any. Zones do not apply to a crop."""
    if min(page.grey.shape) < SMALLEST_PICTURE:
        return PageSurvey([])
    sheet = flattened(page.grey)
    dpi = None if sheet.is_cut_out else tagged_dpi(page)
    is_small = math.prod(sheet.size) <= CROP_PIXELS and not (dpi and min(sheet.size) > 5 * dpi)
    if is_small and (bare := bare_signature(sheet, dpi)):
        return _alone(bare)
    layouts = layouts_of(page, sheet)
    # On a scanned sheet, a lone writing may as well be a note, so the finder decides.
    is_sheet = layouts[0].dpi == dpi and layouts[0].is_whole_sheet
    if not is_small and not is_sheet and _may_be_a_close_up(layouts[0]) and (bare := bare_signature(sheet, dpi)):
        return _alone(bare)
    layout, seen = _best_way_up(layouts)
    width = _usual_width(seen.groups)
    if width > WIDEST_SIGNATURE and layout.dpi != page.dpi:  # it is no whole sheet after all
        layout = rescaled(layout, page, sheet, layout.dpi * width / USUAL_WIDTH)
        seen = _segmented(layout)
    writings = _writings(Surface(page, layout.to_page(LIFTER_DPI), layout.trusted, layout.beyond_doubt), seen)
    if (layout.size < 1.3 * LARGEST_SIGNATURE).all() and len(writings) == 1:  # a crop with a line or a label in it
        writings = [_vouched_for(writing) if writing.signature > LIKELY else writing for writing in writings]
    elif zones and writings:
        middles = np.array([group.edges[:2] + group.edges[2:] for group in seen.groups]) / 2
        writings = _in_zones(writings, middles / layout.size, zones)
    unreadable = too_dark(page.grey) or too_coarse(layout.dpi if layout.trusted else None)
    return PageSurvey(sorted(writings, key=lambda writing: -writing.signature), unreadable)


def in_reading_order(writings: Sequence[Writing]) -> list[Writing]:
    """Row by row from the top, and from the left within a row."""
    rows: list[list[Writing]] = []
    for writing in sorted(writings, key=lambda writing: 2 * writing.place[1] + writing.place[3]):
        _, top, _, height = rows[-1][0].place if rows else (0, 0, 0, 0)
        if not rows or writing.place[1] + writing.place[3] / 4 > top + height:
            rows.append([])
        rows[-1].append(writing)
    return [writing for row in rows for writing in sorted(row, key=lambda writing: writing.place[0])]


def likely_signatures(writings: Sequence[Writing]) -> list[Writing]:
    return in_reading_order([writing for writing in writings if writing.signature >= LIKELY])


def find_signatures(page: Page, zones: Sequence[Zone] = ()) -> list[Lifted]:
    """Everything that is likely a signature, lifted, in reading order."""
    return [writing.readings[0] for writing in likely_signatures(survey(page, zones).writings) if writing.readings]
