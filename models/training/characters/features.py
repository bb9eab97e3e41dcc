"""Describe the training characters, and fit the projection from their features to a style."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse

from edge.arrays import Array, Mask
from edge.features.ink import cut
from edge.features.vlad import Codebook, unit
from edge.judges.characters.cells import SHAPES, STYLE, bare_cell, raw_features, read
from edge.judges.writers.lifting import extent
from edge.judges.writers.tables import Tables
from edge.synthetic.writing import Writer
from models.training.corpora import training_samples
from models.training.handwriting.scans import grey_of, mask_of, other_pen

ZOOMS = {"cedar-and": 1, "hanzi": 3}  # to about 300 dpi
SHEETS = 7  # of each hanzi writer; more of the same 35 hands teach little
AND = 0  # the glyph number of the word
# Glyphs that no table is fitted on. They resemble the word, as many that a desk enrols will.
FIRST_HALF, SECOND_HALF, MADE_UP = 50, 51, 60
# For each family of features: its principal components that are kept, and its weight against the ridge.
FAMILIES = {
    "direction": (220, 1.3),
    "wigner": (40, 0.5),
    "moments": (12, 0.35),
    "hinges": (120, 1.3),
    "strokes": (340, 1),
    "letters": (340, 1),
    "parts": (300, 1),
    "curves": (240, 0.8),
}
RIDGE = 1.0
LABELS = np.dtype([("writer", int), ("glyph", int), ("sheet", int), ("other_pen", bool)])


class Samples(NamedTuple):
    labels: Array
    cells: Array
    components: Array
    axes: list[Array]
    """From each family's features to its components."""


def cell_of(mask: Mask) -> Mask:
    return cut(mask, extent(mask)).copy()


def characters() -> Iterator[tuple[tuple[int, int, int], Mask]]:
    for index, (corpus, zoom) in enumerate(ZOOMS.items()):
        for row, data in training_samples(corpus):
            sheet = int(row["sheet"]) - 1 if row["sheet"].isdigit() else "abc".index(row["sheet"])
            if sheet < SHEETS and (mask := mask_of(grey_of(data, zoom))).any():
                yield (10_000 * index + int(row["writer"]), int(row.get("glyph", AND)), sheet), cell_of(mask)


def unfamiliar(
    found: list[tuple[tuple[int, int, int], Mask]], rng: Generator
) -> Iterator[tuple[tuple[int, int, int], Mask]]:
    """Either end of the word, for every third writer, and rows by made-up hands."""
    for (writer, glyph, sheet), mask in found:
        if glyph == AND and writer % 3 == 0:
            width = round(0.62 * mask.shape[1])
            half, part = (FIRST_HALF, mask[:, :width]) if writer % 2 else (SECOND_HALF, mask[:, -width:])
            yield (writer, half, sheet), cell_of(part.copy())
    words = [(tuple(rng.integers(11, size=rng.integers(1, 5))),) for _ in range(8)]
    for seed in range(3000, 3040):
        hand = Writer(seed)
        for sheet, (at, word) in product(range(3), enumerate(words)):
            yield (20_000 + seed, MADE_UP + at, sheet), cell_of(hand.row(8 * sheet + at, word) < 128)


def codebooks(masks: list[Mask]) -> Tables:
    shapes, tables = [reading.local_shapes() for mask in masks[::12] if (reading := read(mask))], Tables()
    for name, count in SHAPES.items():
        descriptors = np.vstack([own[name][0][::4] for own in shapes])
        places = [where[::4] for own in shapes if (where := own[name][1]) is not None]
        tables |= Codebook.learnt(descriptors, count, np.vstack(places) if places else None).tables(name)
    return tables


def fixed_patterns(rng: Generator) -> Tables:
    """Made-up letters and words, which fill up the Hopfield memory of a claim."""
    words = ((tuple(rng.integers(11, size=rng.integers(1, 4))),) for _ in range(300))
    readings = [read(cell_of(mask_of(Writer(2000 + at).row(0, word)))) for at, word in enumerate(words)]
    usable = [reading for reading in readings if reading]
    patterns = np.packbits([reading.pattern.ravel() for reading in usable], axis=1).view(np.uint64)
    return {"fixed.patterns": patterns, "fixed.moments": np.array([reading.moments for reading in usable])}


def class_means(values: Array, classes: Array) -> Array:
    """For each row, the mean of its class."""
    index = np.unique(classes, return_inverse=True)[1]
    members = sparse.csr_matrix((1 / np.bincount(index)[index].astype(np.float32), (index, np.arange(len(index)))))
    return np.asarray(members @ values)[index]


def _principal_axes(values: Array, count: int, rng: Generator) -> Array:
    """By a randomised power iteration."""
    axes = rng.standard_normal((values.shape[1], count), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(values.T @ (values @ axes))[0]
    return axes


def samples(found: list[tuple[tuple[int, int, int], Mask]], tables: Tables, rng: Generator) -> Samples:
    labels, cells, features = [], [], []
    for label, mask in found:
        for changed in (False, True) if label[2] < 3 and label[1] < FIRST_HALF and rng.random() < 0.7 else (False,):
            if reading := read(cell_of(other_pen(mask, rng)) if changed else mask):
                features.append(raw_features(reading, tables))
                cells.append(bare_cell(reading, features[-1], True))
                labels.append((*label, changed))
    table, components, axes = np.array(labels, LABELS), [], []
    for name, (count, weight) in FAMILIES.items():
        values = np.array([own.pop(name) for own in features])
        centred = (values - class_means(values, table["glyph"]))[table["glyph"] < FIRST_HALF]
        axes.append(weight * _principal_axes(centred[::2], count, rng))
        components.append(values @ axes[-1])
    return Samples(table, np.stack(cells), np.hstack(components), axes)


def discriminant(seen: Samples, chosen: Mask) -> tuple[Array, Tables]:
    """The directions in which writers of one character differ most, beside how much each differs from themselves."""
    chosen = chosen & (seen.labels["glyph"] < FIRST_HALF)
    labels, values = seen.labels[chosen], seen.components[chosen]
    centred = values - class_means(values, labels["glyph"])
    own = centred - class_means(centred, labels["writer"] * 100 + labels["glyph"])
    within = own.T @ own / len(own)
    within += RIDGE * np.trace(within) / len(within) * np.eye(len(within), dtype=np.float32)
    ratios, axes = linalg.eigh(centred.T @ centred / len(own), within)
    axes = (axes[:, -STYLE:] / ratios[-STYLE:] ** 0.1).astype(np.float32)
    glyphs = [labels["glyph"] == glyph for glyph in np.unique(labels["glyph"])]
    directions = unit(seen.cells["direction"][chosen].astype(np.float32))
    return axes, {
        "usual.direction": unit(np.array([directions[glyph].mean(0) for glyph in glyphs])),
        "usual.style": np.array([values[glyph].mean(0) for glyph in glyphs]) @ axes,
    }


def projection(seen: Samples, axes: Array) -> Array:
    """(STYLE, features): the principal components and the discriminant in one matrix."""
    parts = np.split(axes, np.cumsum([family.shape[1] for family in seen.axes])[:-1])
    return np.ascontiguousarray(np.vstack([family @ part for family, part in zip(seen.axes, parts, strict=True)]).T)
