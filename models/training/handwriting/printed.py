"""Fit the network that tells handwritten marks from print: `python -m models.training.handwriting.printed`."""

import itertools
import json
import string
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Array, Grey, Mask
from edge.features.marks import find_neighbours, regularity
from edge.features.resize import resized
from edge.fitting.decision import fit_decision
from edge.inference import SHIPPED
from edge.judges.writers.lifting import DPI
from edge.judges.writers.printed import PRINT_NETWORK, erase_dust
from edge.judges.writers.ruling import unruled
from edge.page.decode import read_pages
from edge.synthetic.forms import TERMS, form
from edge.synthetic.writing import Writer
from models.training.checksums import write_checksums
from models.training.corpora import training_samples
from models.training.handwriting.scans import grey_of, mask_of, other_pen

FONTS = Path("/usr/share/fonts")  # fonts-dejavu, fonts-liberation and fonts-urw-base35
SKIPPED_FONTS = ("Z003", "D050", "Stan")  # a script typeface, dingbats and symbols
SMALLEST_TYPE = 7  # points
LARGEST_TYPE = 36
MARKS_PER_SOURCE = 5000
LARGEST_WEIGHED_AREA = 2000  # pixels; a larger mark weighs no more
WEIGHT_DECAY = 3e-5

# In pixels.
LETTER_WIDTH = 2500  # about 300 dpi
SIGNATURE_MARGIN = 20
ROWS_OF_WRITING = 700  # that are taken from the top of a page

OTHER_PEN_CHANCE = 0.4
FURNITURE_KINDS = ("tick box", "bar", "rule", "dot", "block")


class MarkSource(NamedTuple):
    """Pages whose marks are all of one class."""

    name: str
    by_hand: bool
    weight: float
    masks: Iterator[Mask]


class DrawnMarks(NamedTuple):
    """A random draw of a source's marks."""

    features: Array
    shares: Array
    """Each mark's weight. Large marks weigh more, and all sum to 1."""


def letters(rng: Generator) -> Iterator[Mask]:
    """Yield typed and printed letters without their signatures. A quarter are upside down."""
    for row, data in itertools.islice(training_samples("tobacco"), 0, None, 6):
        page = next(read_pages(data))
        grey = page.grey.copy()
        for signature in json.loads(row["signatures"]):
            x, y, width, height = (np.array(signature["box"]) / np.tile(page.zoom, 2)).astype(int)
            top = max(y - SIGNATURE_MARGIN, 0)
            left = max(x - SIGNATURE_MARGIN, 0)
            grey[top : y + height + SIGNATURE_MARGIN, left : x + width + SIGNATURE_MARGIN] = 255
        mask = resized(grey, LETTER_WIDTH / grey.shape[1]) < 128
        if rng.random() < 0.25:
            mask = np.rot90(mask, 2).copy()
        yield unruled(mask, boxed=False).mask


def _line_of_text(rng: Generator) -> str:
    """Make up a line such as a form has: words, a label, a heading, a number, or a dotted line to write on."""
    vocabulary = " ".join(TERMS).split()
    words = " ".join(rng.choice(vocabulary, rng.choice([1, 2, 4, 12])))
    number = "".join(rng.choice(list(string.digits + " ./-"), 12))
    leader = rng.choice([".", "-"]) * 30
    return str(rng.choice([words, f"{words.title()}:", words.upper(), number, f"{words} {leader}"]))


def _three_lines(font_file: Path, rng: Generator) -> Grey:
    points = np.exp(rng.uniform(np.log(SMALLEST_TYPE), np.log(LARGEST_TYPE)))
    size = int(points * DPI / 72)
    font = ImageFont.truetype(font_file, size)
    image = Image.new("L", (1500, 6 * size), 255)
    for line in range(3):
        ImageDraw.Draw(image).text((30, size * (0.5 + 1.7 * line)), _line_of_text(rng), fill=20, font=font)
    # Sheets are fed upside down, numbers are printed up the margin, and stamps sit at any slope.
    stamp_degrees = rng.normal(0, 10)
    degrees = rng.choice([0, 0, 0, 0, 180, 180, 90, 270, stamp_degrees]) + rng.normal(0, 1)
    return np.asarray(image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255))


def typeset(rng: Generator) -> Iterator[Mask]:
    """Yield text in each installed font, four times over."""
    fonts = sorted(font for font in FONTS.rglob("*.[ot]tf") if not font.stem.startswith(SKIPPED_FONTS))
    for font in fonts * 4:
        mask = mask_of(_three_lines(font, rng))
        if rng.random() < OTHER_PEN_CHANCE:
            mask = other_pen(mask, rng, turn_degrees=0)
        yield mask


