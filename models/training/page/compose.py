"""Draw made-up sheets: forms, letters, cheques and signature cards. Lengths are in inches."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey
from edge.page.level import darkness, resized
from models.training.page.materials import DPI, TYPE_PIXELS, Materials, trimmed

Item = TypeVar("Item")


def pick(items: Sequence[Item], rng: Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def turned(dark: Grey, degrees: float) -> Grey:
    height, width = dark.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    size = (np.abs(turn[:, :2]) @ [width, height] + 2).astype(int)
    turn[:, 2] += (size - [width, height]) / 2
    return trimmed(cv2.warpAffine(dark, turn, tuple(size)))


def clouds(shape: tuple[int, ...], grain: float, rng: Generator) -> Array:
    """Smooth noise of about unit strength."""
    coarse = rng.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


class Sheet:
    """Two layers of darkness, `pen` and `other`, and the boxes of the signatures."""

    def __init__(self, materials: Materials, rng: Generator, dpi: float, width: float, height: float) -> None:
        self.materials, self.rng, self.dpi = materials, rng, dpi
        self.pen, self.other = np.zeros((2, round(height * dpi), round(width * dpi)), np.uint8)
        self.boxes: list[list[float]] = []
        self.font, self.points = pick(materials.phrases, rng), rng.uniform(8, 13)
        self.hand = rng.integers(len(materials.handwriting) - 4)
        self.weight = rng.uniform(0.8, 1.4)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def put(self, layer: Grey, dark: Grey, x: float, y: float, strength: float = 1) -> None:
        left, top = round(x * self.dpi), round(y * self.dpi)
        dark = dark[max(-top, 0) :, max(-left, 0) :]
        spot = layer[max(top, 0) :, max(left, 0) :][: len(dark), : dark.shape[1]]
        if spot.size:
            np.maximum(spot, cv2.convertScaleAbs(dark[: len(spot), : spot.shape[1]], alpha=strength), out=spot)

    def text(self, x: float, y: float, length: float = 0, size: float = 1) -> float:
        """One phrase, or a line of this length, with its top at `y`. Returns where it ends."""
        zoom = self.points * size / 72 * self.dpi / TYPE_PIXELS
        phrases = [pick(self.font, self.rng)]
        while sum(phrase.shape[1] for phrase in phrases) * zoom < length * self.dpi:
            phrases += [np.zeros((len(phrases[0]), 6), np.uint8), pick(self.font, self.rng)]
        line = resized(np.hstack(phrases), zoom)[:, : round(length * self.dpi) or None]
        self.put(self.other, line, x, y, self.weight)
        return x + line.shape[1] / self.dpi

    def rule(self, x: float, y: float, width: float, height: float = 0) -> None:
        """A line, or with a height a box."""
        thick = max(round(self.rng.uniform(0.005, 0.022) * self.dpi), 1)
        frame = np.full((round(height * self.dpi) + thick, max(round(width * self.dpi), 0) + thick), 255, np.uint8)
        frame[thick:-thick, thick:-thick] = 0
        if not height and self.chance(0.25):
            period = round(self.rng.uniform(0.03, 0.1) * self.dpi)
            frame[:, np.arange(frame.shape[1]) % period >= period * self.rng.uniform(0.3, 0.8)] = 0
        if not height and self.chance(0.3):  # as a worn copier leaves it
            worn = cv2.GaussianBlur(np.pad(frame, 2), (3, 3), 0.7) + 60 * clouds(np.pad(frame, 2).shape, 4, self.rng)
            frame = ((worn - self.rng.uniform(70, 130)) * 8).clip(0, 255).astype(np.uint8)
        self.put(self.other, frame, x, y, self.rng.uniform(0.45, 1.1))

    def inked(self, dark: Grey, zoom: float) -> Grey:
        """As another pen would have left it."""
        if self.chance(0.5):
            nib = max(round(self.rng.uniform(0.005, 0.022) * self.dpi / zoom), 2)
            dark = cv2.dilate(np.pad(dark, nib), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (nib, nib)))
        dark = resized(dark, zoom)
        if self.chance(0.25):
            dark = (dark * (0.85 + 0.25 * clouds(dark.shape, 0.06 * self.dpi, self.rng)).clip(0.1, 1)).astype(np.uint8)
        return cv2.convertScaleAbs(dark, alpha=self.rng.uniform(0.6, 1.5))

    def signature(self, width: float, height: float) -> Grey:
        dark = pick(self.materials.signatures, self.rng)
        dark = cv2.resize(dark, None, fx=self.rng.uniform(0.85, 1.2), fy=1)
        dark = turned(dark, self.rng.uniform(10, 35) if self.chance(0.1) else self.rng.normal(1, 4))
        return self.inked(dark, self.dpi * min(width / dark.shape[1], height / len(dark)))

    def sign(self, x: float, y: float, width: float = 3.2, height: float = 1.2, plainly: float = 0) -> None:
        """A signature of at most this size, whose middle is above `x` and which stands roughly on `y`.

        With the chance `plainly` it is in an everyday hand, so that only its place makes it a signature.
        """
        dark = self.signature(width * self.rng.uniform(0.35, 1), height * self.rng.uniform(0.45, 1))
        if self.chance(plainly):
            line = pick(self.materials.handwriting, self.rng)
            dark = trimmed(line[:, : round(self.rng.uniform(0.6, 1) * width * DPI)])
            dark = self.inked(dark, self.rng.uniform(0.7, 1) * self.dpi / DPI)
        height, width = np.array(dark.shape) / self.dpi
        x, y = x - width / 2, y - height * self.rng.uniform(0.65, 1.08)
        self.put(self.pen, dark, x, y)
        self.boxes.append([(edge * self.dpi) for edge in (x - 0.04, y - 0.04, x + width + 0.04, y + height + 0.04)])

    def write(self, x: float, y: float, length: float, figures: bool = False) -> None:
        """Handwriting that is no signature, standing on `y`."""
        if figures:
            dark = pick(self.materials.figures, self.rng)
            zoom = self.rng.uniform(0.14, 0.33) * self.dpi / len(dark)
        else:
            dark = self.materials.handwriting[self.hand + self.rng.integers(4)]
            zoom = self.rng.uniform(0.7, 1.35) * self.dpi / DPI
            dark = dark[:, self.rng.integers(max(dark.shape[1] - int(length * self.dpi / zoom), 1)) :]
        dark = self.inked(trimmed(dark[:, : max(int(length * self.dpi / zoom), 8)]), zoom)
        self.put(self.pen, dark, x, y - len(dark) / self.dpi * self.rng.uniform(0.7, 1.1))

    def note(self, x: float, y: float) -> None:
        """What readers leave in a margin: a few slanting words or figures, a tick, a slash or a ring."""
        rng, note = self.rng, Sheet(self.materials, self.rng, self.dpi, 2.4, 1.6)
        if self.chance(0.65):
            for line in range(rng.integers(1, 4)):
                note.write(rng.uniform(0, 0.3), 0.5 + 0.33 * line, rng.uniform(0.5, 2), self.chance(0.35))
            dark = turned(note.pen, rng.uniform(-10, 45))
        else:
            turn = np.linspace(0, rng.uniform(5.5, 7), 40)
            ring = np.c_[1 + np.cos(turn), 0.5 + 0.4 * np.sin(turn)]
            path = pick(
                [ring, np.array([[0, 1.5], [0.5, 0.7], [1.1, 0]]), np.array([[0, 0.4], [0.1, 0.7], [0.8, 0]])], rng
            )
            path = (path + rng.normal(0, 0.02, path.shape)) * rng.uniform(0.4, 1.1) + 0.05
            cv2.polylines(note.pen, [(path * self.dpi).astype(np.int32)], False, 255, 1, cv2.LINE_AA)
            dark = note.inked(turned(note.pen, rng.normal(0, 12)), 1)
        self.put(self.pen, dark, x, y)

    def stamp(self, x: float, y: float) -> None:
        rng, size = self.rng, self.rng.uniform(0.9, 1.8)
        stamp = Sheet(self.materials, rng, self.dpi, size, size)
        middle, thick = len(stamp.other) // 2, max(round(rng.uniform(0.01, 0.035) * self.dpi), 1)
        for line in range(-1, 2):
            stamp.text(0.15 * size, size * (0.44 + 0.16 * line), 0.7 * size, size * 0.8)
        if self.chance(0.6):
            squash = 1 if self.chance(0.7) else 0.7
            for radius in (middle - thick, middle * rng.uniform(0.7, 0.95)):
                axes = int(radius), int(radius * squash)
                cv2.ellipse(stamp.other, (middle, middle), axes, 0, 0, 360, 255, thick, cv2.LINE_AA)
        else:
            stamp.rule(0.04, 0.2 * size, size - 0.1, 0.6 * size)
        worn = stamp.other * (0.8 + 0.25 * clouds(stamp.other.shape, 0.15 * self.dpi, rng)).clip(0, 1)
        self.put(self.other, turned(worn.astype(np.uint8), rng.normal(0, 18)), x, y, rng.uniform(0.4, 1.1))

    def smudge(self, x: float, y: float) -> None:
        rng = self.rng
        shape = tuple((rng.uniform([0.3, 0.4], [0.9, 1.8]) * self.dpi).astype(int))
        hill = np.outer(np.hanning(shape[0]), np.hanning(shape[1]))
        blot = hill * (1 + rng.uniform(0, 0.6) * clouds(shape, rng.uniform(0.02, 0.2) * self.dpi, rng))
        blot = ((blot - rng.uniform(0, 0.4)) * rng.uniform(1, 8)).clip(0, 1) * 255
        self.put(self.other, turned(blot.astype(np.uint8), rng.normal(0, 20)), x, y, rng.uniform(0.3, 1))

    def emblem(self, x: float, y: float) -> None:
        """A QR code, a barcode or a logo."""
        rng, side = self.rng, round(self.rng.uniform(0.4, 1.2) * self.dpi)
        cells = (rng.random(pick([(25, 25), (1, 90), (70, 1)], rng)) < 0.5).astype(np.uint8) * 255
        dark = cv2.resize(cells, (side * 2, side * 2), interpolation=cv2.INTER_NEAREST)
        if self.chance(0.5):
            dark = cv2.fillPoly(dark * 0, [rng.integers(0, 2 * side, (rng.integers(3, 9), 2)).astype(np.int32)], 255)
            self.text(x + side / self.dpi, y + 0.1, size=rng.uniform(1.5, 3))
        self.put(self.other, resized(dark, 0.5), x, y, rng.uniform(0.5, 1))

    def field(self, x: float, y: float, width: float, filled: float = 0.7) -> None:
        """A label and a line or a box, filled in by hand."""
        start = self.text(x, y - 0.17) + 0.05
        if self.chance(0.75):
            self.rule(start, y, x + width - start)
        else:
            self.rule(start, y - 0.32, x + width - start, 0.38)
        if self.chance(filled) and (room := x + width - start) > 0.8:
            gap = self.rng.uniform(0.05, 0.3) * room
            self.write(start + gap, y, (room - gap) * self.rng.uniform(0.4, 1), self.chance(0.35))

    def signing_place(self, x: float, y: float, width: float, signed: float = 0.8) -> None:
        style = self.rng.random()
        if style < 0.55:
            self.rule(x, y, width)
        elif style < 0.72:
            self.rule(x, y - 0.85, width, 0.95)
        if self.chance(0.85):
            self.text(x + self.rng.uniform(0, 0.5), y + self.rng.uniform(0.02, 0.28), size=self.rng.uniform(0.7, 1))
        if self.chance(0.4):
            self.text(x, y - self.rng.uniform(0.6, 1))
        if self.chance(signed):
            self.sign(x + width * self.rng.uniform(0.35, 0.6), y - self.rng.uniform(0, 0.15), width)
        elif self.chance(0.5):
            self.smudge(x + self.rng.uniform(0, 1), y - 0.7)
        if self.chance(0.15):
            self.stamp(x + self.rng.uniform(-0.4, width - 0.8), y - self.rng.uniform(0.5, 1.3))

    def scanned(self, panel: tuple[float, float] | None = None) -> Grey:
        """The networks' view of the sheet, maybe with a tinted, patterned panel between two heights."""
        rng, dark = self.rng, np.maximum(self.pen, self.other)
        if not panel and self.chance(0.25):
            return darkness(255 - cv2.convertScaleAbs(dark.clip(40) - 40, alpha=1.8))
        paper = rng.uniform(190, 255) * (1 - rng.uniform(0, 0.05) * np.abs(clouds(dark.shape, 3 * self.dpi, rng)))
        if panel:
            part = paper[max(round(panel[0] * self.dpi), 0) : round(panel[1] * self.dpi)]
            pattern = np.sin(rng.uniform(2, 30) * clouds(part.shape, rng.uniform(0.1, 1.5) * self.dpi, rng))
            part *= rng.uniform(0.75, 0.97) - rng.uniform(0, 0.16) * pattern.clip(0) ** 2
        grey = paper * (1 - dark * np.float32(rng.uniform(0.6, 0.97) / 255))
        return darkness(cv2.convertScaleAbs(grey + rng.uniform(0, 3) * clouds(dark.shape, 2, rng)))
