"""Which way up a page lies, how far askew and at what scale, read from what is printed on it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.inference import shipped
from edge.page.level import darkness, resized
from edge.page.sheet import Page

VIEW_DPI = 96
PATCH, PATCHES = 48, 32
SHEET_AREA, STRIP_LENGTH = 95, 8.3  # in inches: between A4 and Letter; a cheque
UPRIGHT_PRIOR = 0.6  # in nats for each patch: a page with little print is taken as it lies
CLEAR_LEAD = 0.7
MAX_SKEW = 7.0


@dataclass
class Layout:
    dpi: float
    """Of `Page.grey`, at best guess."""
    trusted: bool
    view: Grey
    """The page's darkness at VIEW_DPI, as it lies."""
    upright: Array
    """(2, 3): from pixels of `Page.grey` to inches on the upright page."""
    size: Array
    """The upright page's width and height in inches."""
    support: float
    """How well the print agrees that this way is up, in nats for each patch; 0 for the best way."""
    beyond_doubt: bool = False
    """No other way up comes into question."""

    def to_pixels(self, dpi: float, corner: Array, source_zoom: float = 1) -> Array:
        """(2, 3): from the page, resized by `source_zoom`, to an upright picture that starts at `corner`."""
        linear = self.upright[:, :2] * dpi / source_zoom
        # OpenCV counts from the middle of the first pixel.
        return np.column_stack([linear, (self.upright[:, 2] - corner) * dpi + linear.sum(1) / 2 - 0.5])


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


def _skew(view: Grey, sideways: bool) -> float:
    """Degrees anticlockwise: the slope along which the lines of print add up most sharply."""
    view, strips = cv2.transpose(view) if sideways else view, 24
    width = view.shape[1] // strips
    if not width:
        return 0
    # Upright edges belong to letters; the scanner's black borders have few.
    edges = cv2.absdiff(view[:, : width * strips], np.roll(view, 1, 1)[:, : width * strips])
    profiles = (edges.reshape(-1, width) @ np.ones(width, np.float32)).reshape(-1, strips).T
    spectra = np.fft.rfft(profiles, 1 << len(view).bit_length())
    pitch = np.linspace(0, np.pi, spectra.shape[1], dtype=np.float32)
    used = (pitch > 0.15) & (pitch < 1.2)  # periods of 5 to 40 pixels
    angles = np.linspace(-MAX_SKEW, MAX_SKEW, 71, dtype=np.float32)
    phase = width * np.outer(np.tan(np.radians(angles)), pitch[used])
    step = np.cos(phase) - 1j * np.sin(phase)
    total = np.zeros_like(step)
    for spectrum in spectra[::-1, used]:
        total = total * step + spectrum
    sharpness = (np.abs(total) ** 2).sum(1)
    if sharpness.max() <= 1.5 * np.median(sharpness):
        return 0
    return round(float(angles[sharpness.argmax()]), 1) * (-1 if sideways else 1)


def _scale(page: Page, sheet_dpi: float, is_sheet: bool, octaves: float) -> tuple[float, bool]:
    """Whichever of the tag and a whole sheet suits the size of the print; failing both, that size itself."""
    seen, tag = sheet_dpi * 2**octaves, tagged_dpi(page)
    doubt = 0 if is_sheet else 0.5
    options = [(abs(octaves) + doubt, sheet_dpi, is_sheet), (0.7 + doubt / 2, seen, False)]
    if tag and max(page.grey.shape) / tag < 17.5:
        # Sheets larger than Legal are rare. The network cannot see more than about 1.3 octaves.
        misfit = abs(min(math.log2(tag / sheet_dpi), 1.3) - octaves) + (0.3 if tag < sheet_dpi else -0.4)
        options.append((misfit, tag, True))
    return min(options)[1:]


def _laid_out(page: Page, view: Grey, quarter: int, support: float, dpi: float, trusted: bool) -> Layout:
    height, width = page.grey.shape
    turn = cv2.getRotationMatrix2D((0, 0), -90 * quarter - _skew(view, quarter % 2 == 1), 1 / dpi)
    size = np.array([height, width] if quarter % 2 else [width, height]) / dpi
    turn[:, 2] = size / 2 - turn[:, :2] @ [width / 2, height / 2]
    return Layout(dpi, trusted, view, turn, size, support)


def layouts_of(page: Page) -> list[Layout]:
    """The likeliest first. There is more than one only where the print leaves doubt about which way is up."""
    short, long = sorted(page.grey.shape)
    dpi = math.sqrt(short * long / SHEET_AREA) if long < 1.75 * short else long / STRIP_LENGTH
    trusted = bool(page.dpi and 0.8 < page.dpi / dpi < 1.2)
    is_sheet = 1.2 < long / short < 1.45
    if page.dpi and trusted:
        dpi = page.dpi
    elif not is_sheet and dpi < 200:  # a cutting, more likely than a coarse page
        dpi = max(dpi, tagged_dpi(page) or 250)
    view = darkness(resized(page.grey, VIEW_DPI / dpi))
    quarters, octaves = _read(view)
    if not trusted:
        guess, (dpi, trusted) = dpi, _scale(page, dpi, is_sheet, octaves)
        if dpi != guess:
            view = darkness(resized(page.grey, VIEW_DPI / dpi))
            quarters, _ = _read(view)
    layouts = [_laid_out(page, view, quarter, support, dpi, trusted) for quarter, support in quarters.items()]
    # Without any print, the one way that is left is only the way the page lies.
    layouts[0].beyond_doubt = len(layouts) == 1 and octaves != 0
    return layouts
