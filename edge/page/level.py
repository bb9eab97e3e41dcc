"""Make tinted, shaded or patterned paper evenly white."""

import cv2
import numpy as np

from edge.arrays import Grey
from edge.features.resize import resized

CELL = 8  # pixels; the paper's brightness is estimated once for each cell


def paper_level(grey: Grey) -> Grey:
    """The paper's brightness in each cell, with marks narrower than about 40 pixels closed over."""
    lightest = cv2.dilate(resized(grey, 2 / CELL), np.ones((2, 2), np.uint8))[::2, ::2]
    paper = cv2.morphologyEx(lightest, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    # What is much darker than most of the paper is a blot or the scanner's lid, and stays dark.
    return np.maximum(paper, max(int(np.median(paper[::2, ::2])) // 2, 1))


def levelled(grey: Grey) -> Grey:
    """The same picture on white paper."""
    paper = cv2.resize(paper_level(grey), grey.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.divide(grey, paper, scale=255)


def darkness(grey: Grey) -> Grey:
    """What the page networks see: 0 on paper, and 255 on the darkest ink unless that is very faint."""
    dark = cv2.bitwise_not(levelled(grey))
    counts = cv2.calcHist([dark], [0], None, [256], [0, 256]).ravel()
    darkest = int(np.searchsorted(np.cumsum(counts), dark.size - min(0.002 * dark.size, 200)))
    return cv2.convertScaleAbs(dark, alpha=255 / max(darkest, 80))
