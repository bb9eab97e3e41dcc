"""What is kept of each character or word in a row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Mask
from edge.features import glyphs
from edge.features.contours import Outline, fragments, hinges, surroundings, trace
from edge.features.glyphs import Spread
from edge.features.vlad import Codebook, quantised, unit
from edge.hopfield.memory import pack
from edge.judges.writers.tables import Tables

STEP, STROKE = 2.0, 1.5  # pixels between the outline's points; the standard pen, in those steps
MOST_POINTS = 220
STYLE = 320
SHAPES = {"strokes": 64, "letters": 64, "parts": 48, "curves": 48}
PLACE = 0.35  # how much it matters where in the cell a part or a curve lies

CELL = np.dtype(
    [
        ("style", "i1", STYLE),
        ("length", "<f4"),  # of the style, before it was quantised
        ("familiarity", "<f4"),  # likeness to the nearest character that the tables were fitted on
        ("true_size", "?"),
        ("direction", "i1", glyphs.DIRECTIONS),
        ("wigner", "i1", glyphs.WIGNER),
        ("moments", "<f4", glyphs.MOMENTS),
        ("pattern", "<u8", glyphs.SIDE**2 // 64),
    ]
)


class CellMeasures(NamedTuple):
    """A cell before anything fitted is applied."""

    outline: Outline
    standard: Array
    moments: Array
    pattern: Mask

    def local_shapes(self) -> dict[str, tuple[Array, Array | None]]:
        """Descriptors and places for each codebook. Strokes and letters count at their true size, anywhere."""
        outline = self.outline
        chosen = np.linspace(0, len(outline) - 1, min(len(outline) // 2, MOST_POINTS)).astype(np.int32)
        places = PLACE * self.standard[chosen].view(np.float32).reshape(-1, 2)
        size = float(np.exp(self.moments[:2].mean() / 2))
        return {
            "strokes": (surroundings(outline, chosen, 2), None),
            "letters": (surroundings(outline, chosen, 4), None),
            "parts": (surroundings(outline, chosen, max(size / 2.6, 2)), places),
            "curves": (fragments(outline, chosen, 2), places),
        }


def read(mask: Mask) -> CellMeasures | None:
    outline = trace(mask, STEP, STROKE)[0]
    if len(outline) < 16:
        return None
    pattern = glyphs.pattern(mask, Spread.of(glyphs.ink_points(mask)).placement())
    return CellMeasures(
        outline, Spread.of(outline.points).standard(outline.points), glyphs.moments(outline.points), pattern
    )


def raw_features(reading: CellMeasures, tables: Tables) -> dict[str, Array]:
    outline, every = reading.outline, np.arange(len(reading.outline), dtype=np.int32)
    features = {
        "direction": glyphs.direction_index(outline, reading.standard),
        "wigner": glyphs.wigner(reading.pattern),
        "moments": reading.moments,
        "hinges": unit(np.concatenate([hinges(outline, every, leg) for leg in (2, 5)])),
    }
    for name, (descriptors, places) in reading.local_shapes().items():
        codebook = Codebook.named(tables, name)
        features[name] = unit(codebook.departures(codebook.reduce(descriptors, places)).ravel())
    return features


def bare_cell(reading: CellMeasures, features: dict[str, Array], true_size: bool) -> Array:
    """A CELL record that still lacks its style."""
    cell = np.zeros((), CELL)
    cell["direction"], cell["wigner"] = quantised(features["direction"]), quantised(features["wigner"])
    cell["moments"], cell["pattern"], cell["true_size"] = reading.moments, pack(reading.pattern.ravel()), true_size
    return cell


def with_styles(cells: Array, projected: Array, tables: Tables) -> Array:
    """A style is how a cell departs from the usual form of the character that it most resembles."""
    cells, likeness = cells.copy(), unit(cells["direction"].astype(np.float32)) @ tables["usual.direction"].T
    styles = projected - tables["usual.style"][likeness.argmax(1)]
    cells["style"], cells["length"] = quantised(styles), np.linalg.norm(styles, axis=1)
    cells["familiarity"] = likeness.max(1)
    return cells


def described(masks: Sequence[Mask], tables: Tables, true_size: bool) -> tuple[Array, list[Mask]]:
    """CELL records, and the masks that had enough of an outline for one."""
    usable = [(mask, reading) for mask in masks if (reading := read(mask))]
    if not usable:
        return np.empty(0, CELL), []
    features = [raw_features(reading, tables) for _, reading in usable]
    cells = np.stack([bare_cell(reading, own, true_size) for (_, reading), own in zip(usable, features, strict=True)])
    projected = np.array([tables["projection"] @ np.concatenate(list(own.values())) for own in features])
    return with_styles(cells, projected, tables), [mask for mask, _ in usable]


def key_of(cells: Array) -> Array:
    return quantised(unit(cells["style"].astype(np.float32)).sum(0))
