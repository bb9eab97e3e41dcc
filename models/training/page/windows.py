"""Training samples for the finder and the layout network: windows on real and made-up pages."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey
from edge.features.ink import coverage
from edge.features.resize import resized
from edge.page.ink.segment import CELL, FINDER_DPI
from edge.page.layout import PATCH, VIEW_DPI
from edge.page.level import darkness
from models.training.page import blocks, layouts, marks
from models.training.page.materials import DPI as REAL_DPI
from models.training.page.materials import Materials, RealPage
from models.training.page.pictures import overlap, pick, rotation
from models.training.page.scanning import on_paper, scanned
from models.training.page.sheet import Field, Sheet

WINDOWS = [(192, 352), (192, 352), (256, 288), (128, 512)]  # height and width
POOL = 150  # made-up pages at hand
RENEWAL = 0.07  # the chance for each window that one of them is replaced, so that none is learnt by heart
REAL_SHARE = 0.35
CROP_WINDOWS = [(96, 256), (128, 192), (160, 256), (160, 160)]
CROP_SHARE = 0.1  # of the batches
USUAL_CELLS = 25  # in the middle of a signature


@dataclass
class LabelledPage:
    """A page at VIEW_DPI, with its writings' boxes (N, 4) as left, top, right and bottom."""

    dark: Grey
    boxes: Array
    are_signatures: Array
    layers: Array | None = None
    """(H, W, 2): the pen's ink and all other. None on real pages, where only the signatures are labelled."""

    @cached_property
    def lookalikes(self) -> Array:
        """(N, 2): the middles of marks that are too tall for print, and of the page."""
        _, _, stats, middles = cv2.connectedComponentsWithStats((self.dark > 70).view(np.uint8))
        width, height, area = stats[:, 2:].T
        tall = (height > 19) & (height < 160) & (width > 12) & (area < 0.45 * width * height)
        return np.vstack([middles[0], middles[tall]])


def _placed(centre: Array, zoom: Array | float, degrees: float, shape: tuple[int, ...]) -> Array:
    linear = rotation(degrees) * zoom
    return np.c_[linear, np.array(shape[::-1]) / 2 - linear @ centre]


def _inked_spot(dark: Grey, rng: Generator) -> Array:
    spots = rng.integers(dark.shape[::-1], size=(400, 2))
    return spots[(dark[spots[:, 1], spots[:, 0]] > 80).argmax()].astype(float)


def _varied(dark: Grey, rng: Generator) -> Array:
    if rng.random() < 0.2:
        dark = cv2.GaussianBlur(dark, (3, 3), rng.uniform(0.4, 0.7))
    elif rng.random() < 0.15:  # a copy of a copy has bolder strokes
        share = rng.uniform(0.3, 0.9)
        dark = cv2.addWeighted(cv2.dilate(dark, np.ones((2, 2), np.uint8)), share, dark, 1 - share, 0)
    levels = (np.arange(256, dtype=np.float32) / 255) ** rng.uniform(0.75, 1.3) * rng.uniform(0.75, 1.2)
    return cv2.LUT(dark, levels.clip(0, 1))[None]


def _finished(sheet: Sheet, fully_labelled: bool = True, as_crop: bool = False) -> LabelledPage:
    zoom = VIEW_DPI / sheet.dpi
    paper, bare = on_paper(sheet)
    if as_crop:  # a desk shows the finder a crop's ink coverage, in which all strokes are equally dark
        dark = cv2.convertScaleAbs(resized(coverage(paper), zoom), alpha=240)
    else:
        dark = darkness(resized(scanned(paper, sheet.dpi, sheet.rng), zoom))
    pen = np.zeros_like(bare)
    for written in sheet.written:
        spot, ink = overlap(pen, written.dark, written.left, written.top)
        np.maximum(spot, ink, out=spot)
    layers = cv2.merge([resized(pen, zoom), darkness(resized(bare, zoom))]) if fully_labelled else None
    boxes = np.reshape([written.edges for written in sheet.written], (-1, 4)) * zoom + [-2, -2, 2, 2]
    return LabelledPage(dark, boxes, np.array([written.is_signature for written in sheet.written], bool), layers)


