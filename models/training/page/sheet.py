"""A made-up sheet, and the pen and type that fill it. Lengths are in inches."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Colour, Grey
from edge.features.resize import resized
from models.training.page.materials import Materials, Writing
from models.training.page.pictures import clouds, joined, overlap, pick, rotation, thinned, transformed, trimmed
from models.training.page.typefaces import EM

Rgb = tuple[int, int, int]
SMALL_SHARE = 0.14  # of signatures, which are hardly larger than a word
BLACK: Rgb = (10, 10, 10)
PENS: list[Rgb] = [(20, 20, 25), (45, 45, 55), (70, 65, 75), (25, 40, 130), (40, 65, 180), (70, 80, 170), (20, 25, 80)]
RARE_PENS: list[Rgb] = [(190, 40, 50), (30, 120, 80), (125, 125, 125), (165, 165, 168), (110, 60, 160)]
PRINT_COLOURS: list[Rgb] = [(20, 50, 130), (170, 30, 40), (20, 100, 70), (100, 100, 100), (220, 110, 40)]


class Field(NamedTuple):
    """A place to write in. The writing stands on its lower edge."""

    x: float
    y: float
    width: float
    height: float


class Written(NamedTuple):
    """One signature or phrase, with its corner in the sheet's pixels."""

    dark: Grey
    left: int
    top: int
    colour: Rgb
    is_signature: bool

    @property
    def edges(self) -> Array:
        return np.array([self.left, self.top, self.left + self.dark.shape[1], self.top + len(self.dark)], float)


def lay_ink(canvas: Array, dark: Grey, left: int, top: int, colour: Rgb) -> None:
    """Darken an RGB or grey canvas with an ink of this colour."""
    spot, dark = overlap(canvas, dark, left, top)
    if not spot.size:
        return
    levels = colour if canvas.ndim == 3 else [0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]]
    shade = cv2.merge([cv2.convertScaleAbs(dark, alpha=(level - 255) / 255, beta=255) for level in levels])
    spot[:] = cv2.multiply(spot, shade, scale=1 / 255)


