"""Draw the cells of a row, and how they compare with the enrolled ones."""

import numpy as np

from edge.arrays import Array, Mask
from edge.features.glyphs import SIDE
from edge.hopfield.memory import unpack
from edge.judges.characters.evidence import Rows, likeness
from edge.judges.characters.row import strip_of
from edge.judges.picture import RED, Panel, fitted

WIDTH = 900  # pixels
HEIGHT = 220
INK = np.uint8(40)
PAPER = np.uint8(255)


def draw_cells(scanned: list[Mask], mended: list[Mask]) -> Panel:
    """Return a panel of the cells in black, with the ink that mending added in red."""
    scanned_strip = strip_of(scanned)
    picture = np.full((*scanned_strip.shape, 3), PAPER)
    picture[strip_of(mended)] = RED
    picture[scanned_strip] = 0
    small, _ = fitted(picture, WIDTH, HEIGHT)
    return "Cells (mended ink in red)", small


def _patterns_side_by_side(cells: Array) -> Mask:
    patterns = unpack(cells["pattern"].copy()).reshape(-1, SIDE, SIDE) > 0
    return np.hstack(list(patterns))


def draw_overlay(questioned: Array, enrolled: Array) -> Panel:
    """Return a panel of each questioned CELL record's pattern over that of the most alike enrolled one."""
    partners = enrolled[likeness(Rows.of([questioned]), Rows.of([enrolled]))[0].argmax(1)]
    ours = _patterns_side_by_side(questioned)
    theirs = _patterns_side_by_side(partners)
    # Our ink darkens green and blue, which leaves red. Theirs darkens red and green.
    darkened_channels = np.dstack([theirs, ours | theirs, ours])
    small, _ = fitted(np.where(darkened_channels, INK, PAPER), WIDTH, HEIGHT)
    return "Each cell (red) over the nearest enrolled one (blue)", small
