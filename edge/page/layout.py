"""Which way up a page lies, how far askew and at what scale, read from what is printed on it.

The layout network looks at small patches. For each it gives six numbers: the logits of the four ways up, the octaves
by which the print is larger than usual, and the logarithm of how unsure that is.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.resize import resized
from edge.inference import shipped
from edge.page.geometry import corners_of, edges_of_picture, mapped, shifting, size_of
from edge.page.sheet import Page
from edge.page.skew import skew_of

VIEW_DPI = 96

# The patches that the network is shown.
PATCH = 48  # pixels a side
MOST_PATCHES = 32
CANDIDATE_PATCHES = 4 * MOST_PATCHES  # the inkiest, from which they are taken evenly
INKED = 80  # darkness
LEAST_INKED = 0.02  # the share of a patch with print
MOST_INKED = 0.45

# The vote on the way up, in nats for each patch.
LEAST_CHANCE = 0.02  # added to each patch's chances, so that no single patch has a veto
EMPTY_VOTES = 3  # patches without an opinion, so that a few real ones count for less
UPRIGHT_PRIOR = 0.6  # a page with little print is taken as it lies
CLEAR_LEAD = 0.7

# What a page needs for its skew to be measured.
MARK_DARKNESS = 35
FEWEST_MARKS = 60
LONG_RULE = 3.4  # inches

# Paper. Proportions are the long side over the short one.
SHEET_AREA = 95  # square inches, between A4 and Letter
SHEET_PROPORTIONS = (1.2, 1.45)  # around A4 and Letter
WHOLE_SHEET_PROPORTIONS = (1.25, 1.7)  # A5 to Legal
NARROWEST_WHOLE_SHEET = 5.5  # inches
LONGEST_SHEET = 17.5  # inches
STRIP_PROPORTION = 1.75  # from here on it is a strip, such as a cheque
STRIP_LENGTH = 8.3  # inches
COARSEST_CUTTING_DPI = 200  # what has no sheet's proportions is a cutting, more likely than a coarser page
USUAL_CUTTING_DPI = 250

# The file's resolution tag.
BELIEVABLE_DPI = (98, 1300)  # software writes 72 or 96 when it does not know
TAG_FITS_SHEET = (0.8, 1.2)  # the tag over the resolution that a whole sheet would have
TAG_FITS_WRITING = (0.7, 1.4)  # the tag over the resolution that the size of the writing suggests

# The misfits by which a scale is chosen, in octaves.
NO_SHEET_MISFIT = 0.5  # of a whole sheet, where the proportions are not a sheet's
PRINT_ALONE_MISFIT = 0.7  # of going by the size of the print alone
LARGE_SHEET_MISFIT = 0.3  # of a tag by which the sheet is larger than usual, which is rare
SMALL_SHEET_MISFIT = -0.4
MOST_OCTAVES_SEEN = 1.3  # by the network


@dataclass
class Layout:
    """One way to stand a sheet upright."""

    dpi: float
    """Of the flat sheet, at best guess."""
    trusted: bool
    """Whether `dpi` is known, and not merely guessed from the size of the writing."""
    view: Grey
    """The sheet's darkness at VIEW_DPI, as it lies."""
    view_to_page: Array
    """(3, 3): from `view` to `Page.grey`."""
    quarter_turns: int
    skew: float
    """Degrees anticlockwise."""
    support: float
    """How well the print agrees that this way is up, in nats for each patch; 0 for the best way."""
    beyond_doubt: bool = False
    """No other way up comes into question."""

    @property
    def size(self) -> Array:
        """The upright page's width and height in inches."""
        width, height = size_of(self.view)
        is_sideways = self.quarter_turns % 2 == 1
        return np.array([height, width] if is_sideways else [width, height]) / VIEW_DPI

    @property
    def is_whole_sheet(self) -> bool:
        """Whether it has the size and the proportions of A5 to Legal."""
        short, long = sorted(self.size)
        return bool(self.trusted and short > NARROWEST_WHOLE_SHEET and _within(long / short, WHOLE_SHEET_PROPORTIONS))

    def to_page(self, dpi: float) -> Array:
        """Return the map from the upright page at this resolution to `Page.grey`."""
        return np.asarray(self.view_to_page @ self._to_view(dpi))

    def upright_view(self, dpi: float) -> tuple[Grey, Array]:
        """Return the whole darkness stood upright, and where its corner lies on the upright page, in inches."""
        to_view = self._to_view(dpi)
        corners = mapped(np.linalg.inv(to_view), corners_of(edges_of_picture(self.view) - 0.5))
        corner = corners.min(axis=0).round()
        size = np.ceil(corners.max(axis=0) - corner).astype(int).clip(min=1)
        matrix = to_view @ shifting(*corner)
        upright = cv2.warpAffine(self.view, matrix[:2], size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return upright, corner / dpi

    def _to_view(self, dpi: float) -> Array:
        """From the upright page at this resolution to `view`: a turn about the middle of both."""
        page_middle = self.size * dpi / 2 - 0.5
        view_middle = np.array(size_of(self.view)) / 2 - 0.5
        turn = np.eye(3)
        turn[:2] = cv2.getRotationMatrix2D((0, 0), 90 * self.quarter_turns + self.skew, VIEW_DPI / dpi)
        return np.asarray(shifting(*view_middle) @ turn @ shifting(*-page_middle))


class _PrintClues(NamedTuple):
    support: dict[int, float]
    """For each likely number of quarter turns, the likeliest first."""
    octaves: float
    """By which the print is larger than usual; exactly 0 where there is no print."""


class _Scale(NamedTuple):
    misfit: float
    """In octaves."""
    dpi: float
    trusted: bool


def tagged_dpi(page: Page) -> float | None:
    """Return the file's resolution, unless it is what software writes when it does not know."""
    return page.dpi if page.dpi and _within(page.dpi, BELIEVABLE_DPI) else None


def layouts_of(page: Page) -> list[Layout]:
    """Return the ways to stand a page upright, the likeliest first; several only where the print leaves doubt."""
    sheet = page.flat_sheet
    short, long = sorted(sheet.size)
    has_sheet_proportions = _within(long / short, SHEET_PROPORTIONS)
    is_strip = long >= STRIP_PROPORTION * short
    dpi = long / STRIP_LENGTH if is_strip else math.sqrt(short * long / SHEET_AREA)
    trusted = False
    if page.dpi and _within(page.dpi / dpi, TAG_FITS_SHEET):
        dpi = page.dpi
        trusted = True
    elif not has_sheet_proportions and dpi < COARSEST_CUTTING_DPI:
        dpi = max(dpi, tagged_dpi(page) or USUAL_CUTTING_DPI)

    view, to_page = sheet.darkness_at(VIEW_DPI / dpi)
    support, octaves = _read_print(view)
    has_print = octaves != 0
    if not trusted:
        scale = _likeliest_scale(page, dpi, has_sheet_proportions and has_print, octaves)
        trusted = scale.trusted
        if scale.dpi != dpi:
            dpi = scale.dpi
            view, to_page = sheet.darkness_at(VIEW_DPI / dpi)
            support = _read_print(view).support

    has_lines = _has_lines(view)
    # Without any print, the one way that is left is only the way the page lies.
    beyond_doubt = len(support) == 1 and has_print
    layouts = []
    for turns in support:
        skew = skew_of(view, sideways=turns % 2 == 1) if has_lines else 0
        layouts.append(Layout(dpi, trusted, view, to_page, turns, skew, support[turns], beyond_doubt))
    return layouts


def rescaled(layout: Layout, page: Page, dpi: float) -> Layout:
    """Return the same way up at a resolution that something else than print suggests, or at the tag's if near."""
    tag = tagged_dpi(page)
    trusted = False
    if tag and _within(tag / dpi, TAG_FITS_WRITING):
        dpi = tag
        trusted = True
    view, to_page = page.flat_sheet.darkness_at(VIEW_DPI / dpi)
    return replace(layout, dpi=dpi, trusted=trusted, view=view, view_to_page=to_page)


def _within(value: float, bounds: tuple[float, float]) -> bool:
    low, high = bounds
    return low < value < high


def _printed_patches(view: Grey) -> Array:
    """(N, PATCH, PATCH): up to MOST_PATCHES that have about as much ink as text has."""
    rows = view.shape[0] // PATCH
    columns = view.shape[1] // PATCH
    grid = view[: rows * PATCH, : columns * PATCH].reshape(rows, PATCH, columns, PATCH).swapaxes(1, 2)
    patches = grid.reshape(-1, PATCH, PATCH)
    inked = (patches[:, ::3, ::3] > INKED).mean(axis=(1, 2))
    like_text = np.flatnonzero((inked > LEAST_INKED) & (inked < MOST_INKED))
    inkiest = like_text[np.argsort(-inked[like_text], kind="stable")][:CANDIDATE_PATCHES]
    step = max(math.ceil(len(inkiest) / MOST_PATCHES), 1)
    return patches[inkiest[::step]]


def _read_print(view: Grey) -> _PrintClues:
    patches = _printed_patches(view)
    if not len(patches):
        return _PrintClues(support={0: 0}, octaves=0)
    [output] = shipped("page-layout")(patches[:, None] / np.float32(255))
    turn_logits = output[:, :4]
    odds = np.exp(turn_logits - turn_logits.max(axis=1, keepdims=True))
    chances = odds / odds.sum(axis=1, keepdims=True)
    votes = np.log(chances + LEAST_CHANCE).sum(axis=0) / (len(patches) + EMPTY_VOTES)
    votes[0] += UPRIGHT_PRIOR
    votes -= votes.max()
    support = {int(turns): float(votes[turns]) for turns in np.argsort(-votes) if votes[turns] > -CLEAR_LEAD}
    octaves = np.average(output[:, 4], weights=np.exp(-output[:, 5]))
    return _PrintClues(support, float(octaves))


def _has_lines(view: Grey) -> bool:
    """Whether there is print or a long rule. A few signatures alone would be levelled by their own strokes."""
    zoom = 0.5
    _, _, stats, _ = cv2.connectedComponentsWithStats((resized(view, zoom) > MARK_DARKNESS).view(np.uint8))
    sides = stats[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
    return len(sides) >= FEWEST_MARKS or bool((sides > LONG_RULE * VIEW_DPI * zoom).any())


def _likeliest_scale(page: Page, sheet_dpi: float, is_sheet: bool, octaves: float) -> _Scale:
    """Whichever of the tag and a whole sheet suits the size of the print; failing both, that size itself.

    `octaves` were measured on the assumption that the page has `sheet_dpi`.
    """
    doubt = 0 if is_sheet else NO_SHEET_MISFIT
    options = [
        _Scale(abs(octaves) + doubt, sheet_dpi, trusted=is_sheet),
        _Scale(PRINT_ALONE_MISFIT + doubt / 2, sheet_dpi * 2**octaves, trusted=False),
    ]
    tag = tagged_dpi(page)
    if tag and max(page.flat_sheet.size) / tag < LONGEST_SHEET:
        expected_octaves = min(math.log2(tag / sheet_dpi), MOST_OCTAVES_SEEN)
        prior = LARGE_SHEET_MISFIT if tag < sheet_dpi else SMALL_SHEET_MISFIT
        options.append(_Scale(abs(expected_octaves - octaves) + prior, tag, trusted=True))
    return min(options)
