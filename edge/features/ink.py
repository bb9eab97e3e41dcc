"""From grey pixels to ink coverage that does not depend on the pen's darkness or the paper's tint."""

import cv2
import numpy as np

from edge.arrays import Array, Box, Grey, Ink

FAINTEST = 0.1  # darkness, relative to the paper, below which a pixel is paper noise
PAPER_QUANTILE = 0.7  # of all grey levels
STROKE_QUANTILE = 0.35  # of the inked ones
HALO = 0.2  # the relative darkness up to which a pixel does not count as covered
SOLID = 0.6  # and from which it counts in full
INKED = 0.3  # the coverage from which a pixel counts for the bounds
SOBEL_GAIN = 8  # what OpenCV's Sobel filter gives for a slope of 1

TRACE = 0.1  # the coverage from which a pixel belongs to a mark
LARGE_MARK = 0.01  # the share of all ink from which a mark is never dust
DUST_REACH = 0.2  # small marks count this far around the large ones, as a share of those's extent
LARGEST_SPECK = 4  # pixels


def _level_at(counts: Array, share: float) -> int:
    """The grey level below which this share of a histogram lies."""
    return int(np.searchsorted(np.cumsum(counts), share * counts.sum()))


def relative_darkness(grey: Grey) -> Ink:
    """0 on paper, 1 at the darkness of a typical stroke. The paper must be evenly lit."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()
    paper = max(_level_at(counts, PAPER_QUANTILE), 1)
    inked = counts[: int(paper * (1 - FAINTEST))]
    if not inked.any():
        return np.zeros(grey.shape, np.float32)
    stroke = _level_at(inked, STROKE_QUANTILE)
    table = (paper - np.arange(256, dtype=np.float32)) / (paper - stroke)
    table[int(paper * (1 - FAINTEST / 2)) :] = 0
    return cv2.LUT(grey, table.clip(0, 1))


def harden(darkness: Ink) -> Ink:
    """Coverage from relative darkness: a faint stroke counts in full, a halo not at all."""
    ink = darkness - np.float32(HALO)
    ink *= np.float32(1 / (SOLID - HALO))
    return ink.clip(0, 1, out=ink)


def coverage(grey: Grey) -> Ink:
    """The ink in a picture of evenly lit paper."""
    return harden(relative_darkness(grey))


def to_grey(ink: Ink) -> Grey:
    """The ink as black on white."""
    return 255 - cv2.convertScaleAbs(ink, alpha=255)


def bounds(ink: Ink, margin: int = 0) -> Box:
    """The box around all ink, widened by `margin` within the image; empty where there is no ink."""
    x, y, width, height = cv2.boundingRect((ink > INKED).view(np.uint8))
    if not width:
        return 0, 0, 0, 0
    left = max(x - margin, 0)
    top = max(y - margin, 0)
    right = min(x + width + margin, ink.shape[1])
    bottom = min(y + height + margin, ink.shape[0])
    return left, top, right - left, bottom - top


def cut(image: Array, box: Box) -> Array:
    """The part of the image inside the box. It is a view, not a copy."""
    x, y, width, height = box
    return image[y : y + height, x : x + width]


def pen_width(ink: Ink) -> float:
    """Mean stroke width in pixels: twice the area over the outline's length."""
    slope = cv2.magnitude(cv2.Sobel(ink, cv2.CV_32F, 1, 0), cv2.Sobel(ink, cv2.CV_32F, 0, 1))
    return 2 * SOBEL_GAIN * cv2.sumElems(ink)[0] / max(cv2.sumElems(slope)[0], 1e-6)


def despeckle(ink: Ink) -> Ink:
    """Drop dust: specks smaller than a pen's dot, and small marks far from the rest."""
    marked = ink > TRACE
    count, labels = cv2.connectedComponents(marked.view(np.uint8))
    if count <= 2:
        return ink
    # Few pixels are inked, so this is several times quicker than OpenCV's own statistics.
    pixels = np.flatnonzero(marked)
    marks: Array = labels.ravel()[pixels] - 1
    places = np.array(np.divmod(pixels, ink.shape[1]))
    areas = np.bincount(marks)
    centres = np.column_stack([np.bincount(marks, along_axis) / areas for along_axis in places])

    is_large = areas >= min(LARGE_MARK * areas.sum(), areas.max())
    in_large = places.compress(is_large[marks], axis=1)
    low = in_large.min(axis=1)
    high = in_large.max(axis=1) + 1
    reach = DUST_REACH * np.sqrt(np.prod(high - low))
    is_near = ((centres > low - reach) & (centres < high + reach)).all(axis=1)
    is_kept = is_large | (is_near & (areas > LARGEST_SPECK))
    if is_kept.all():
        return ink
    kept_pixels = pixels[is_kept[marks]]
    cleaned = np.zeros(ink.shape, ink.dtype)
    cleaned.put(kept_pixels, ink.take(kept_pixels))
    return cleaned
