"""Which way up a page lies, how far askew and at what scale, read from what is printed on it."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.resize import resized
from edge.inference import shipped
from edge.page.geometry import corners_of, mapped, shifting
from edge.page.outline import FlatSheet, flattened
from edge.page.sheet import Page

VIEW_DPI = 96
PATCH, PATCHES = 48, 32
SHEET_AREA, STRIP_LENGTH = 95, 8.3  # in inches: between A4 and Letter; a cheque
UPRIGHT_PRIOR = 0.6  # in nats for each patch: a page with little print is taken as it lies
CLEAR_LEAD = 0.7
MAX_SKEW = 20.0  # degrees
FEWEST_MARKS = 60
LONG_RULE = 3.4  # inches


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
        return np.array(self.view.shape if self.quarter_turns % 2 else self.view.shape[::-1]) / VIEW_DPI

    @property
    def is_whole_sheet(self) -> bool:
        """It has the size and the proportions of A5 to Legal."""
        short, long = sorted(self.size)
        return bool(self.trusted and short > 5.5 and 1.25 < long / short < 1.7)

    def _to_view(self, dpi: float) -> Array:
        turn = np.eye(3)
        turn[:2] = cv2.getRotationMatrix2D((0, 0), 90 * self.quarter_turns + self.skew, VIEW_DPI / dpi)
        to_middle = shifting(*(0.5 - self.size * dpi / 2))
        return np.asarray(shifting(*(np.array(self.view.shape[::-1]) / 2 - 0.5)) @ turn @ to_middle)

    def to_page(self, dpi: float) -> Array:
        """(3, 3): from the upright page at this resolution to `Page.grey`."""
        return np.asarray(self.view_to_page @ self._to_view(dpi))

    def upright_view(self, dpi: float) -> tuple[Grey, Array]:
        """The whole darkness stood upright, and where its corner lies on the upright page, in inches."""
        to_view = self._to_view(dpi)
        corners = mapped(np.linalg.inv(to_view), corners_of(np.r_[0, 0, self.view.shape[::-1]] - 0.5))
        corner = corners.min(0).round()
        size = np.ceil(corners.max(0) - corner).astype(int).clip(1)
        matrix = (to_view @ shifting(*corner))[:2]
        return cv2.warpAffine(
            self.view, matrix, size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        ), corner / dpi


def tagged_dpi(page: Page) -> float | None:
    """The file's resolution, unless it is what software writes when it does not know."""
    return page.dpi if page.dpi and 98 < page.dpi < 1300 else None


def _read(view: Grey) -> tuple[dict[int, float], float]:
    """The support for each likely number of quarter turns, and the octaves by which the print is too large."""
    rows, columns = len(view) // PATCH, view.shape[1] // PATCH
    grid = view[: rows * PATCH, : columns * PATCH].reshape(rows, PATCH, columns, PATCH).swapaxes(1, 2)
    patches = grid.reshape(-1, PATCH, PATCH)
    inked = (patches[:, ::3, ::3] > 80).mean((1, 2))
    chosen = np.flatnonzero((inked > 0.02) & (inked < 0.45))
    chosen = chosen[np.argsort(-inked[chosen], kind="stable")][: 4 * PATCHES]
    if not len(chosen):
        return {0: 0}, 0
    chosen = chosen[:: math.ceil(len(chosen) / PATCHES)]
    (out,) = shipped("page-layout")(patches[chosen, None] / np.float32(255))
    odds = np.exp(out[:, :4] - out[:, :4].max(1, keepdims=True))
    votes = np.log(odds / odds.sum(1, keepdims=True) + 0.02).sum(0) / (len(out) + 3)
    votes[0] += UPRIGHT_PRIOR
    votes -= votes.max()
    quarters = {int(turns): float(votes[turns]) for turns in np.argsort(-votes) if votes[turns] > -CLEAR_LEAD}
    return quarters, float(np.average(out[:, 4], weights=np.exp(-out[:, 5])))


def _has_lines(view: Grey) -> bool:
    """Whether there is print or a long rule. A few signatures alone would be levelled by their own strokes."""
    marks = cv2.connectedComponentsWithStats((resized(view, 0.5) > 35).view(np.uint8))[2][1:]
    return len(marks) >= FEWEST_MARKS or bool((marks[:, 2:4] > LONG_RULE * VIEW_DPI / 2).any())


