"""Cut a row of boxed or spaced characters into its cells, and keep the cells as one small picture."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Mask
from edge.features.ink import cut
from edge.judges.writers.lifting import LiftedText, extent

MOST_CELLS = 24
GAP = 130  # pixels. Blank paper this wide always parts two cells; references are laid out with it.
ROW_GAP, TALLEST, WIDEST = 60, 420, 1200
LEAST_INK, LEAST_SIDE = 40, 16


class Cell(NamedTuple):
    mask: Mask
    lost: Mask | None = None


def _runs(inked: Mask, gap: float) -> Array:
    """(R, 2): the starts and ends of the stretches that at least `gap` blanks part."""
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2)
    parted = edges[1:, 0] - edges[:-1, 1] >= gap
    return np.c_[edges[np.r_[True, parted], 0], edges[np.r_[parted, True], 1]]


def _main_row(writing: LiftedText) -> LiftedText:
    """The row that is written in boxes or, without any, the one with most ink."""
    ink = np.count_nonzero(writing.mask, axis=1)
    boxed = np.zeros(len(ink), bool) if writing.sides is None else _boxed_rows(writing.sides)
    rows: Array = _runs(ink * boxed > 0, ROW_GAP) if (ink * boxed).sum() > 4 * LEAST_INK else np.empty((0, 2))
    whole = _runs(ink > 0, ROW_GAP)
    top, bottom = max(rows if len(rows) else whole, key=lambda row: ink[row[0] : row[1]].sum())
    # Strokes may reach out of their boxes.
    first, last = next(row for row in whole if row[0] <= top < row[1])
    top, bottom = max(first, top - ROW_GAP), min(last, bottom + ROW_GAP)
    return writing.within((0, top, writing.mask.shape[1], bottom - top))


def _boxed_rows(sides: Mask) -> Mask:
    """The rows of pixels that cross more upright lines than a margin or a frame has."""
    return np.asarray(np.count_nonzero(sides[:, 1:] > sides[:, :-1], axis=1) > 2)


def _spans(row: LiftedText) -> Array:
    inked = np.asarray(row.mask.any(0))
    if row.sides is not None and (standing := np.count_nonzero(row.sides, axis=0) > 0.4 * len(row.mask)).any():
        cuts = np.r_[0, _runs(standing, 1).mean(1).astype(int), len(inked)]
        if (inked.cumsum()[cuts[1:-1]] % inked.sum()).any():  # some side has ink to its left and right
            pairs = pairwise(cuts)
            return np.vstack([start + _runs(inked[start:end], GAP) for start, end in pairs if inked[start:end].any()])
    pieces, height = _runs(inked, 1), len(row.mask)
    widest = (pieces[1:, 0] - pieces[:-1, 1]).max(initial=0)
    return _runs(inked, min(np.clip(0.6 * widest, 0.45 * height, 1.3 * height), GAP))


def cells_of(writing: LiftedText) -> list[Cell]:
    """From left to right. Empty where the writing is no row of characters."""
    row, cells = _main_row(writing), []
    for left, right in _spans(row):
        column = row.within((left, 0, right - left, len(row.mask)))
        box = extent(column.mask)
        if np.count_nonzero(column.mask) >= LEAST_INK and LEAST_SIDE <= max(box[2:]) <= WIDEST and box[3] <= TALLEST:
            lost = None if column.lost is None else cut(column.lost, box)
            cells.append(Cell(cut(column.mask, box).copy(), lost if lost is not None and lost.any() else None))
    return cells[:MOST_CELLS]


def strip_of(masks: list[Mask]) -> Mask:
    height = max(len(mask) for mask in masks)
    return np.hstack([np.pad(mask, ((8, height - len(mask) + 8), (GAP // 2, GAP // 2))) for mask in masks])


def masks_in(strip: Mask) -> list[Mask]:
    columns = (
        [strip[:, left:right].copy() for left, right in _runs(np.asarray(strip.any(0)), GAP)] if strip.any() else []
    )
    return [cut(column, extent(column)).copy() for column in columns]
