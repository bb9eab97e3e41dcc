"""Cut a row of boxed or spaced characters into its cells, and keep the cells as one small picture."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge.arrays import Array, Mask
from edge.features.ink import cut
from edge.judges.writers.lifting import MARGIN, LiftedText, extent, trimmed

MOST_CELLS = 24

# In pixels at 300 dpi.
CELL_GAP = 130  # blank paper this wide always parts two cells; references are laid out with it
ROW_GAP = 60  # blank paper this tall parts two rows
TALLEST_CELL = 420
WIDEST_CELL = 1200
SMALLEST_CELL = 16  # along its longer side
LEAST_CELL_INK = 40
LEAST_BOXED_INK = 4 * LEAST_CELL_INK  # with less, the boxes count as empty

MOST_FRAME_LINES = 2  # upright lines that a margin or a frame has; more are the sides of boxes
SHORTEST_BOX_SIDE = 0.4  # share of the row's height

# Without boxes, a blank parts two cells if it has this share of the widest blank, kept within two row heights.
SHARE_OF_WIDEST_GAP = 0.6
NEVER_PARTING_GAP = 0.45
ALWAYS_PARTING_GAP = 1.3


class Cell(NamedTuple):
    """One character or word, cut down to its ink."""

    mask: Mask
    hidden: Mask | None = None
    """Where a box or a rule may have hidden ink, if anywhere."""


def _runs(inked: Mask, gap: float) -> Array:
    """Return (R, 2): the starts and ends of the inked stretches that at least `gap` blanks part."""
    starts, ends = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).T
    parted = starts[1:] - ends[:-1] >= gap
    return np.column_stack([starts[np.r_[True, parted]], ends[np.r_[parted, True]]])


def _main_row(writing: LiftedText) -> LiftedText:
    """Return the row that is written in boxes or, without any, the one with most ink."""
    ink = np.count_nonzero(writing.mask, axis=1)
    all_rows = _runs(ink > 0, ROW_GAP)
    rows = all_rows
    if writing.upright_lines is not None:
        lines = writing.upright_lines
        lines_crossed = np.count_nonzero(lines[:, 1:] > lines[:, :-1], axis=1)
        boxed_ink = ink * (lines_crossed > MOST_FRAME_LINES)
        if boxed_ink.sum() > LEAST_BOXED_INK:
            rows = _runs(boxed_ink > 0, ROW_GAP)
    top, bottom = rows[np.argmax([ink[start:end].sum() for start, end in rows])]

    # Strokes may reach out of their boxes.
    ink_top, ink_bottom = next((start, end) for start, end in all_rows if start <= top < end)
    top = max(ink_top, top - ROW_GAP)
    bottom = min(ink_bottom, bottom + ROW_GAP)
    return writing.within((0, top, writing.mask.shape[1], bottom - top))


def _spans_by_boxes(row: LiftedText, inked: Mask) -> Array | None:
    """Return the cells' left and right ends (R, 2), or None unless a box's side has ink to its left and right."""
    if row.upright_lines is None:
        return None
    is_side = np.count_nonzero(row.upright_lines, axis=0) > SHORTEST_BOX_SIDE * len(row.mask)
    if not is_side.any():
        return None
    sides = _runs(is_side, 1).mean(1).astype(int)
    ink_to_the_left = inked.cumsum()[sides]
    if not ((ink_to_the_left > 0) & (ink_to_the_left < inked.sum())).any():
        return None
    boxes = pairwise([0, *sides, len(inked)])
    return np.vstack([left + _runs(inked[left:right], CELL_GAP) for left, right in boxes if inked[left:right].any()])


def _spans_by_gaps(inked: Mask, row_height: int) -> Array:
    """Return the cells' left and right ends (R, 2), going by the wide blanks between them."""
    starts, ends = _runs(inked, 1).T
    widest_gap = (starts[1:] - ends[:-1]).max(initial=0)
    gap = np.clip(SHARE_OF_WIDEST_GAP * widest_gap, NEVER_PARTING_GAP * row_height, ALWAYS_PARTING_GAP * row_height)
    return _runs(inked, min(gap, CELL_GAP))


def _could_be_character(mask: Mask) -> bool:
    height, width = mask.shape
    has_size = SMALLEST_CELL <= max(width, height) <= WIDEST_CELL and height <= TALLEST_CELL
    return has_size and bool(np.count_nonzero(mask) >= LEAST_CELL_INK)


def cells_of(writing: LiftedText) -> list[Cell]:
    """Return the cells of the main row from left to right; none if the writing is no row of characters."""
    row = _main_row(writing)
    inked = np.asarray(row.mask.any(0))
    spans = _spans_by_boxes(row, inked)
    if spans is None:
        spans = _spans_by_gaps(inked, len(row.mask))

    cells = []
    for left, right in spans:
        column = row.within((left, 0, right - left, len(row.mask)))
        box = extent(column.mask)
        mask = cut(column.mask, box).copy()
        if not _could_be_character(mask):
            continue
        if column.hidden is not None and cut(column.hidden, box).any():
            cells.append(Cell(mask, cut(column.hidden, box)))
        else:
            cells.append(Cell(mask))
    return cells[:MOST_CELLS]


def strip_of(masks: list[Mask]) -> Mask:
    """Lay cells side by side, so far apart that `masks_in` gives the same ones back."""
    height = max(len(mask) for mask in masks)
    padded = []
    for mask in masks:
        below = height - len(mask) + MARGIN
        padded.append(np.pad(mask, ((MARGIN, below), (CELL_GAP // 2, CELL_GAP // 2))))
    return np.hstack(padded)


def masks_in(strip: Mask) -> list[Mask]:
    """Return the cells of a picture that `strip_of` made."""
    if not strip.any():
        return []
    spans = _runs(np.asarray(strip.any(0)), CELL_GAP)
    return [trimmed(strip[:, left:right].copy()) for left, right in spans]
