"""What the rest of the page says about a writing: signatures follow the text and stand by a name; notes do not."""

import math

import cv2
import numpy as np

from edge.arrays import Array
from edge.page.ink.segment import CELL, FINDER_DPI, Group, Segmentation

CELLS_PER_INCH = FINDER_DPI / CELL
LITTLE_PRINT = 1.5  # square inches of cells with print; a card has less, a letter much more
NEARBY = 0.35  # inches
FAR = 100
PLAIN_WRITINGS = 4  # the index of the clue that tells how much other handwriting the page has


def logit(chance: float) -> float:
    return math.log((chance + 0.002) / (1.002 - chance))


class Context:
    """Gives the clues for each group of one page."""

    def __init__(self, seen: Segmentation) -> None:
        self._seen = seen
        self._print = cv2.integral((seen.other > 0.5).view(np.uint8)) if seen.groups else np.zeros((1, 1))
        self._pen = cv2.integral((seen.pen > 0.5).view(np.uint8)) if seen.groups else np.zeros((1, 1))

    def _area(self, sums: Array, left: float, top: float, right: float, bottom: float) -> float:
        """Square inches of one kind of ink within these edges."""
        cells = np.round((np.array([[left, top], [right, bottom]]) - self._seen.corner) * CELLS_PER_INCH)
        (x0, y0), (x1, y1) = cells.clip(0, np.array(sums.shape[::-1]) - 1).astype(int)
        return float(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / CELLS_PER_INCH**2

    def clues(self, group: Group) -> Array:
        """Numbers about the group's size, the print around it and the page's other writing."""
        left, top, right, bottom = group.edges
        middle = (top + bottom) / 2
        before = self._area(self._print, -FAR, -FAR, FAR, middle)
        after = self._area(self._print, -FAR, middle, FAR, FAR)
        is_printed = (before + after) / (before + after + LITTLE_PRINT)
        follows_print = before / (before + after + LITTLE_PRINT)
        print_below = math.tanh(self._area(self._print, left, bottom - 0.1, right, bottom + NEARBY) / 0.12)
        print_above = math.tanh(self._area(self._print, left, top - NEARBY, right, top + 0.1) / 0.12)
        own_pen = self._area(self._pen, left - 0.05, top - 0.05, right + 0.05, bottom + 0.05)
        pen_nearby = self._area(self._pen, left - NEARBY, top - NEARBY, right + NEARBY, bottom + NEARBY) - own_pen
        others = [other for other in self._seen.groups if other is not group]
        likeliest_other = max([other.signature for other in others], default=0)
        plain_writings = sum(other.writing - other.signature for other in others)
        return np.array(
            [
                logit(group.signature),
                logit(group.writing),
                min(logit(group.signature) - logit(likeliest_other), 0),
                is_printed * likeliest_other,
                math.tanh(plain_writings / 3),
                math.tanh(pen_nearby / 0.3),
                is_printed,
                follows_print,
                is_printed * (1 - follows_print) ** 4,
                is_printed * print_below,
                is_printed * print_above,
                is_printed * (1 - max(print_below, print_above)),
                max(1 - (right - left), 0),
                is_printed * max((bottom - top) / (right - left) - 0.45, 0),
            ]
        )
