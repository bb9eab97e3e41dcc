"""Describe the training characters, and fit the projection from their features to a style."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse

from edge.arrays import Array, Mask
from edge.features.vlad import Codebook, unit
from edge.hopfield.memory import pack
from edge.judges.characters.cells import CODEBOOK_SHAPES, STYLE_LENGTH, cell_without_style, measure_cell, raw_features
from edge.judges.writers.lifting import trimmed
from edge.judges.writers.tables import Tables
from edge.synthetic.writing import Writer
from models.training.corpora import training_samples
from models.training.handwriting.scans import grey_of, mask_of, other_pen

ZOOMS = {"cedar-and": 1, "hanzi": 3}  # by corpus, to about 300 dpi
MOST_SHEETS = 7  # of each hanzi writer; more of the same 35 hands teach little
LABELS = np.dtype([("writer", int), ("glyph", int), ("sheet", int), ("other_pen", bool)])

# Glyph numbers. The hanzi are 1 to 15. No table is fitted on those from FIRST_HALF on, which stand for the many
# words that a desk enrols and that resemble "and".
AND = 0
FIRST_HALF = 50
SECOND_HALF = 51
MADE_UP = 60  # and the following ones

HALF_WORD = 0.62  # share of the word's width
MADE_UP_LETTERS = 11  # in the generator's alphabet
FIXED_PATTERNS = 300
OTHER_PEN_SHEETS = 3  # the first sheets of each writer, of which a share is also shown in another pen
OTHER_PEN_CHANCE = 0.7

# The codebooks are fitted on one in so many cells, and one in so many of their shapes.
CODEBOOK_CELL_STRIDE = 12
CODEBOOK_SHAPE_STRIDE = 4
POWER_ITERATIONS = 2
RIDGE = 1.0  # times the mean variance within a writer
RATIO_DAMPING = 0.1  # each axis is divided by this power of how well it tells writers apart


class FeatureFamily(NamedTuple):
    """How one family of features enters the discriminant."""

    components: int
    """The principal components that are kept."""
    weight: float
    """Against the ridge."""


FAMILIES = {
    "direction": FeatureFamily(components=220, weight=1.3),
    "wigner": FeatureFamily(components=40, weight=0.5),
    "moments": FeatureFamily(components=12, weight=0.35),
    "hinges": FeatureFamily(components=120, weight=1.3),
    "strokes": FeatureFamily(components=340, weight=1),
    "letters": FeatureFamily(components=340, weight=1),
    "parts": FeatureFamily(components=300, weight=1),
    "curves": FeatureFamily(components=240, weight=0.8),
}


class Character(NamedTuple):
    """One written character or word."""

    writer: int
    """Unique across the corpora."""
    glyph: int
    sheet: int
    mask: Mask


class Samples(NamedTuple):
    """N described characters."""

    labels: Array
    """LABELS records."""
    cells: Array
    """CELL records without their styles."""
    components: Array
    """(N, C): the principal components of all families."""
    family_axes: list[Array]
    """From each family's features to its components."""


class Discriminant(NamedTuple):
    """What turns principal components into a style."""

    axes: Array
    """(C, STYLE_LENGTH)."""
    usual_forms: Tables
    """The mean direction index and the mean style of each glyph."""


def training_characters() -> Iterator[Character]:
    """Yield the `train` characters of both corpora."""
    for index, (corpus, zoom) in enumerate(ZOOMS.items()):
        for row, data in training_samples(corpus):
            sheet = int(row["sheet"]) - 1 if row["sheet"].isdigit() else "abc".index(row["sheet"])
            if sheet >= MOST_SHEETS:
                continue
            mask = mask_of(grey_of(data, zoom))
            if mask.any():
                writer = 10_000 * index + int(row["writer"])
                yield Character(writer, int(row.get("glyph", AND)), sheet, trimmed(mask))


def half_words(characters: list[Character]) -> Iterator[Character]:
    """Yield one end of each "and", for every third writer."""
    for character in characters:
        if character.glyph != AND or character.writer % 3:
            continue
        width = round(HALF_WORD * character.mask.shape[1])
        if character.writer % 2:
            yield character._replace(glyph=FIRST_HALF, mask=trimmed(character.mask[:, :width].copy()))
        else:
            yield character._replace(glyph=SECOND_HALF, mask=trimmed(character.mask[:, -width:].copy()))


def _made_up_word(longest: int, rng: Generator) -> tuple[int, ...]:
    return tuple(rng.integers(MADE_UP_LETTERS, size=rng.integers(1, longest + 1)))


def made_up_characters(rng: Generator) -> Iterator[Character]:
    """Yield three sheets of eight words by each of 40 made-up writers."""
    words = [_made_up_word(4, rng) for _ in range(8)]
    for seed in range(3000, 3040):
        writer = Writer(seed)
        for sheet in range(3):
            for number, word in enumerate(words):
                grey = writer.row(len(words) * sheet + number, (word,))
                yield Character(20_000 + seed, MADE_UP + number, sheet, trimmed(grey < 128))


