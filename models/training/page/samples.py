"""One training sample at a time, for each of the three networks."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey
from edge.page.finder import FINDER_DPI, STRIDE
from edge.page.layout import PATCH, VIEW_DPI
from edge.page.level import darkness
from models.training.page import layouts
from models.training.page.compose import Sheet, clouds, pick
from models.training.page.materials import DPI, Letter, Materials

WINDOW = 224, 288  # height and width of what the finder sees of a page in training
LIFT_WINDOW = 96, 160


def _placed(centre: Array, zoom: Array | float, degrees: float, shape: tuple[int, ...]) -> Array:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    linear = np.array([[cos, sin], [-sin, cos]]) * zoom
    return np.c_[linear, np.array(shape[::-1]) / 2 - linear @ centre]


def _inked_spot(dark: Grey, rng: Generator) -> Array:
    spots = rng.integers(dark.shape[::-1], size=(400, 2))
    return spots[(dark[spots[:, 1], spots[:, 0]] > 80).argmax()].astype(float)


def _varied(dark: Grey, rng: Generator) -> Array:
    if rng.random() < 0.25:
        dark = cv2.GaussianBlur(dark, (3, 3), rng.uniform(0.4, 0.8))
    return ((dark[None] / np.float32(255)) ** rng.uniform(0.7, 1.4) * rng.uniform(0.7, 1.25)).clip(0, 1)


class Pages:
    """Real and composed pages. A composed page is replaced now and then, so that none is learnt by heart."""

    def __init__(self, materials: Materials, rng: Generator) -> None:
        self.materials, self.rng = materials, rng
        self.real = [layouts.letter(real) for real in materials.letters]
        self.signed = [page for page in self.real if len(page.boxes)]
        self._originals = [real for real in materials.letters if len(real.boxes)]
        self.composed = [self._compose() for _ in range(300)]

    def _compose(self) -> Letter:
        kinds = [layouts.form] * 6 + [layouts.cheque] * 5 + [layouts.card] * 4 + [layouts.manuscript]
        if self.rng.random() < 0.4:
            return layouts.signed_anew(pick(self._originals, self.rng), self.materials, self.rng)
        return pick(kinds, self.rng)(self.materials, self.rng)

    def draw(self, renewal: float) -> Letter:
        if self.rng.random() < renewal:
            self.composed[self.rng.integers(len(self.composed))] = self._compose()
        return pick(pick([self.real, self.real, self.signed, *[self.composed] * 3], self.rng), self.rng)

    def for_layout(self) -> tuple[Array, ...]:
        """A patch, its quarter turns anticlockwise, and log2 of how much too large it is drawn."""
        rng, dark = self.rng, self.draw(0.002).dark
        quarter, octaves = rng.integers(4), rng.triangular(-0.8, 0, 1.7)
        centre = _inked_spot(dark, rng) + rng.normal(0, 4, 2)
        place = _placed(centre, 2**octaves, 90 * quarter + rng.normal(0, 3), (PATCH, PATCH))
        return _varied(cv2.warpAffine(dark, place, (PATCH, PATCH)), rng), np.array(quarter), np.array(octaves)

    def for_finder(self) -> tuple[Array, ...]:
        """A window, how central each cell is in a signature, and that signature's sides from the cell."""
        rng, page = self.rng, self.draw(0.05)
        signed = len(page.boxes) and rng.random() < 0.6
        spots = page.boxes.reshape(-1, 2, 2).mean(1) if signed else page.lookalikes
        centre = spots[rng.integers(len(spots))] + rng.uniform(-1, 1, 2) * [125, 95]
        zoom = FINDER_DPI / VIEW_DPI * np.exp(rng.normal(0, 0.13) + rng.normal(0, 0.05, 2))
        place = _placed(centre, zoom, rng.normal(0, 1.5), WINDOW)
        y, x = (np.mgrid[: WINDOW[0] // STRIDE, : WINDOW[1] // STRIDE] + 0.5) * STRIDE
        heat, sides = np.zeros(x.shape), np.ones((4, *x.shape))
        for box in page.boxes.reshape(-1, 2, 2):
            (middle_x, middle_y), (half_x, half_y) = place @ [*box.mean(0), 1], (box[1] - box[0]) * zoom / 2
            off_x, off_y = x - middle_x, y - middle_y
            own = (1.6 - 2 * np.hypot(off_x / half_x, off_y / max(half_y, STRIDE * 1.5))).clip(0, 1)
            sides = np.where(own > heat, [half_x + off_x, half_y + off_y, half_x - off_x, half_y - off_y], sides)
            heat = np.maximum(heat, own)
        return _varied(cv2.warpAffine(page.dark, place, WINDOW[::-1]), rng), heat, sides


def _partly_labelled(letter: Letter) -> list[Array]:
    """Around each real signature: the darkness, and 255 where ink surely is the pen's or surely is not."""
    scenes = []
    for box in letter.boxes.astype(int):
        low = np.maximum(box[:2] - 50, 0)
        dark = letter.dark[low[1] : box[3] + 50, low[0] : box[2] + 50]
        solid = (dark > 70).view(np.uint8)
        straight = cv2.morphologyEx(cv2.dilate(solid, np.ones((2, 1))), cv2.MORPH_OPEN, np.ones((1, 91)))
        straight = cv2.dilate(straight, np.ones((3, 3)))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(solid * (straight == 0))
        start, size, (left, top, right, bottom) = stats[:, :2], stats[:, 2:4], box - np.tile(low, 2)
        inside = ((start > [left - 12, top - 12]) & (start + size < [right + 12, bottom + 12])).all(1)
        within = ((start > [left + 2, top + 2]) & (start + size < [right - 2, bottom - 2])).all(1)
        small = size[:, 1] < 22
        # Small blots are print if many others stand on the same line and that line leaves the box.
        beside = (np.abs((start + size)[:, 1:] - (start + size)[:, 1]) < 2) & small & (size[:, 1] > 7)
        typed = small & (~within | ((beside.sum(1) > 5) & (beside & ~within).any(1)))
        pen = inside & ~typed & (~small | (beside.sum(1) < 4) & (size.max(1) > 9))
        pen[0] = typed[0] = False
        known = [cv2.dilate(kind[labels].view(np.uint8), np.ones((3, 3))) * 255 for kind in (pen, typed)]
        scenes.append(np.dstack([dark, *known]))
    return scenes


class Scenes:
    """Signatures among print, rules, stamps and dirt, close up."""

    def __init__(self, materials: Materials, rng: Generator) -> None:
        self.materials, self.rng = materials, rng
        self.real = [scene for letter in materials.letters for scene in _partly_labelled(letter)]

    def _clutter(self, sheet: Sheet) -> None:
        rng = self.rng
        if sheet.chance(0.55):
            letter = pick(self.materials.letters, rng)
            spot = _inked_spot(letter.dark[300:-250, 150:-150], rng) + np.array([150, 300])
            if not ((spot > letter.boxes[:, :2] - 130) & (spot < letter.boxes[:, 2:] + 130)).all(1).any():
                real = cv2.getRectSubPix(letter.dark, (220, int(rng.integers(60, 110))), tuple(spot))
                sheet.put(sheet.other, real, rng.uniform(-0.2, 0.3), pick([-0.25, 0.55], rng) + rng.normal(0, 0.1))
        for _ in range(rng.integers(3)):
            sheet.text(rng.uniform(-0.3, 0.6), rng.uniform(0.1, 0.8), rng.uniform(0.5, 1.6))
        if sheet.chance(0.45):
            sheet.rule(rng.uniform(-1.5, 0.2), rng.uniform(0.4, 0.8), 3.2)
        if sheet.chance(0.15):
            sheet.rule(rng.uniform(-1.5, 1), rng.uniform(-0.5, 0.5), 2.2, rng.uniform(0.5, 1))
        for mark, share in ((sheet.stamp, 0.14), (sheet.smudge, 0.04), (sheet.emblem, 0.07)):
            if sheet.chance(share):
                mark(rng.uniform(-0.5, 0.9), rng.uniform(-0.6, 0.4))
        if sheet.chance(0.15):
            dirt = clouds(sheet.other.shape, rng.uniform(1.3, 3), rng) - rng.uniform(1.2, 2.6)
            sheet.put(sheet.other, (dirt * 600).clip(0, 255).astype(np.uint8), 0, 0)

    def for_lifter(self) -> tuple[Array, ...]:
        """A window, where the pen and where other ink lie in it, and how much each pixel counts."""
        rng = self.rng
        sheet = Sheet(self.materials, rng, DPI, 1.5, 1)
        known: Array = np.ones(sheet.pen.shape, bool)
        if sheet.chance(0.25):
            scene = pick(self.real, rng)
            place = _placed(_inked_spot(scene[..., 1], rng) + rng.normal(0, 15, 2), 1, 0, known.shape)
            moved: Array = cv2.warpAffine(scene, place, known.shape[::-1], flags=cv2.INTER_NEAREST)
            dark, pen, other = moved.transpose(2, 0, 1)
            known = (pen | other).astype(bool) | (dark < 30)
            if sheet.chance(0.4):
                self._clutter(sheet)
            sheet.pen, sheet.other = dark & ~other, np.maximum(sheet.other, dark & other)
        else:
            self._clutter(sheet)
            dark = sheet.signature(rng.uniform(1, 3.2), rng.uniform(0.3, 1.2))
            if sheet.chance(0.2):  # some sign in small, separate letters
                dark = sheet.inked(pick(self.materials.handwriting, rng)[:, :400], rng.uniform(0.6, 1.1))
            sheet.put(sheet.pen, dark, *(np.array([0.75, 0.5]) - _inked_spot(dark, rng) / DPI + rng.normal(0, 0.1, 2)))
        place = _placed(np.array([0.75, 0.5]) * DPI, np.exp(rng.normal(0.03, 0.1)), rng.normal(0, 1), LIFT_WINDOW)
        layers: Array = np.dstack([sheet.pen, sheet.other, known.view(np.uint8) * 255])
        layers = cv2.warpAffine(layers, place, LIFT_WINDOW[::-1]).transpose(2, 0, 1)
        view: Grey
        if sheet.chance(0.4):  # a bilevel scan
            level = rng.uniform(60, 130) + rng.uniform(0, 22) * clouds(LIFT_WINDOW, 1.5, rng)
            layers[:2] = ((layers[:2] - level.clip(30)) * rng.uniform(3, 30) + 128).clip(0, 255) * (layers[:2] > 20)
            view = cv2.GaussianBlur(layers[:2].max(0), (3, 3), rng.uniform(0.2, 0.7))
        else:
            paper = 235 + rng.uniform(0, 7) * clouds(LIFT_WINDOW, rng.uniform(1, 8), rng)
            view = darkness(cv2.convertScaleAbs(paper * (1 - layers[:2].max(0) * rng.uniform(0.5, 1) / 255)))
        strongest = layers[:2].max(0)
        truth = (layers[:2] > 0.4 * strongest) & (layers[:2] > 15)
        return _varied(view, rng), truth, ((view > 35) & (layers[2] > 200))[None]
