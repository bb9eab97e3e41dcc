"""Fit the network that tells handwritten marks from print: `python -m models.training.handwriting.printed`."""

import itertools
import json
import string
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Array, Grey, Mask
from edge.features.marks import neighbours, regularity
from edge.features.resize import resized
from edge.fitting.decision import fit_decision
from edge.inference import SHIPPED
from edge.judges.writers.lifting import DPI, without_dust
from edge.judges.writers.ruling import unruled
from edge.page.decode import read_pages
from edge.synthetic.forms import TERMS, form
from edge.synthetic.writing import Writer
from models.training.checksums import write_checksums
from models.training.corpora import training_samples
from models.training.handwriting.scans import grey_of, mask_of, other_pen

FONTS = Path("/usr/share/fonts")  # fonts-dejavu, fonts-liberation and fonts-urw-base35
MARKS_PER_SOURCE = 5000


def letters(rng: Generator) -> Iterator[Mask]:
    """Typed and printed letters without their signatures."""
    for row, data in itertools.islice(training_samples("tobacco"), 0, None, 6):
        page = next(read_pages(data))
        grey = page.grey.copy()
        for signature in json.loads(row["signatures"]):
            x, y, width, height = (np.array(signature["box"]) / np.tile(page.zoom, 2)).astype(int)
            grey[max(y - 20, 0) : y + height + 20, max(x - 20, 0) : x + width + 20] = 255
        upside_down = rng.random() < 0.25
        yield unruled(np.rot90(resized(grey, 2500 / grey.shape[1]) < 128, 2 * upside_down).copy(), False)[0]


def _typeset(font: Path, rng: Generator) -> Grey:
    size = int(np.exp(rng.uniform(np.log(7), np.log(36))) * DPI / 72)
    image, words = Image.new("L", (1500, 6 * size), 255), " ".join(TERMS).split()
    for line in range(3):
        text = " ".join(rng.choice(words, rng.choice([1, 2, 4, 12])))
        digits = "".join(rng.choice(list(string.digits + " ./-"), 12))
        text = rng.choice([text, text.title() + ":", text.upper(), digits, text + " " + rng.choice(list(".-")) * 30])
        ImageDraw.Draw(image).text((30, size * (0.5 + 1.7 * line)), text, 20, ImageFont.truetype(font, size))
    # Sheets are fed upside down, numbers are printed up the margin, and stamps sit at any slope.
    degrees = rng.choice([0, 0, 0, 0, 180, 180, 90, 270, rng.normal(0, 10)]) + rng.normal(0, 1)
    return np.asarray(image.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=255))


def typeset(rng: Generator) -> Iterator[Mask]:
    fonts = sorted(font for font in FONTS.rglob("*.[ot]tf") if font.stem[:4] not in ("Z003", "D050", "Stan"))
    for font in fonts * 4:
        mask = mask_of(_typeset(font, rng))
        yield other_pen(mask, rng, 0) if rng.random() < 0.4 else mask


def furniture(rng: Generator) -> Iterator[Mask]:
    """Codes, tick boxes, bars, blots and what is left of rules."""
    for index in range(6):
        yield unruled(mask_of(form(code=f"c-{rng.integers(10 ** (2 * index + 3))}")), False)[0]
    for _ in range(150):
        sheet, size, x = np.zeros((400, 1400), np.uint8), int(rng.integers(25, 140)), 30
        kind, thickness = rng.integers(5), int(rng.integers(2, 6))
        for _ in range(rng.integers(1, 12)):
            width = [size, int(rng.integers(3, 14)), int(rng.integers(8, 300)), size, size][kind]
            if kind == 3:
                cv2.circle(sheet, (x + size // 2, 200), size // 3, 1, int(rng.choice([-1, thickness])))
            else:
                height = thickness if kind == 2 else size
                cv2.rectangle(sheet, (x, 100, width, height), 1, thickness if kind == 0 else -1)
            x += width + int(rng.integers(4, 14 if kind == 1 else 80))
        yield other_pen(sheet.view(bool), rng, 1) if rng.random() < 0.6 else sheet.view(bool)


def written(corpus: str, every: int, rng: Generator, zoom: float = 1) -> Iterator[Mask]:
    for _, data in itertools.islice(training_samples(corpus), 0, None, every):
        mask = mask_of(grey_of(data, zoom)[:700])
        yield other_pen(mask, rng) if rng.random() < 0.4 else mask


def table(masks: Iterator[Mask], rng: Generator) -> tuple[Array, Array]:
    """Features and weights for a draw of the marks. Large marks weigh more, and each source weighs 1."""
    found = [marks for mask in masks if (marks := without_dust(mask))]
    features = np.vstack([regularity(marks, *neighbours(marks.boxes)) for marks in found])
    weights = np.sqrt(np.concatenate([marks.areas for marks in found]).clip(0, 2000))
    drawn = rng.permutation(len(features))[:MARKS_PER_SOURCE]
    return features[drawn], weights[drawn] / weights[drawn].sum()


def main() -> None:
    rng = np.random.default_rng(0)
    sources = {
        "tobacco": (False, 1, letters(rng)),
        "fonts": (False, 1.5, typeset(rng)),
        "furniture": (False, 0.4, furniture(rng)),
        "iam": (True, 1.5, written("iam", 2, rng)),
        "arabic": (True, 1, written("arabic", 1, rng)),
        "cedar-and": (True, 1, written("cedar-and", 3, rng)),
        "hanzi": (True, 0.7, written("hanzi", 4, rng, 3)),
        "synthetic": (True, 0.2, (mask_of(Writer(seed).page(0, 2)) for seed in range(1000, 1030))),
    }
    tables = {name: table(masks, rng) for name, (_, _, masks) in sources.items()}
    by_hand = np.concatenate([np.full(len(tables[name][0]), source[0]) for name, source in sources.items()])
    weights = np.concatenate([tables[name][1] * source[1] for name, source in sources.items()])
    network = fit_decision(np.vstack([features for features, _ in tables.values()]), by_hand, weights, decay=3e-5)
    for name, (features, share) in tables.items():
        print(f"{name}: {share @ (network(features) > 0):.1%} taken for handwriting, before neighbours vote")
    (SHIPPED / "handwriting-print.onnx").write_bytes(network.to_onnx())
    write_checksums()


if __name__ == "__main__":
    main()
