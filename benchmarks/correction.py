"""Tu and Yan's comparison of corrections, on the `dev` writers of `hanzi` and `cedar-and`. Needs INKGATE_CORPORA.

Each writer enrols one row. Another row is then searched for, clean and with a band of ink lost from each cell.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features import glyphs
from edge.features.contours import trace
from edge.features.glyphs import SIDE
from edge.hopfield.memory import pack
from edge.inference import shipped
from edge.judges.characters.cells import STEP, describe_cells
from edge.judges.characters.correction import corrected, mended, shortlist
from edge.judges.characters.evidence import Rows, evidence
from edge.judges.characters.row import Cell
from edge.judges.writers.lifting import trimmed
from edge.judges.writers.tables import shipped_tables
from models.training import corpora
from models.training.characters.features import ZOOMS
from models.training.handwriting.scans import grey_of, mask_of

GLYPHS = ("1", "10", "13", "15", "and")
SHEETS = ("1", "2", "3", "4", "a", "b")
ROW_LENGTH = 4  # cells
LEAST_INK = 100  # pixels
THINNING_ROUNDS = 5
PAPER_WEIGHTS = np.array([0.25, 1, 0.25])  # of the Wigner, direction-index and moment distances

type CellRow = list[Cell]


class Query(NamedTuple):
    """A questioned row, and the number of its writer."""

    writer: int
    row: CellRow


class Method(Protocol):
    """A way to search among the enrolled rows."""

    def scores(self, row: CellRow) -> Array:
        """Return how well each enrolled writer fits."""


def rows_of(corpus: str, most_writers: int) -> tuple[list[CellRow], list[Query]]:
    """Return each writer's first row, to be enrolled, and their other rows."""
    sheets: dict[str, dict[str, CellRow]] = defaultdict(lambda: defaultdict(list))
    for entry, data in corpora.samples(corpus, "dev"):
        if entry.get("glyph", "and") not in GLYPHS or entry["sheet"] not in SHEETS:
            continue
        if entry["writer"] not in sheets and len(sheets) >= most_writers:
            continue
        mask = mask_of(grey_of(data, ZOOMS[corpus]))
        if np.count_nonzero(mask) > LEAST_INK:
            sheets[entry["writer"]][entry["sheet"]].append(Cell(trimmed(mask)))
    enrolled = []
    queries = []
    for writer, own_sheets in enumerate(sheets.values()):
        first, *others = (row[:ROW_LENGTH] for row in own_sheets.values())
        enrolled.append(first)
        queries += [Query(writer, row) for row in others]
    return enrolled, queries


