"""What the whole page says about a place: signatures follow the text and stand by a name; logos and notes do not."""

import cv2
import numpy as np

from edge.arrays import Array, Grey

LITTLE_PRINT = 0.4  # square inches of ink; a card has less, a letter much more


def context(dark: Grey, dpi: float, edges: Array, scores: Array) -> Array:
    """(N, 14): clues for the N places with these edges, in inches, and the finder's scores."""
    inked = (dark > 70).view(np.uint8)
    for left, top, right, bottom in (edges[scores > 0.25] * dpi).clip(0).astype(int):
        inked[top:bottom, left:right] = 0
    sums, (height, width) = cv2.integral(inked), inked.shape

    def ink(left: Array, top: Array, right: Array, bottom: Array) -> Array:
        x, y = (np.array([left, right]) * dpi).clip(0, width), (np.array([top, bottom]) * dpi).clip(0, height)
        (x0, x1), (y0, y1) = x.astype(int), y.astype(int)
        return np.asarray((sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / dpi**2)

    left, top, right, bottom = edges.T
    start, end, middle = left * 0, left * 0 + 1000, (top + bottom) / 2
    before, after = ink(start, start, end, middle), ink(start, middle, end, end)
    leads = after / (before + after + LITTLE_PRINT)
    printed = (before + after) / (before + after + LITTLE_PRINT)
    under = np.tanh(ink(left, bottom - 0.1, right, bottom + 0.35) / 0.02)
    over = np.tanh(ink(left - 0.2, top - 0.4, right, top + 0.1) / 0.02)
    beside = np.tanh(ink(left - 0.6, top, left, bottom) / 0.02)
    wide, tall = right - left, bottom - top
    clues = [scores, np.log(scores), scores / scores.max(), leads, leads**4, printed]
    clues += [printed * under, printed * over, printed * beside, printed * (1 - np.maximum(under, over))]
    clues += [np.maximum(1.2 - wide, 0), np.maximum(0.35 - tall, 0) * 3, printed * np.maximum(tall / wide - 0.45, 0)]
    return np.column_stack([*clues, np.ones(len(scores))])
