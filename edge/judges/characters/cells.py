"""Measure each character or word in a row, and keep it as a CELL record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Mask, to_int8
from edge.features import glyphs
from edge.features.contours import Outline, fragments, hinges, surroundings, trace
from edge.features.glyphs import Spread
from edge.features.vlad import Codebook, unit
from edge.hopfield.memory import pack
from edge.judges.writers.tables import Tables

STEP = 2.0  # pixels at 300 dpi between the outline's points
STANDARD_PEN = 1.5  # steps
FEWEST_POINTS = 16  # of an outline that is worth describing
MOST_DESCRIBED_POINTS = 220  # at which local shapes are taken
STYLE_LENGTH = 320
CODEBOOK_SHAPES = {"strokes": 64, "letters": 64, "parts": 48, "curves": 48}
PLACE_WEIGHT = 0.35  # how much it matters where in the cell a part or a curve lies

# In steps.
HINGE_LEGS = (2, 5)
STROKE_GRID = 2  # the side of a square in the grid around a point
LETTER_GRID = 4
CURVE_SPACING = 2
PART_GRIDS_PER_SIZE = 2.6  # for parts, the grid grows with the character's standard deviation

# This is the stored format of a template, which holds one record for each cell.
CELL = np.dtype(
    [
        ("style", "i1", STYLE_LENGTH),
        ("length", "<f4"),  # of the style, before it was quantised
        ("familiarity", "<f4"),  # likeness to the nearest character that the tables were fitted on
        ("true_size", "?"),
        ("direction", "i1", glyphs.DIRECTIONS_LENGTH),
        ("wigner", "i1", glyphs.WIGNER_LENGTH),
        ("moments", "<f4", glyphs.MOMENTS_LENGTH),
        ("pattern", "<u8", glyphs.SIDE**2 // 64),  # packed, for the Hopfield memory
    ]
)


def log_size(moments: Array) -> float:
    """Return the log of the ink's standard deviation in steps, averaged over both axes and all given cells."""
    return float(moments[..., : glyphs.SIZE_MOMENTS].mean() / 2)


class LocalShapes(NamedTuple):
    """A cell's descriptors for one codebook."""

    descriptors: Array
    places: Array | None = None
    """(n, 2), or None if it does not matter where in the cell a shape lies."""


class CellMeasures(NamedTuple):
    """What is measured of a cell before any fitted table is applied."""

    outline: Outline
    standard_points: Array
    """The outline's points in standard deviations from their centroid."""
    moments: Array
    pattern: Mask

    def local_shapes(self) -> dict[str, LocalShapes]:
        """Return the descriptors for each codebook. Strokes and letters count at their true size, anywhere."""
        outline = self.outline
        count = min(len(outline) // 2, MOST_DESCRIBED_POINTS)
        chosen = np.linspace(0, len(outline) - 1, count).astype(np.int32)
        places = PLACE_WEIGHT * self.standard_points[chosen].view(np.float32).reshape(-1, 2)
        size = float(np.exp(np.float32(log_size(self.moments))))
        part_grid = max(size / PART_GRIDS_PER_SIZE, STROKE_GRID)
        return {
            "strokes": LocalShapes(surroundings(outline, chosen, STROKE_GRID)),
            "letters": LocalShapes(surroundings(outline, chosen, LETTER_GRID)),
            "parts": LocalShapes(surroundings(outline, chosen, part_grid), places),
            "curves": LocalShapes(fragments(outline, chosen, CURVE_SPACING), places),
        }


class DescribedCells(NamedTuple):
    """The result of `describe_cells`."""

    records: Array
    """CELL records."""
    indices: list[int]
    """For each record, which of the given masks it describes."""


def measure_cell(mask: Mask) -> CellMeasures | None:
    """Trace and measure one character or word. Return None if it has too short an outline."""
    outline = trace(mask, STEP, STANDARD_PEN).outline
    if len(outline) < FEWEST_POINTS:
        return None
    return CellMeasures(
        outline=outline,
        standard_points=Spread.of(outline.points).standardise(outline.points),
        moments=glyphs.moments(outline.points),
        pattern=glyphs.pattern(mask, glyphs.placement_of(mask)),
    )


def raw_features(cell: CellMeasures, tables: Tables) -> dict[str, Array]:
    """Return a vector for each family of features, in the order in which the projection takes them."""
    outline = cell.outline
    every_point = np.arange(len(outline), dtype=np.int32)
    features = {
        "direction": glyphs.direction_index(outline, cell.standard_points),
        "wigner": glyphs.wigner(cell.pattern),
        "moments": cell.moments,
        "hinges": unit(np.concatenate([hinges(outline, every_point, leg) for leg in HINGE_LEGS])),
    }
    for name, shapes in cell.local_shapes().items():
        codebook = Codebook.from_tables(tables, name)
        reduced = codebook.reduce(shapes.descriptors, shapes.places)
        features[name] = unit(codebook.departures(reduced).ravel())
    return features


def cell_without_style(cell: CellMeasures, features: dict[str, Array], true_size: bool) -> Array:
    """Return a CELL record that `with_styles` has yet to complete."""
    record = np.zeros((), CELL)
    record["true_size"] = true_size
    record["direction"] = to_int8(features["direction"])
    record["wigner"] = to_int8(features["wigner"])
    record["moments"] = cell.moments
    record["pattern"] = pack(cell.pattern.ravel())
    return record


def with_styles(records: Array, projected: Array, tables: Tables) -> Array:
    """Return a copy of N CELL records, completed from their projected features (N, STYLE_LENGTH).

    A style is how a cell departs from the usual form of the character that it most resembles.
    """
    likeness = unit(records["direction"].astype(np.float32)) @ tables["usual.direction"].T
    styles = projected - tables["usual.style"][likeness.argmax(1)]
    records = records.copy()
    records["style"] = to_int8(styles)
    records["length"] = np.linalg.norm(styles, axis=1)
    records["familiarity"] = likeness.max(1)
    return records


def describe_cells(masks: Sequence[Mask], tables: Tables, true_size: bool) -> DescribedCells:
    """Return a CELL record for each mask that has enough of an outline."""
    indices = []
    records = []
    projected = []
    for index, mask in enumerate(masks):
        cell = measure_cell(mask)
        if not cell:
            continue
        features = raw_features(cell, tables)
        indices.append(index)
        records.append(cell_without_style(cell, features, true_size))
        projected.append(tables["projection"] @ np.concatenate(list(features.values())))
    if not records:
        return DescribedCells(np.empty(0, CELL), [])
    return DescribedCells(with_styles(np.stack(records), np.array(projected), tables), indices)


def key_of(records: Array) -> Array:
    """Return the mean style of a row's CELL records as an int8 vector, for the quick search."""
    return to_int8(unit(records["style"].astype(np.float32)).sum(0))