def fit_codebooks(characters: list[Character]) -> Tables:
    """Return the four codebooks of local shapes."""
    measured = [measure_cell(character.mask) for character in characters[::CODEBOOK_CELL_STRIDE]]
    shapes_by_cell = [cell.local_shapes() for cell in measured if cell]
    tables: Tables = {}
    for name, count in CODEBOOK_SHAPES.items():
        shapes = [of_cell[name] for of_cell in shapes_by_cell]
        descriptors = np.vstack([own.descriptors[::CODEBOOK_SHAPE_STRIDE] for own in shapes])
        places = [own.places[::CODEBOOK_SHAPE_STRIDE] for own in shapes if own.places is not None]
        tables |= Codebook.fit(descriptors, count, np.vstack(places) if places else None).to_tables(name)
    return tables


def fixed_patterns(rng: Generator) -> Tables:
    """Return made-up letters and words, which fill up the Hopfield memory of a claim."""
    cells = []
    for number in range(FIXED_PATTERNS):
        grey = Writer(2000 + number).row(0, (_made_up_word(3, rng),))
        if cell := measure_cell(trimmed(mask_of(grey))):
            cells.append(cell)
    return {
        "fixed.patterns": pack(np.array([cell.pattern.ravel() for cell in cells])),
        "fixed.moments": np.array([cell.moments for cell in cells]),
    }


def _class_means(values: Array, classes: Array) -> Array:
    """Return for each row of `values` the mean of its class."""
    _, numbers, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    shares = 1 / sizes[numbers].astype(np.float32)
    averaging = sparse.csr_matrix((shares, (numbers, np.arange(len(numbers)))))
    return np.asarray(averaging @ values)[numbers]


def _principal_axes(values: Array, count: int, rng: Generator) -> Array:
    """Return about the `count` strongest axes of centred values, by a randomised power iteration."""
    axes = rng.standard_normal((values.shape[1], count), np.float32)
    for _ in range(POWER_ITERATIONS):
        axes = np.linalg.qr(values.T @ (values @ axes)).Q
    return axes


def describe_characters(characters: list[Character], tables: Tables, rng: Generator) -> Samples:
    """Measure the characters, some also in another pen, and reduce each family to its principal components."""
    label_rows = []
    cells = []
    features = []
    for writer, glyph, sheet, mask in characters:
        by_pen = {False: mask}
        if sheet < OTHER_PEN_SHEETS and glyph < FIRST_HALF and rng.random() < OTHER_PEN_CHANCE:
            by_pen[True] = trimmed(other_pen(mask, rng))
        for is_other_pen, version in by_pen.items():
            if cell := measure_cell(version):
                own_features = raw_features(cell, tables)
                features.append(own_features)
                cells.append(cell_without_style(cell, own_features, true_size=True))
                label_rows.append((writer, glyph, sheet, is_other_pen))

    labels = np.array(label_rows, LABELS)
    components = []
    family_axes = []
    for name, family in FAMILIES.items():
        values = np.array([own.pop(name) for own in features])  # popping frees the memory
        centred = (values - _class_means(values, labels["glyph"]))[labels["glyph"] < FIRST_HALF]
        axes = family.weight * _principal_axes(centred[::2], family.components, rng)
        family_axes.append(axes)
        components.append(values @ axes)
    return Samples(labels, np.stack(cells), np.hstack(components), family_axes)


def fit_discriminant(samples: Samples, chosen: Mask) -> Discriminant:
    """Find the directions in which the writers of one glyph differ most, beside how much each varies.

    It is fitted on the `chosen` samples.
    """
    chosen = chosen & (samples.labels["glyph"] < FIRST_HALF)
    labels = samples.labels[chosen]
    values = samples.components[chosen]
    from_glyph_mean = values - _class_means(values, labels["glyph"])
    from_own_mean = from_glyph_mean - _class_means(from_glyph_mean, labels["writer"] * 100 + labels["glyph"])

    total = from_glyph_mean.T @ from_glyph_mean / len(values)
    within = from_own_mean.T @ from_own_mean / len(values)
    within += RIDGE * np.trace(within) / len(within) * np.eye(len(within), dtype=np.float32)
    ratios, all_axes = linalg.eigh(total, within)
    axes = (all_axes[:, -STYLE_LENGTH:] / ratios[-STYLE_LENGTH:] ** RATIO_DAMPING).astype(np.float32)

    of_each_glyph = [labels["glyph"] == glyph for glyph in np.unique(labels["glyph"])]
    directions = unit(samples.cells["direction"][chosen].astype(np.float32))
    usual_forms = {
        "usual.direction": unit(np.array([directions[members].mean(0) for members in of_each_glyph])),
        "usual.style": np.array([values[members].mean(0) for members in of_each_glyph]) @ axes,
    }
    return Discriminant(axes, usual_forms)


def projection(samples: Samples, discriminant: Discriminant) -> Array:
    """Return (STYLE_LENGTH, features): the principal components and the discriminant in one matrix."""
    family_ends = np.cumsum([axes.shape[1] for axes in samples.family_axes])
    parts = np.split(discriminant.axes, family_ends[:-1])
    by_family = [axes @ part for axes, part in zip(samples.family_axes, parts, strict=True)]
    return np.ascontiguousarray(np.vstack(by_family).T)