def _grey(real: RealPage, dpi: float) -> Grey:
    stored = np.asarray(cv2.imdecode(np.frombuffer(real.file, np.uint8), cv2.IMREAD_GRAYSCALE))
    return resized(stored, dpi / (REAL_DPI / 2))


def _real(real: RealPage) -> LabelledPage:
    return LabelledPage(darkness(_grey(real, VIEW_DPI)), real.boxes * VIEW_DPI, np.ones(len(real.boxes), bool))


def _signed_anew(real: RealPage, materials: Materials, rng: Generator) -> LabelledPage:
    """A real page with other people's signatures, or none, in the place of its own."""
    grey = 255 - darkness(_grey(real, layouts.DPI))
    sheet = Sheet(materials, rng, layouts.DPI, (grey.shape[1] / layouts.DPI, len(grey) / layouts.DPI))
    sheet.printed = grey
    for left, top, right, bottom in real.boxes:
        sheet.fill(Field(left - 0.03, top - 0.02, right - left + 0.06, bottom - top + 0.04), (255, 255, 255))
    for left, top, right, bottom in real.boxes:
        if sheet.chance(0.88):
            sheet.sign(Field(left, top + 0.3 * (bottom - top), 1.2 * (right - left), 0.65 * (bottom - top)), 0.3)
        elif sheet.chance(0.5):
            marks.typed_entry(sheet, Field(left, top, right - left, bottom - top))
    for _ in range(rng.integers(2, 6)):
        spot = rng.uniform(0, [6.5, pick([2, 9.5], rng)])
        if not ((spot > real.boxes[:, :2] - 2) & (spot < real.boxes[:, 2:] + 0.5)).all(1).any():
            pick([blocks.note] * 4 + [marks.script_logo], rng)(sheet, *spot)
    return _finished(sheet, fully_labelled=False)


def _cell_maxima(layer: Grey) -> Array:
    return cv2.dilate(layer, np.ones((CELL, CELL), np.uint8), anchor=(0, 0))[::CELL, ::CELL]