class Sheet:
    """Three layers: the print, which a blank has too; marks that came later and are no pen's; and the writing."""

    def __init__(
        self, materials: Materials, rng: Generator, dpi: float, size: tuple[float, float], in_colour: bool = False
    ) -> None:
        self.materials = materials
        self.rng = rng
        self.dpi = dpi
        self.width, self.height = size
        shape = (round(self.height * dpi), round(self.width * dpi), *([3] if in_colour else []))
        self.printed: Array = np.full(shape, 255, np.uint8)
        self.marks = np.full(shape, 255, np.uint8)
        self.written: list[Written] = []
        self.typeface = pick(materials.typefaces, rng)
        self.points = rng.uniform(6.5, 9) if self.chance(0.5) else rng.uniform(9, 13)
        self.print_colour = pick(PRINT_COLOURS, rng) if self.chance(0.12) else BLACK
        self.hand = pick(materials.hands, rng)
        self.hand_size = rng.uniform(0.55, 1.1)
        self.change_pen()

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def change_pen(self) -> None:
        colour = np.array(pick(RARE_PENS if self.chance(0.14) else PENS, self.rng)) + self.rng.normal(0, 7, 3)
        self.pen_colour: Rgb = tuple(colour.clip(0, 255).astype(int))
        self.pen_inches = float(np.clip(self.rng.lognormal(np.log(0.012), 0.33), 0.0065, 0.035))

    def print(self, dark: Grey, x: float, y: float, colour: Rgb | None = None, later: bool = False) -> None:
        """Add to the print, or with `later` to the marks."""
        layer = self.marks if later else self.printed
        lay_ink(layer, dark, round(x * self.dpi), round(y * self.dpi), colour or self.print_colour)

    def paste(self, picture: Colour, x: float, y: float, dpi: float, later: bool = False) -> None:
        """Cover the print, or the marks, with an RGB picture of this resolution."""
        layer = self.marks if later else self.printed
        picture = picture if layer.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        spot, part = overlap(layer, resized(picture, self.dpi / dpi), round(x * self.dpi), round(y * self.dpi))
        spot[:] = part

    def fill(self, field: Field, colour: Rgb) -> None:
        """Cover the print with a flat colour."""
        corners = np.round(np.array([field[:2], np.add(field[:2], field[2:])]) * self.dpi).astype(int)
        level = colour if self.printed.ndim == 3 else [float(np.mean(colour))]
        cv2.rectangle(self.printed, corners[0], corners[1], [float(value) for value in level], -1)

    def set_type(self, text: Grey | None = None, length: float = 0, size: float = 1) -> Grey:
        """`text`, or else one phrase or a line of this length, at `size` times the sheet's type size."""
        zoom = self.points * size / 72 * self.dpi / EM
        phrases = [pick(self.typeface.phrases, self.rng) if text is None else text]
        while sum(phrase.shape[1] for phrase in phrases) * zoom < length * self.dpi:
            phrases.append(pick(self.typeface.phrases, self.rng))
        return resized(np.hstack(phrases), zoom)[:, : max(round(length * self.dpi), 0) or None]

    def text(self, x: float, y: float, length: float = 0, size: float = 1, label: Grey | None = None) -> float:
        """Print text with its top at `y`. Returns where it ends."""
        line = self.set_type(label, length, size)
        self.print(line, x, y)
        return x + line.shape[1] / self.dpi

    def line_height(self, size: float = 1) -> float:
        return 1.2 * self.points * size / 72

    def rule(self, x: float, y: float, width: float, height: float = 0, colour: Rgb | None = None) -> None:
        """Print a level or an upright line, or a box."""
        thickness = self.rng.lognormal(np.log(0.009), 0.45) * self.dpi
        pixels = int(np.ceil(thickness))
        frame = np.full((round(height * self.dpi) + pixels, max(round(width * self.dpi), 0) + pixels), 255, np.uint8)
        frame[pixels:-pixels, pixels:-pixels] = 0
        if not height and self.chance(0.2):
            period = max(round(self.rng.uniform(0.03, 0.1) * self.dpi), 2)
            frame[:, np.arange(frame.shape[1]) % period >= period * self.rng.uniform(0.3, 0.8)] = 0
        self.print(cv2.convertScaleAbs(frame, alpha=thickness / pixels), x, y, colour)

    def inked(self, writing: Writing, zoom: float) -> Grey:
        """The writing at another size, mostly as the sheet's own pen would have left it."""
        dark = writing.dark
        wanted = self.pen_inches * self.rng.uniform(0.85, 1.2) * self.dpi / zoom
        if wanted > writing.pen + 1:
            nib = min(round(wanted - writing.pen) + 1, 12)
            dark = cv2.dilate(np.pad(dark, nib), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (nib, nib)))
        elif wanted < writing.pen - 1.5 and self.chance(0.75):
            dark = thinned(dark, max(wanted, 2))
        dark = resized(dark, zoom)
        strongest = np.percentile(dark[dark > 25], 65) if dark.max() > 25 else 255
        pressure = self.rng.uniform(0.8, 1.1) * 255 / max(strongest, 100)
        if self.chance(0.5):
            grain = self.rng.uniform(0.02, 0.15) * self.dpi
            uneven = self.rng.uniform(0.08, 0.28) * clouds(dark.shape, grain, self.rng)
            return cv2.convertScaleAbs(dark * (pressure * (0.92 + uneven).clip(0.25, 1.1)))
        return cv2.convertScaleAbs(dark, alpha=pressure)

    def add_writing(self, dark: Grey, x: float, baseline: float, is_signature: bool) -> Written:
        """Write with most of the ink above `baseline`."""
        mass = dark.sum(1, dtype=np.int64).cumsum()
        foot = int(np.searchsorted(mass, self.rng.uniform(0.75, 0.97) * mass[-1]))
        written = Written(dark, round(x * self.dpi), round(baseline * self.dpi) - foot, self.pen_colour, is_signature)
        self.written.append(written)
        return written

    def _some_signature(self, plainly: float) -> Writing:
        rng = self.rng
        if self.chance(plainly):
            words = [pick(self.hand, rng) for _ in range(2)]
            return Writing(joined([word.dark for word in words], int(rng.integers(15, 60))), words[0].pen)
        dark, pen = pick(self.materials.signatures, rng)
        if self.chance(0.15) and dark.shape[1] < 2.8 * len(dark):  # a first name and a last name, well apart
            second = pick(self.materials.signatures, rng).dark
            second = resized(second, len(dark) / len(second) * rng.uniform(0.7, 1.1))[:, : 4 * len(dark)]
            dark = joined([dark, second], round(len(dark) * rng.uniform(0.05, 0.5)))
        if self.chance(0.13):  # an underline, at times as straight as a rule
            dark = np.pad(dark, ((0, int(rng.uniform(20, 30 + 0.3 * len(dark)))), (20, 20)))
            along = np.linspace(rng.uniform(0, 0.25), rng.uniform(0.75, 1), 12)
            sag = rng.normal(0, 5) * (along - 0.5) + rng.normal(0, 12) * (along - 0.5) ** 2
            path = np.c_[along * dark.shape[1], len(dark) * rng.uniform(0.8, 1) - 12 + sag]
            cv2.polylines(dark, [(path * 8).astype(np.int32)], False, 235, max(round(pen) - 1, 1), cv2.LINE_AA, 3)
        return Writing(dark, pen)

    def signature(self, width: float, height: float, plainly: float = 0.02) -> Grey:
        """One that about fits this size. With the chance `plainly` it is in an everyday hand."""
        rng = self.rng
        dark, pen = self._some_signature(plainly)
        steep = self.chance(0.18)
        degrees = rng.uniform(8, 48) if steep else rng.normal(1, 3.5) * self.chance(0.8)
        if steep:  # who signs uphill does not sign smaller for that
            height = max(height, min(height * (1 + degrees / 30), 1.1))
        slant = np.array([[rng.uniform(0.8, 1.25), -rng.normal(0.05, 0.18)], [0, 1]])
        dark = transformed(dark, rotation(degrees) @ slant)
        return self.inked(Writing(dark, pen), self.dpi * min(width / dark.shape[1], height / len(dark)))

    def sign(self, field: Field, plainly: float = 0.02) -> Written:
        """Sign in a field. People sign smaller in a low field, but rarely stay inside it."""
        rng = self.rng
        height = np.clip(field.height * rng.uniform(0.8, 2.3), rng.uniform(0.3, 0.55), 1.3)
        if self.chance(0.14):
            height = max(height, rng.uniform(0.6, 1.05))
        widest = rng.uniform(0.7, 1.3) if self.chance(SMALL_SHARE) else rng.uniform(1.3, 3.2)
        dark = self.signature(min(field.width * rng.uniform(0.75, 1.12), widest), height, plainly)
        room = field.width - dark.shape[1] / self.dpi
        x = field.x + room * rng.uniform(0, 0.65) + rng.normal(0, 0.04)
        return self.add_writing(dark, x, field.y + field.height * rng.uniform(0.68, 1.05), is_signature=True)

    def phrase(self, length: float, figures: bool = False) -> Grey:
        """Handwriting that is no signature, no longer than `length`."""
        rng = self.rng
        if figures:
            writing = pick(self.materials.figures, rng)
            zoom = rng.uniform(0.13, 0.3) * self.dpi / len(writing.dark)
        else:
            hand = self.hand if self.chance(0.7) else pick(self.materials.hands, rng)
            words = [pick(hand, rng) for _ in range(rng.integers(1, 3 + int(length)))]
            zoom = self.hand_size * rng.uniform(0.9, 1.1) * self.dpi / 300
            while len(words) > 1 and sum(word.dark.shape[1] + 40 for word in words) * zoom > length * self.dpi:
                words.pop()
            writing = Writing(joined([word.dark for word in words], int(rng.integers(22, 60))), words[0].pen)
        slant = np.array([[rng.uniform(0.85, 1.3), -rng.normal(0.08, 0.25)], [0, 1]])
        writing = writing._replace(dark=transformed(writing.dark, rotation(rng.normal(0, 1.5)) @ slant))
        zoom = max(min(zoom, length * self.dpi / writing.dark.shape[1]), 0.7 * zoom)
        return trimmed(self.inked(writing, zoom)[:, : max(round(length * self.dpi), 8)])

    def write(self, field: Field, figures: bool = False) -> Written:
        """Fill in a field by hand."""
        dark = self.phrase(field.width + 0.05, figures)
        room = max(field.width - dark.shape[1] / self.dpi, 0)
        x = field.x + min(room, self.rng.exponential(0.15)) + self.rng.normal(0, 0.03)
        return self.add_writing(dark, x, field.y + field.height - self.rng.uniform(0, 0.07), is_signature=False)