def damaged(cell: Cell, rng: np.random.Generator) -> Cell:
    """Return the cell without a level band of an eighth of its height."""
    height = len(cell.mask)
    top = rng.integers(height // 5, 4 * height // 5)
    hidden = np.zeros_like(cell.mask)
    hidden[top : top + max(height // 8, 2)] = True
    return Cell(cell.mask & ~hidden, hidden)


def by_box(mask: Mask) -> Mask:
    """Return the pattern that the ink's bounding box fills."""
    height, width = mask.shape
    return glyphs.pattern(mask, np.array([[SIDE / width, 0, 0], [0, SIDE / height, 0]]))


def by_centroid(mask: Mask) -> Mask:
    """Return the pattern that is placed by the ink's centroid and spread."""
    return glyphs.pattern(mask, glyphs.placement_of(mask))


def _removable(first_pass: bool) -> Mask:
    """Return Zhang and Suen's rule for each of the 256 rings of eight neighbours, clockwise from the top."""
    rings = (np.arange(256)[:, None] >> np.arange(8)) & 1
    north, east, south, west = np.roll(rings[:, ::2], 0 if first_pass else 2, axis=1).T
    has_one_arc = (np.roll(rings, -1, axis=1) > rings).sum(1) == 1
    neighbours = rings.sum(1)
    return np.asarray(has_one_arc & (neighbours >= 2) & (neighbours <= 6) & (east * south * (north | west) == 0))


_THINNING_RULES = (_removable(first_pass=True), _removable(first_pass=False))
_RING_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)


def by_thinning(mask: Mask) -> Mask:
    """Return the skeleton of `by_box`, grown again to one width."""
    image = by_box(mask).astype(np.uint8)
    for removable in _THINNING_RULES * THINNING_ROUNDS:
        rings = cv2.filter2D(image, -1, _RING_BITS, borderType=cv2.BORDER_CONSTANT).astype(int)
        image[removable[rings]] = 0
    return np.asarray(cv2.dilate(image, np.ones((3, 3), np.uint8)) > 0)


def _moments(mask: Mask) -> Array:
    if not mask.any():
        return np.zeros(glyphs.MOMENTS_LENGTH, np.float32)
    return glyphs.moments(glyphs.ink_points(mask))


def _paper_features(pattern: Mask) -> list[Array]:
    outline = trace(pattern, step=1, standard_pen=2).outline
    standard_points = (outline.points / SIDE - (0.5 + 0.5j)) * glyphs.SPAN
    return [glyphs.wigner(pattern), glyphs.direction_index(outline, standard_points), _moments(pattern)]


class PaperMethod:
    """Sums the standardised distances in the paper's three features, each cell's best over the row."""

    def __init__(self, enrolled: list[CellRow], normalise: Callable[[Mask], Mask]) -> None:
        self._normalise = normalise
        by_cell = [_paper_features(normalise(cell.mask)) for row in enrolled for cell in row]
        self._by_feature = [np.array(feature) for feature in zip(*by_cell, strict=True)]
        self._row_starts = np.cumsum([0, *map(len, enrolled)])[:-1]

    def questioned_pattern(self, mask: Mask) -> Mask:
        """Return the pattern of a questioned cell."""
        return self._normalise(mask)

    def scores(self, row: CellRow) -> Array:
        """Return minus the summed distance to each enrolled writer."""
        total = np.zeros(len(self._row_starts))
        for cell in row:
            features = _paper_features(self.questioned_pattern(cell.mask))
            for weight, known, own in zip(PAPER_WEIGHTS, self._by_feature, features, strict=True):
                best = np.minimum.reduceat(np.linalg.norm(known - own, axis=1), self._row_starts)
                total += weight * best / best.std()
        return -total


class HopfieldMethod(PaperMethod):
    """Replaces each whole questioned character by what a Hopfield network recalls."""

    def __init__(self, enrolled: list[CellRow], colony: bool) -> None:
        super().__init__(enrolled, by_centroid)
        masks = [cell.mask for row in enrolled for cell in row]
        self._patterns = pack(np.array([by_centroid(mask).ravel() for mask in masks]))
        self._moments = np.array([_moments(mask) for mask in masks])
        self._colony = colony

    def questioned_pattern(self, mask: Mask) -> Mask:
        """Return the settled pattern."""
        nearest = shortlist(_moments(mask), self._moments)
        return corrected(by_centroid(mask), self._patterns[nearest], colony=self._colony)


class InkgateMethod:
    """Scores as the judge does, with or without mending the hidden ink."""

    def __init__(self, enrolled: list[CellRow], mend: bool, colony: bool = False) -> None:
        records = [self._records([cell.mask for cell in row]) for row in enrolled]
        self._enrolled = Rows.of(records)
        self._all_cells = np.concatenate(records)
        self._mend = mend
        self._colony = colony

    @staticmethod
    def _records(masks: list[Mask]) -> Array:
        return describe_cells(masks, shipped_tables("characters"), true_size=True).records

    def _judged(self, cell: Cell) -> Mask:
        if not self._mend or cell.hidden is None:
            return cell.mask
        nearest = shortlist(glyphs.moments(glyphs.ink_points(cell.mask) / STEP), self._all_cells["moments"])
        return mended(cell.mask, cell.hidden, self._all_cells["pattern"][nearest], self._colony)

    def scores(self, row: CellRow) -> Array:
        """Return the log10 likelihood ratio for each enrolled writer."""
        questioned = Rows.of([self._records([self._judged(cell) for cell in row])])
        (ratios,) = shipped("characters-decision")(evidence(questioned, self._enrolled))
        return ratios


def methods(enrolled: list[CellRow]) -> dict[str, Method]:
    """Return the methods that are compared, by their titles."""
    return {
        "Bounding box only": PaperMethod(enrolled, by_box),
        "Centroid normalisation": PaperMethod(enrolled, by_centroid),
        "Thinning": PaperMethod(enrolled, by_thinning),
        "Hopfield": HopfieldMethod(enrolled, colony=False),
        "Hopfield, ant-colony thresholds": HopfieldMethod(enrolled, colony=True),
        "Inkgate, no mending": InkgateMethod(enrolled, mend=False),
        "Inkgate, Hopfield mending": InkgateMethod(enrolled, mend=True),
        "Inkgate, mending with ant-colony thresholds": InkgateMethod(enrolled, mend=True, colony=True),
    }


def summary(method: Method, queries: list[Query]) -> str:
    """Return top-1 / top-10 in per cent and, where the scores are ratios, their means."""
    scores = np.array([method.scores(query.row) for query in queries])
    is_writer = np.arange(scores.shape[1]) == np.array([query.writer for query in queries])[:, None]
    own_scores = scores[is_writer]
    rivals_ahead = (scores > own_scores[:, None]).sum(1)
    text = f"{100 * np.mean(rivals_ahead < 1):5.1f} / {100 * np.mean(rivals_ahead < 10):5.1f}"
    if isinstance(method, InkgateMethod):
        best_rivals = np.where(is_writer, -np.inf, scores).max(1)
        text += f" (log10 LR {own_scores.mean():.2f}, best rival {best_rivals.mean():.2f})"
    return text


def main() -> None:
    """Print the table of docs/characters.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=120, help="at most this many of each corpus")
    most_writers = parser.parse_args().writers
    for corpus in ZOOMS:
        enrolled, clean = rows_of(corpus, most_writers)
        rng = np.random.default_rng(0)
        broken = [Query(query.writer, [damaged(cell, rng) for cell in query.row]) for query in clean]
        print(f"{corpus}: {len(enrolled)} writers, {len(clean)} rows. Top-1 / top-10 in %, clean and damaged")
        for title, method in methods(enrolled).items():
            print(f"  {title:45} {summary(method, clean)}   {summary(method, broken)}", flush=True)


if __name__ == "__main__":
    main()