def _skew(view: Grey, sideways: bool) -> float:
    """Degrees anticlockwise: the slope along which the lines of print add up most sharply."""
    view, strips = cv2.transpose(view) if sideways else view, 32
    width = view.shape[1] // strips
    if not width:
        return 0
    # Upright edges belong to letters; the scanner's black borders have few.
    edges = cv2.absdiff(view[:, : width * strips], np.roll(view, 1, 1)[:, : width * strips])
    profiles = (edges.reshape(-1, width) @ np.ones(width, np.float32)).reshape(-1, strips).T
    spectra = np.fft.rfft(profiles, 1 << len(view).bit_length())
    pitch = np.linspace(0, np.pi, spectra.shape[1], dtype=np.float32)
    used = (pitch > 0.15) & (pitch < 1.2)  # periods of 5 to 40 pixels
    angles = np.linspace(-MAX_SKEW, MAX_SKEW, 161, dtype=np.float32)
    phase = width * np.outer(np.tan(np.radians(angles)), pitch[used])
    step = np.cos(phase) - 1j * np.sin(phase)
    total = np.zeros_like(step)
    for spectrum in spectra[::-1, used]:
        total = total * step + spectrum
    sharpness = (np.abs(total) ** 2).sum(1)
    if sharpness.max() <= 1.5 * np.median(sharpness):
        return 0
    return round(float(angles[sharpness.argmax()]), 2) * (-1 if sideways else 1)


def _scale(sheet: FlatSheet, tag: float | None, sheet_dpi: float, is_sheet: bool, octaves: float) -> tuple[float, bool]:
    """Whichever of the tag and a whole sheet suits the size of the print; failing both, that size itself.

    Returns the resolution, and whether it can be trusted. Each option has a misfit in octaves.
    """
    doubt = 0 if is_sheet else 0.5
    options = [(abs(octaves) + doubt, sheet_dpi, is_sheet), (0.7 + doubt / 2, sheet_dpi * 2**octaves, False)]
    if tag and max(sheet.size) / tag < 17.5:
        # Sheets larger than Legal are rare. The network cannot see more than about 1.3 octaves.
        misfit = abs(min(math.log2(tag / sheet_dpi), 1.3) - octaves) + (0.3 if tag < sheet_dpi else -0.4)
        options.append((misfit, tag, True))
    return min(options)[1:]


def rescaled(layout: Layout, page: Page, sheet: FlatSheet, dpi: float) -> Layout:
    """The same way up, at a resolution that something else than print has suggested; or at the tag's, if near."""
    tag = tagged_dpi(page)
    trusted = bool(tag and 0.7 < tag / dpi < 1.4)
    dpi = tag if tag and trusted else dpi
    view, to_page = sheet.darkness_at(VIEW_DPI / dpi)
    return replace(layout, dpi=dpi, trusted=trusted, view=view, view_to_page=to_page)


def layouts_of(page: Page, sheet: FlatSheet | None = None) -> list[Layout]:
    """The likeliest first. There is more than one only where the print leaves doubt about which way is up."""
    sheet = sheet or flattened(page.grey)
    short, long = sorted(sheet.size)
    dpi = math.sqrt(short * long / SHEET_AREA) if long < 1.75 * short else long / STRIP_LENGTH
    trusted = bool(page.dpi and 0.8 < page.dpi / dpi < 1.2)
    is_sheet = 1.2 < long / short < 1.45
    if page.dpi and trusted:
        dpi = page.dpi
    elif not is_sheet and dpi < 200:  # a cutting, more likely than a coarse page
        dpi = max(dpi, tagged_dpi(page) or 250)
    view, to_page = sheet.darkness_at(VIEW_DPI / dpi)
    quarters, octaves = _read(view)
    if not trusted:
        guess = dpi
        dpi, trusted = _scale(sheet, tagged_dpi(page), guess, is_sheet and octaves != 0, octaves)
        if dpi != guess:
            view, to_page = sheet.darkness_at(VIEW_DPI / dpi)
            quarters, _ = _read(view)
    has_lines = _has_lines(view)
    layouts = [
        Layout(dpi, trusted, view, to_page, turns, _skew(view, turns % 2 == 1) if has_lines else 0, support)
        for turns, support in quarters.items()
    ]
    # Without any print, the one way that is left is only the way the page lies.
    layouts[0].beyond_doubt = len(layouts) == 1 and octaves != 0
    return layouts
