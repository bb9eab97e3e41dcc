"""Make tinted, shaded or patterned paper evenly white."""

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.resize import resized
from edge.page.geometry import size_of, square

CELL = 8  # pixels; the paper's brightness is estimated once for each cell
WIDEST_MARK = 5  # cells; anything wider is taken for darker paper
# The darkest ink is the darkness that this share of the pixels reaches, or this number of them if that is less.
DARKEST_SHARE = 0.002
DARKEST_PIXELS = 200
FAINTEST_STRETCHED = 80  # the darkness below which ink is not stretched to black, lest grain become ink


def percentile(levels: Array, percent: float) -> float:
    """Return what `np.percentile` does for 8-bit levels, in a fraction of its time."""
    ordered = np.sort(levels, axis=None, kind="stable")  # a radix sort
    position = (len(ordered) - 1) * percent / 100
    below = int(position)
    lower = int(ordered[below])
    upper = int(ordered[min(below + 1, len(ordered) - 1)])
    return lower + (upper - lower) * (position - below)


def paper_level(grey: Grey) -> Grey:
    """Return the paper's brightness in each cell, with marks up to WIDEST_MARK closed over."""
    half_cells = resized(grey, 2 / CELL)
    lightest = cv2.dilate(half_cells, square(2))[::2, ::2]
    paper = cv2.morphologyEx(lightest, cv2.MORPH_CLOSE, square(WIDEST_MARK))
    # What is much darker than most of the paper is a blot or the scanner's lid, and stays dark.
    usual = int(percentile(paper[::2, ::2], 50))
    return np.maximum(paper, max(usual // 2, 1))


def levelled(grey: Grey) -> Grey:
    """Return the same picture on white paper."""
    paper = cv2.resize(paper_level(grey), size_of(grey), interpolation=cv2.INTER_LINEAR)
    return cv2.divide(grey, paper, scale=255)


def darkness(grey: Grey) -> Grey:
    """Return what the page networks see: 0 on paper, and 255 on the darkest ink unless that is very faint."""
    dark = cv2.bitwise_not(levelled(grey))
    counts = cv2.calcHist([dark], [0], None, [256], [0, 256]).ravel()
    lighter_pixels = dark.size - min(DARKEST_SHARE * dark.size, DARKEST_PIXELS)
    darkest = int(np.searchsorted(np.cumsum(counts), lighter_pixels))
    return cv2.convertScaleAbs(dark, alpha=255 / max(darkest, FAINTEST_STRETCHED))