def _row_of_furniture(rng: Generator) -> Mask:
    """Draw a row of like things. All sizes are in pixels."""
    sheet = np.zeros((400, 1400), np.uint8)
    size = int(rng.integers(25, 140))
    kind = FURNITURE_KINDS[rng.integers(len(FURNITURE_KINDS))]
    thickness = int(rng.integers(2, 6))
    x = 30
    for _ in range(rng.integers(1, 12)):
        widths = {"bar": int(rng.integers(3, 14)), "rule": int(rng.integers(8, 300))}
        width = widths.get(kind, size)
        if kind == "dot":
            cv2.circle(sheet, (x + size // 2, 200), size // 3, 1, int(rng.choice([cv2.FILLED, thickness])))
        else:
            height = thickness if kind == "rule" else size
            cv2.rectangle(sheet, (x, 100, width, height), 1, thickness if kind == "tick box" else cv2.FILLED)
        widest_gap = 14 if kind == "bar" else 80
        x += width + int(rng.integers(4, widest_gap))
    return sheet.view(bool)


def furniture(rng: Generator) -> Iterator[Mask]:
    """Yield codes, tick boxes, bars, blots and what is left of rules."""
    for digits in range(3, 15, 2):
        page = form(code=f"c-{rng.integers(10**digits)}")
        yield unruled(mask_of(page), boxed=False).mask
    for _ in range(150):
        mask = _row_of_furniture(rng)
        if rng.random() < 0.6:
            mask = other_pen(mask, rng, turn_degrees=1)
        yield mask


def written(corpus: str, every: int, rng: Generator, zoom: float = 1) -> Iterator[Mask]:
    """Yield the top of every so many samples of a handwriting corpus."""
    for _, data in itertools.islice(training_samples(corpus), 0, None, every):
        mask = mask_of(grey_of(data, zoom)[:ROWS_OF_WRITING])
        if rng.random() < OTHER_PEN_CHANCE:
            mask = other_pen(mask, rng)
        yield mask


def generated() -> Iterator[Mask]:
    """Yield two lines by each of 30 made-up writers."""
    for seed in range(1000, 1030):
        yield mask_of(Writer(seed).page(0, 2))


def draw_marks(masks: Iterator[Mask], rng: Generator) -> DrawnMarks:
    """Describe all marks in the masks, and keep at most MARKS_PER_SOURCE."""
    pages = [marks for mask in masks if (marks := erase_dust(mask))]
    features = np.vstack([regularity(marks, find_neighbours(marks.boxes)) for marks in pages])
    areas = np.concatenate([marks.areas for marks in pages])
    drawn = rng.permutation(len(features))[:MARKS_PER_SOURCE]
    weights = np.sqrt(areas[drawn].clip(0, LARGEST_WEIGHED_AREA))
    return DrawnMarks(features[drawn], weights / weights.sum())


def main() -> None:
    """Fit and save the network, and print how it does on each source."""
    rng = np.random.default_rng(0)
    sources = [
        MarkSource("tobacco", by_hand=False, weight=1, masks=letters(rng)),
        MarkSource("fonts", by_hand=False, weight=1.5, masks=typeset(rng)),
        MarkSource("furniture", by_hand=False, weight=0.4, masks=furniture(rng)),
        MarkSource("iam", by_hand=True, weight=1.5, masks=written("iam", 2, rng)),
        MarkSource("arabic", by_hand=True, weight=1, masks=written("arabic", 1, rng)),
        MarkSource("cedar-and", by_hand=True, weight=1, masks=written("cedar-and", 3, rng)),
        MarkSource("hanzi", by_hand=True, weight=0.7, masks=written("hanzi", 4, rng, zoom=3)),
        MarkSource("synthetic", by_hand=True, weight=0.2, masks=generated()),
    ]
    drawn = [(source, draw_marks(source.masks, rng)) for source in sources]
    features = np.vstack([marks.features for _, marks in drawn])
    by_hand = np.concatenate([np.full(len(marks.shares), source.by_hand) for source, marks in drawn])
    weights = np.concatenate([marks.shares * source.weight for source, marks in drawn])
    network = fit_decision(features, by_hand, weights, decay=WEIGHT_DECAY)
    for source, marks in drawn:
        share = marks.shares @ (network(marks.features) > 0)
        print(f"{source.name}: {share:.1%} taken for handwriting, before neighbours vote")
    (SHIPPED / f"{PRINT_NETWORK}.onnx").write_bytes(network.to_onnx())
    write_checksums()


if __name__ == "__main__":
    main()
