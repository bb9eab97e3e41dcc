"""From grey pixels to ink coverage that does not depend on the pen's darkness or the paper's tint."""

import cv2
import numpy as np

from edge.arrays import Box, Grey, Ink

FAINTEST = 0.1  # darkness, relative to the paper, below which a pixel is paper noise


def _level_at(counts: Grey, share: float) -> int:
    return int(np.searchsorted(np.cumsum(counts), share * counts.sum()))


def relative_darkness(grey: Grey) -> Ink:
    """0 on paper, 1 at the darkness of a typical stroke. The paper must be evenly lit."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()
    paper = max(_level_at(counts, 0.7), 1)
    inked = counts[: int(paper * (1 - FAINTEST))]
    if not inked.any():
        return np.zeros(grey.shape, np.float32)
    table = (paper - np.arange(256, dtype=np.float32)) / (paper - _level_at(inked, 0.35))
    table[int(paper * (1 - FAINTEST / 2)) :] = 0
    return cv2.LUT(grey, table.clip(0, 1))


def harden(darkness: Ink) -> Ink:
    """Coverage from relative darkness: a faint stroke counts in full, a halo not at all."""
    return ((darkness - np.float32(0.2)) * np.float32(2.5)).clip(0, 1)


def coverage(grey: Grey) -> Ink:
    return harden(relative_darkness(grey))


def to_grey(ink: Ink) -> Grey:
    return 255 - cv2.convertScaleAbs(ink, alpha=255)


def bounds(ink: Ink, margin: int = 0) -> Box:
    """The box around all ink, widened by `margin` within the image; empty where there is no ink."""
    x, y, width, height = cv2.boundingRect((ink > 0.3).view(np.uint8))
    if not width:
        return 0, 0, 0, 0
    left, top = max(x - margin, 0), max(y - margin, 0)
    return left, top, min(x + width + margin, ink.shape[1]) - left, min(y + height + margin, ink.shape[0]) - top


def cut(image: Grey, box: Box) -> Grey:
    x, y, width, height = box
    return image[y : y + height, x : x + width]


def pen_width(ink: Ink) -> float:
    """Mean stroke width in pixels: twice the area over the outline's length."""
    slope = cv2.magnitude(cv2.Sobel(ink, cv2.CV_32F, 1, 0), cv2.Sobel(ink, cv2.CV_32F, 0, 1))
    return 16 * cv2.sumElems(ink)[0] / max(cv2.sumElems(slope)[0], 1e-6)


def despeckle(ink: Ink) -> Ink:
    """Drop dust: specks smaller than a pen's dot, and small marks far from the rest."""
    count, labels, stats, centres = cv2.connectedComponentsWithStats((ink > 0.1).view(np.uint8))
    if count <= 2:
        return ink
    areas, centres = stats[1:, cv2.CC_STAT_AREA], centres[1:]
    large = areas >= min(0.01 * areas.sum(), areas.max())
    boxes = stats[1:][large]
    low, high = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:4]).max(0)
    reach = 0.2 * np.sqrt(np.prod(high - low))
    near = ((centres > low - reach) & (centres < high + reach)).all(1)
    keep = large | (near & (areas > 4))
    return ink if keep.all() else ink * np.r_[False, keep].take(labels)
