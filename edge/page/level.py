"""Make tinted, shaded or patterned paper evenly white."""

import cv2
import numpy as np

from edge.arrays import Array, Grey

CELL = 8  # pixels; the paper's brightness is estimated once for each cell


def resized(image: Array, zoom: float) -> Array:
    """Without aliasing. Halving and then interpolating is several times quicker than averaging by an odd factor."""
    size = max(round(image.shape[1] * zoom), 1), max(round(image.shape[0] * zoom), 1)
    while image.shape[1] > 1.7 * size[0] and min(image.shape[:2]) > 1:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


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
