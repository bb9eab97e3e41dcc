"""Measure a page of handwriting, and keep what does not depend on its text as a HAND record.

A style is a long vector that sums up the shapes in the writing. There are three: a histogram of hinges, and sums of
local shapes at the size of strokes and at the size of letters.
"""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Mask, to_int8
from edge.features.contours import HINGE_BINS, Outline, hinges, surroundings, trace
from edge.features.hand_measures import MEASURES, HandGeometry, find_geometry, measures
from edge.features.junctions import junction_histogram
from edge.features.vlad import DIMENSIONS, Codebook, unit
from edge.judges.writers.tables import Tables

STEP = 2.5  # pixels at 300 dpi between the outline's points
STANDARD_PEN = 1.2  # steps
MOST_DESCRIBED_POINTS = 3200  # at which local shapes are taken; hinges are taken at up to twice as many
HINGE_LEGS = (2, 4, 8)  # steps
CELL_SIDES = {"strokes": 2.5, "letters": 4.25}  # steps, for the local shapes of each style
CODEBOOK_SHAPES = 64
JUNCTION_CLUSTERS = 12
ANCHORS = 48  # local shapes that are kept with their places, by which a copy is known
KEY_LENGTH = 512

# Writing is turned level by its lines' angle, so that a sheet may be fed askew. A word or two give no line to go by.
MOST_TURN = 0.2  # radians
NARROWEST_TURNED = 400  # pixels
FULLY_TURNED_WIDTH = 900

STYLE_LENGTHS = {
    "hinges": HINGE_BINS**2 * len(HINGE_LEGS),
    "strokes": CODEBOOK_SHAPES * DIMENSIONS,
    "letters": CODEBOOK_SHAPES * DIMENSIONS,
}

# This is the stored format of a template.
HAND = np.dtype(
    [
        ("amount", "<f4"),  # points of outline: a word has some 300, and a line 2,500
        ("true_size", "?"),
        ("measures", "<f4", len(MEASURES)),
        ("junctions", "<f2", JUNCTION_CLUSTERS),
        ("lengths", "<f4", len(STYLE_LENGTHS)),  # of the style vectors, before they were quantised
        *((style, "i1", length) for style, length in STYLE_LENGTHS.items()),
        ("anchors", "i1", (ANCHORS, DIMENSIONS)),
        ("places", "<i2", (ANCHORS, 2)),  # of the anchors, in steps
    ]
)


class PageMeasures(NamedTuple):
    """What is measured of a page before any fitted table is applied."""

    outline: Outline
    described_points: Array
    """The indices of the outline's points at which local shapes are taken."""
    geometry: HandGeometry

    def local_shapes(self, style: str) -> Array:
        """Return a descriptor for each described point, at the size of "strokes" or of "letters"."""
        return surroundings(self.outline, self.described_points, CELL_SIDES[style])


class PlacedShapes(NamedTuple):
    """Local shapes at the size of letters, and where they lie."""

    descriptors: Array
    """(n, DIMENSIONS)."""
    places: Array
    """(n, 2): x and y, in steps."""


class RawStyles(NamedTuple):
    """A page's style vectors before whitening, and the shapes that the last of them sums up."""

    vectors: dict[str, Array]
    shapes: PlacedShapes


def measure_page(mask: Mask) -> PageMeasures | None:
    """Trace lifted writing and find its geometry. Return None if there is next to no ink."""
    outline, pen = trace(mask, STEP, STANDARD_PEN)
    if len(outline) < ANCHORS:
        return None
    count = min(len(outline), MOST_DESCRIBED_POINTS)
    described_points = np.linspace(0, len(outline) - 1, count).astype(np.int32)
    geometry = find_geometry(mask, pen)
    trust_in_angle = np.interp(mask.shape[1], [NARROWEST_TURNED, FULLY_TURNED_WIDTH], [0, 1])
    angle = np.clip(geometry.angle, -MOST_TURN, MOST_TURN) * trust_in_angle
    return PageMeasures(outline.turned(-angle), described_points, geometry)


def raw_styles(page: PageMeasures, tables: Tables) -> RawStyles:
    """Compute the three styles as unit vectors, with the codebooks in `tables`."""
    outline = page.outline
    stride = 1 + len(outline) // (2 * MOST_DESCRIBED_POINTS)
    hinge_points = np.arange(0, len(outline), stride, dtype=np.int32)
    vectors = {"hinges": unit(np.concatenate([hinges(outline, hinge_points, leg) for leg in HINGE_LEGS]))}

    reduced = {}
    for style in CELL_SIDES:
        codebook = Codebook.from_tables(tables, style)
        reduced[style] = codebook.reduce(page.local_shapes(style))
        departures = unit(codebook.departures(reduced[style]))  # each typical shape counts alike
        vectors[style] = unit(departures.ravel())
    places = outline.points[page.described_points].view(np.float32).reshape(-1, 2)
    return RawStyles(vectors, PlacedShapes(reduced["letters"], places))


def whitened(raw: Array, tables: Tables, style: str) -> Array:
    """Return raw style vectors with less of what all writing shares, and of what changes with text and pen."""
    centred = raw - tables[f"{style}.centre"]
    common = tables[f"{style}.common"]
    return np.asarray(centred - (centred @ common.T) @ common)


def hand_without_styles(page: PageMeasures, shapes: PlacedShapes, tables: Tables, true_size: bool) -> Array:
    """Return a HAND record that `with_styles` has yet to complete."""
    anchors = np.linspace(0, len(shapes.places) - 1, ANCHORS).astype(int)
    hand = np.zeros((), HAND)
    hand["amount"] = len(page.outline)
    hand["true_size"] = true_size
    hand["measures"] = measures(page.geometry)
    hand["junctions"] = junction_histogram(page.geometry.junctions(), tables["junctions"])
    hand["anchors"] = to_int8(shapes.descriptors[anchors])
    hand["places"] = shapes.places[anchors].round()
    return hand


def with_styles(hands: Array, raw: dict[str, Array], tables: Tables) -> Array:
    """Return a copy of one HAND record, or of many, with the raw style vectors whitened and filled in."""
    hands = hands.copy()
    for index, style in enumerate(STYLE_LENGTHS):
        vectors = whitened(raw[style], tables, style)
        hands[style] = to_int8(vectors)
        hands["lengths"][..., index] = np.linalg.norm(vectors, axis=-1)
    return hands


def key_of(hand: Array) -> Array:
    """Fold a record's styles onto a short int8 vector, which roughly keeps the cosines between hands."""
    joined = np.concatenate([unit(hand[style].astype(np.float32)) for style in STYLE_LENGTHS])
    padded = np.pad(joined, (0, -len(joined) % KEY_LENGTH))
    return to_int8(padded.reshape(-1, KEY_LENGTH).sum(0))