class Windows:
    def __init__(self, materials: Materials, rng: Generator) -> None:
        self.materials = materials
        self.rng = rng
        self._originals = materials.letters + 3 * materials.papers
        self._signed = [real for real in self._originals if len(real.boxes)]
        self._real = [_real(real) for real in materials.letters] + 3 * [_real(real) for real in materials.papers]
        self._made_up = [self._compose() for _ in range(POOL)]

    def _compose(self) -> LabelledPage:
        if self.rng.random() < 0.3:
            return _signed_anew(pick(self._signed, self.rng), self.materials, self.rng)
        return _finished(pick(layouts.KINDS, self.rng)(self.materials, self.rng))

    def _page(self, renewal: float) -> LabelledPage:
        if self.rng.random() < renewal:
            self._made_up[self.rng.integers(POOL)] = self._compose()
        return pick(self._real if self.rng.random() < REAL_SHARE else self._made_up, self.rng)

    def for_layout(self) -> tuple[Array, ...]:
        """A patch, its quarter turns anticlockwise, and log2 of how much too large it is drawn."""
        rng = self.rng
        dark = self._page(0.002).dark
        quarter = rng.integers(4)
        octaves = rng.triangular(-0.8, 0, 1.7)
        centre = _inked_spot(dark, rng) + rng.normal(0, 4, 2)
        place = _placed(centre, 2**octaves, 90 * quarter + rng.normal(0, 3), (PATCH, PATCH))
        return _varied(cv2.warpAffine(dark, place, (PATCH, PATCH)), rng), np.array(quarter), np.array(octaves)

    def _centre(self, page: LabelledPage) -> Array:
        """Mostly a signature, and otherwise something that could be taken for one."""
        middles = page.boxes.reshape(-1, 2, 2).mean(1)
        choice = self.rng.random()
        if choice < 0.45 and page.are_signatures.any():
            return np.asarray(self.rng.choice(middles[page.are_signatures]))
        if choice < 0.75 and page.layers is None and page.are_signatures.all():  # real pages hold unlabelled notes
            return np.asarray(self.rng.choice(page.lookalikes))
        if choice < 0.75 and len(middles):
            return np.asarray(self.rng.choice(middles))
        return np.asarray(self.rng.choice(page.lookalikes)) if choice < 0.93 else _inked_spot(page.dark, self.rng)

    def _of_a_page(self, shape: tuple[int, int]) -> tuple[Array, ...]:
        page = self._page(RENEWAL)
        return self._for_finder(page, self._centre(page) + self.rng.uniform(-0.38, 0.38, 2) * shape[::-1], shape)

    def _of_a_crop(self, shape: tuple[int, int]) -> tuple[Array, ...]:
        """What matters most in a crop is whether it holds anything but pen ink."""
        page = _finished(layouts.cutting(self.materials, self.rng), as_crop=True)
        x, y, width, height = cv2.boundingRect(page.dark)
        dark, truth, weights = self._for_finder(page, np.array([x + width / 2, y + height / 2]), shape)
        weights[6:] = 0.4
        return dark, truth, weights

    def _for_finder(self, page: LabelledPage, centre: Array, shape: tuple[int, int]) -> tuple[Array, ...]:
        """A window, the finder's eight layers as they should be, and how much each of their cells counts."""
        rng = self.rng
        zoom = FINDER_DPI / VIEW_DPI * np.exp(rng.normal(0, 0.17) + rng.normal(0, 0.06, 2))
        place = _placed(centre, zoom, rng.normal(0, 1.5), shape)
        dark = cv2.warpAffine(page.dark, place, shape[::-1])
        y, x = (np.mgrid[: shape[0] // CELL, : shape[1] // CELL] + 0.5) * CELL
        truth = np.zeros((8, *x.shape), np.float32)
        weights = np.ones_like(truth)
        best = np.zeros(x.shape)
        for box, is_signature in zip(page.boxes.reshape(-1, 2, 2), page.are_signatures, strict=True):
            middle = place @ [*box.mean(0), 1]
            half = (box[1] - box[0]) * zoom / 2
            if (np.abs(2 * middle - shape[::-1]) > shape[::-1] + 2 * half).any():
                continue
            off_x, off_y = x - middle[0], y - middle[1]
            distance = np.hypot(off_x / max(half[0], 2.5 * CELL), off_y / max(half[1], 1.7 * CELL))
            central = (1.6 - 1.9 * distance).clip(0, 1)
            sides = [half[0] + off_x, half[1] + off_y, half[0] - off_x, half[1] - off_y]
            truth[2:6] = np.where(central > best, sides, truth[2:6])
            best = np.maximum(best, central)
            truth[0] = np.maximum(truth[0], central * is_signature)
            # A small writing has few cells, and would hardly count beside a large one.
            weights[0, central > 0] = np.clip(USUAL_CELLS / max(central.sum(), 1), 0.8, 3)
        truth[1] = best
        weights[1] = 0.5
        weights[2] = 0.5 * (truth[0] + best)
        if page.layers is None:  # it may hold notes that nobody labelled
            weights[1] = np.where((best > 0) | (_cell_maxima(dark) < 40), 0.5, 0.05)
            weights[6:] = 0
        else:
            pen, other = cv2.split(cv2.warpAffine(page.layers, place, shape[::-1]))
            truth[6] = _cell_maxima(pen) > 45
            truth[7] = _cell_maxima(other) > 60
            weights[6:] = np.array([0.15, 0.06])[:, None, None]
        return _varied(dark, rng), truth, weights

    def batch(self, count: int) -> list[tuple[Array, ...]]:
        """Windows of one shape, for the finder."""
        if self.rng.random() < CROP_SHARE:
            shape = pick(CROP_WINDOWS, self.rng)
            return [self._of_a_crop(shape) for _ in range(3 * count // 2)]
        shape = pick(WINDOWS, self.rng)
        return [self._of_a_page(shape) for _ in range(count)]
