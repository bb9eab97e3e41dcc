"""What training pages are made of. Every picture here is darkness: uint8, 0 on paper."""

import io
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Array, Grey
from edge.features.ink import bounds, coverage, cut, despeckle
from edge.page.level import resized
from edge.synthetic.strokes import Signer
from models.training.corpora import training_samples

DPI = 150  # of letters and handwriting
TYPE_PIXELS = 32  # the em of a phrase
WORDS = (
    "the of and to in for is on that by this with you it not or be are from at as your all have new more was will "
    "Signature Date Name Address Customer Account Number Pay Amount Bearer Order Received Approved Please sign above "
    "Sincerely, yours, Very truly Regards, Manager Director President Witness By: Title: Place, Bank Branch Limited "
    "request company contract holder authorised payable months valid only office security application keys alarm "
    "J. R. M. W. Miller Thompson Quigley Jackson Unterschrift Datum Firma Nom Подпись Дата 12 2019 4071 No. 58-336"
)
SIGNATURES = {"dutch2009": 4, "utsig": 14, "hindi": 22, "bengali": 12}  # every so many samples are taken


@dataclass
class Letter:
    dark: Grey
    boxes: Array
    """(N, 4): left, top, right, bottom."""

    @cached_property
    def lookalikes(self) -> Array:
        """(N, 2): the middles of marks that are too tall for print and are no signature, and of the page."""
        _, _, stats, middles = cv2.connectedComponentsWithStats((self.dark > 70).view(np.uint8))
        tall = (
            (stats[:, 3] > 19) & (stats[:, 3] < 160) & (stats[:, 2] > 12) & (stats[:, 4] < 0.45 * stats[:, 2:4].prod(1))
        )
        signed = np.asarray(((middles[:, None] > self.boxes[:, :2]) & (middles[:, None] < self.boxes[:, 2:])).all(2))
        return np.vstack([middles[0], middles[tall & ~signed.any(1)]])


@dataclass
class Materials:
    letters: list[Letter]
    signatures: list[Grey]
    handwriting: list[Grey]
    """Single lines."""
    manuscripts: list[Grey]
    phrases: list[list[Grey]]
    """For each font."""
    figures: list[Grey]
    """Dates, amounts and block capitals that look written by hand."""


def _grey(data: bytes) -> Grey:
    return np.asarray(Image.open(io.BytesIO(data)).convert("L"))


def trimmed(dark: Grey) -> Grey:
    x, y, width, height = cv2.boundingRect((dark > 60).view(np.uint8))
    return cut(dark, (x, y, width, height)) if width else dark


def _letter(row: dict[str, str], data: bytes) -> Letter:
    grey, (across, down) = _grey(data), (DPI / float(dpi) for dpi in Image.open(io.BytesIO(data)).info["dpi"])
    boxes = np.array([signature["box"] for signature in json.loads(row["signatures"])], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    dark = 255 - cv2.resize(grey, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
    return Letter(dark, boxes * [across, down, across, down])


def _signature(grey: Grey) -> Grey:
    ink = despeckle(coverage(grey))
    ink = cut(ink, bounds(ink))
    return resized(cv2.convertScaleAbs(ink, alpha=255), min(480 / ink.shape[1], 1))


def _lines(dark: Grey) -> list[Grey]:
    """Each blot of ink goes to the line that its centre is nearest to."""
    rows = cv2.GaussianBlur(dark.mean(1, keepdims=True), (1, 0), sigmaX=1, sigmaY=9).ravel()
    peaks = np.flatnonzero((rows == cv2.dilate(rows[:, None], np.ones((61, 1))).ravel()) & (rows > 0.4 * rows.max()))
    _, labels, _, centres = cv2.connectedComponentsWithStats((dark > 20).view(np.uint8))
    line_of = np.abs(centres[:, 1:] - peaks).argmin(1).astype(np.uint8)[labels]
    lines = [trimmed(dark * (line_of == line)) for line in range(len(peaks))]
    return [line for line in lines if line.shape[1] > 500 and len(line) < 110]


def _fonts() -> list[ImageFont.FreeTypeFont | ImageFont.ImageFont]:
    paths = sorted(path for path in Path("/usr/share/fonts").rglob("*.[ot]tf"))
    if not paths:
        raise SystemExit("Install fonts to train with: fonts-dejavu, fonts-liberation and fonts-urw-base35.")
    paths = [path for path in paths if not any(word in path.name for word in ("Symbol", "D05", "Math", "Emoji"))]
    paths += [path for path in paths if "Mono" in path.name and "Ital" not in path.name and "Obl" not in path.name] * 2
    return [*(ImageFont.truetype(path, TYPE_PIXELS) for path in paths), *[ImageFont.load_default(TYPE_PIXELS)] * 5]


def _set(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> Grey:
    image = Image.new("L", (int(font.getlength(text)) + 6, TYPE_PIXELS * 5 // 4))
    ImageDraw.Draw(image).text((2, 0), text, 255, font)
    return np.asarray(image)


def _phrase(rng: Generator) -> str:
    text = " ".join(rng.choice(WORDS.split(), rng.integers(1, 4)))
    return str(rng.choice([text, text.title(), text.upper()], p=[0.65, 0.23, 0.12]))


def _figures(rng: Generator) -> Grey:
    day, month, year, amount = rng.integers(1, [29, 13, 99, 9_999_999])
    text = str(rng.choice([f"{day}/{month}/{year}", f"{day}-{month}-{year}", f"{amount:,}/-", _phrase(rng).upper()]))
    font = ImageFont.load_default(TYPE_PIXELS)
    glyphs = [cv2.resize(_set(glyph, font), None, fx=rng.uniform(1.2, 2), fy=2) for glyph in text]
    dark = np.pad(np.hstack([np.roll(glyph, rng.integers(-5, 6), 0) for glyph in glyphs]), 12)
    height, width = dark.shape
    wobble = rng.normal(0, 2.6, (5, width // 24 + 2, 2)).astype(np.float32)
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    grid += cv2.resize(wobble, (width, height), interpolation=cv2.INTER_CUBIC)
    x = grid[..., 0] + np.float32(rng.uniform(-0.1, 0.4)) * (grid[..., 1] - height / 2)
    return trimmed(cv2.erode(cv2.remap(dark, x, grid[..., 1].copy(), cv2.INTER_LINEAR), np.ones((2, 2), np.uint8)))


def load(rng: Generator) -> Materials:
    signatures = [_signature(Signer(seed).sign(0, 200)) for seed in range(10_000, 10_500)]
    for corpus, step in SIGNATURES.items():
        signatures += [_signature(_grey(data)) for _, data in list(training_samples(corpus))[::step]]
    english, arabic = ([255 - resized(_grey(data), 0.5) for _, data in training_samples(c)] for c in ("iam", "arabic"))
    return Materials(
        letters=[_letter(row, data) for row, data in training_samples("tobacco")],
        signatures=signatures,
        handwriting=[line for page in english + arabic[::2] for line in _lines(page)],
        manuscripts=english + arabic,
        phrases=[[_set(_phrase(rng), font) for _ in range(40)] for font in _fonts()],
        figures=[_figures(rng) for _ in range(400)],
    )
