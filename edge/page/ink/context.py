"""What the rest of the page says about a writing: signatures follow the text and stand by a name; notes do not.

The weights in `models/page-chances.npz` were fitted on these clues, so any change here needs a refit.
"""

import math

import cv2
import numpy as np

from edge.arrays import Array
from edge.page.geometry import size_of
from edge.page.ink.segment import CELL, FINDER_DPI, Group, Segmentation

CELLS_PER_INCH = FINDER_DPI / CELL
PRESENT = 0.5  # the chance from which a cell holds a kind of ink
LEAST_CHANCE = 0.002  # keeps a logit finite

# In inches.
NEARBY = 0.35
OVERLAP = 0.1  # by which print above or below a writing may reach into its box
OWN_MARGIN = 0.05  # around a box, within which pen ink is the writing's own
BEYOND_THE_PAGE = 100
NARROW = 1

# In square inches of cells.
LITTLE_PRINT = 1.5  # a card has less, a letter much more
A_LINE_OF_PRINT = 0.12
MUCH_PEN = 0.3

SEVERAL_WRITINGS = 3
TALL = 0.45  # height over width
HEADING_FALLOFF = 4  # the power by which a writing stops being at the head of the page
PLAIN_WRITINGS = 4  # the index of the clue that tells how much other handwriting the page has


class Context:
    """Gives the clues for each group of one page."""

    def __init__(self, seen: Segmentation) -> None:
        self._seen = seen
        self._print_sums = self._summed(seen.other)
        self._pen_sums = self._summed(seen.pen)

    def clues(self, group: Group) -> Array:
        """Return 14 numbers about the group's size, the print around it and the page's other writing."""
        left, top, right, bottom = group.edges
        middle = (top + bottom) / 2
        far = BEYOND_THE_PAGE
        print_before = self._area(self._print_sums, -far, -far, far, middle)
        print_after = self._area(self._print_sums, -far, middle, far, far)
        all_print = print_before + print_after
        is_printed = all_print / (all_print + LITTLE_PRINT)
        follows_print = print_before / (all_print + LITTLE_PRINT)
        area_below = self._area(self._print_sums, left, bottom - OVERLAP, right, bottom + NEARBY)
        area_above = self._area(self._print_sums, left, top - NEARBY, right, top + OVERLAP)
        print_below = math.tanh(area_below / A_LINE_OF_PRINT)
        print_above = math.tanh(area_above / A_LINE_OF_PRINT)

        pen_nearby = self._pen_around(group, NEARBY) - self._pen_around(group, OWN_MARGIN)
        others = [other for other in self._seen.groups if other is not group]
        likeliest_other = max((other.signature for other in others), default=0)
        plain_writings = sum(other.writing - other.signature for other in others)
        width = right - left
        height = bottom - top
        return np.array(
            [
                _logit(group.signature),
                _logit(group.writing),
                min(_logit(group.signature) - _logit(likeliest_other), 0),
                is_printed * likeliest_other,
                math.tanh(plain_writings / SEVERAL_WRITINGS),
                math.tanh(pen_nearby / MUCH_PEN),
                is_printed,
                follows_print,
                is_printed * (1 - follows_print) ** HEADING_FALLOFF,
                is_printed * print_below,
                is_printed * print_above,
                is_printed * (1 - max(print_below, print_above)),
                max(NARROW - width, 0),
                is_printed * max(height / width - TALL, 0),
            ]
        )

    def _summed(self, chances: Array) -> Array:
        """The integral image of the cells that hold one kind of ink."""
        return cv2.integral((chances > PRESENT).view(np.uint8)) if self._seen.groups else np.zeros((1, 1))

    def _pen_around(self, group: Group, margin: float) -> float:
        left, top, right, bottom = group.edges
        return self._area(self._pen_sums, left - margin, top - margin, right + margin, bottom + margin)

    def _area(self, sums: Array, left: float, top: float, right: float, bottom: float) -> float:
        """Square inches of one kind of ink within these edges."""
        corners = np.array([[left, top], [right, bottom]]) - self._seen.corner
        cells = np.round(corners * CELLS_PER_INCH).clip(0, np.array(size_of(sums)) - 1)
        (x0, y0), (x1, y1) = cells.astype(int)
        return float(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / CELLS_PER_INCH**2


def _logit(chance: float) -> float:
    return math.log((chance + LEAST_CHANCE) / (1 + LEAST_CHANCE - chance))
