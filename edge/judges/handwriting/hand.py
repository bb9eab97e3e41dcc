"""What is kept of a page of handwriting, whatever its text."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Mask
from edge.features.contours import Outline, hinges, surroundings, trace
from edge.features.hand_measures import MEASURES, HandGeometry, measures, survey
from edge.features.junctions import junction_histogram
from edge.features.vlad import DIMENSIONS, Codebook, quantised, unit
from edge.judges.writers.tables import Tables

STEP, STROKE = 2.5, 1.2  # pixels between the outline's points; the standard pen, in those steps
MOST_POINTS = 3200  # at which the surroundings are described
CELLS = {"strokes": 2.5, "letters": 4.25}  # steps
SHAPES, JUNCTIONS, ANCHORS = 64, 12, 48
LEGS = (2, 4, 8)
STYLES = {"hinges": 256 * len(LEGS), "strokes": SHAPES * DIMENSIONS, "letters": SHAPES * DIMENSIONS}
KEY = 512

HAND = np.dtype(
    [
        ("amount", "<f4"),  # points of outline: a word has some 300, and a line 2,500
        ("true_size", "?"),
        ("measures", "<f4", len(MEASURES)),
        ("junctions", "<f2", JUNCTIONS),
        ("lengths", "<f4", len(STYLES)),
        *((name, "i1", size) for name, size in STYLES.items()),
        ("anchors", "i1", (ANCHORS, DIMENSIONS)),  # a few places, by which a copy is known
        ("places", "<i2", (ANCHORS, 2)),
    ]
)


class PageMeasures(NamedTuple):
    """A page before anything fitted is applied."""

    outline: Outline
    chosen: Array
    survey: HandGeometry

    def surroundings(self, style: str) -> Array:
        return surroundings(self.outline, self.chosen, CELLS[style])


class Spots(NamedTuple):
    descriptors: Array
    places: Array


def read(mask: Mask) -> PageMeasures | None:
    outline, pen = trace(mask, STEP, STROKE)
    if len(outline) < ANCHORS:
        return None
    chosen = np.linspace(0, len(outline) - 1, min(len(outline), MOST_POINTS)).astype(np.int32)
    found = survey(mask, pen)
    # Directions count from the line, so that a sheet may be fed askew. A word or two give no line to go by.
    angle = np.clip(found.angle, -0.2, 0.2) * np.interp(mask.shape[1], [400, 900], [0, 1])
    return PageMeasures(outline.turned(-angle), chosen, found)


def raw_styles(reading: PageMeasures, tables: Tables) -> tuple[dict[str, Array], Spots]:
    outline = reading.outline
    every = np.arange(0, len(outline), 1 + len(outline) // (2 * MOST_POINTS), dtype=np.int32)
    styles = {"hinges": unit(np.concatenate([hinges(outline, every, leg) for leg in LEGS]))}
    for style in CELLS:
        codebook = Codebook.named(tables, style)
        reduced = codebook.reduce(reading.surroundings(style))
        styles[style] = unit(unit(codebook.departures(reduced)).ravel())
    return styles, Spots(reduced, outline.points[reading.chosen].view(np.float32).reshape(-1, 2))


def whitened(raw: Array, tables: Tables, style: str) -> Array:
    """Less of what all writing shares, and of what changes with the text and the pen."""
    centred, common = raw - tables[f"{style}.centre"], tables[f"{style}.common"]
    return np.asarray(centred - (centred @ common.T) @ common)


def with_styles(hands: Array, raw: dict[str, Array], tables: Tables) -> Array:
    hands = hands.copy()
    for index, style in enumerate(STYLES):
        vectors = whitened(raw[style], tables, style)
        hands[style], hands["lengths"][..., index] = quantised(vectors), np.linalg.norm(vectors, axis=-1)
    return hands


def bare_hand(reading: PageMeasures, spots: Spots, tables: Tables, true_size: bool) -> Array:
    """A HAND record that still lacks its styles."""
    hand, anchors = np.zeros((), HAND), np.linspace(0, len(spots.places) - 1, ANCHORS).astype(int)
    hand["amount"], hand["true_size"], hand["measures"] = len(reading.outline), true_size, measures(reading.survey)
    hand["junctions"] = junction_histogram(reading.survey.junctions(), tables["junctions"])
    hand["anchors"], hand["places"] = quantised(spots.descriptors[anchors]), spots.places[anchors].round()
    return hand


def key_of(hand: Array) -> Array:
    """The styles folded onto a short vector, which roughly keeps the cosines between them."""
    joined = np.concatenate([unit(hand[style].astype(np.float32)) for style in STYLES])
    return quantised(np.pad(joined, (0, -len(joined) % KEY)).reshape(-1, KEY).sum(0))
