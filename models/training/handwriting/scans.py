"""Turn corpus samples into ink as the judges see it, and as another day, pen and scanner would have left it."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Grey, Mask
from edge.features.resize import resized
from edge.judges.writers.lifting import strokes_of
from edge.judges.writers.printed import erase_dust

PAPER_MARGIN = 12  # pixels

# Standard deviations of what changes from one day to another.
SIZE_CHANGE = 0.13  # log of the size
STRETCH_CHANGE = 0.04  # log of the width, and of the height
LEAN_CHANGE = 0.03  # shear
TURN_DEGREES = 1.5

# Another pen is a blurred stroke that is cut at another share of its darkness. Pairs are the ranges of uniform draws.
PEN_BLUR = 1.1  # sigma, in pixels
PEN_CUT = (0.15, 0.68)
PEN_ZOOM = (0.95, 1.05)
COARSE_SCAN_CHANCE = 0.3
COARSE_SCAN_ZOOM = (0.5, 0.7)


def grey_of(data: bytes, zoom: float = 1) -> Grey:
    """Decode an image file, and enlarge it by `zoom`."""
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)  # type: ignore[arg-type]


def mask_of(grey: Grey) -> Mask:
    """Return the ink of a picture that holds nothing but writing, without dust and with a margin."""
    mask = strokes_of(np.pad(grey, PAPER_MARGIN, constant_values=255))
    erase_dust(mask)
    return mask


def _white_on_black(mask: Mask) -> Grey:
    return mask.view(np.uint8) * np.uint8(255)


def other_day(mask: Mask, rng: Generator) -> Mask:
    """Return the writing larger or smaller, leaning otherwise and in another pen. The corpora have one sitting."""
    across, down = np.exp(rng.normal(0, SIZE_CHANGE) + rng.normal(0, STRETCH_CHANGE, 2))
    lean = rng.normal(0, LEAN_CHANGE)
    height, width = mask.shape
    matrix = np.array([[across, lean, max(-lean, 0) * height], [0, down, 0]])
    size = (round(across * width + abs(lean) * height), round(down * height))
    warped = cv2.warpAffine(_white_on_black(mask), matrix, size)
    return other_pen(warped > 110, rng)  # a little under half, so that thin strokes stay whole


def other_pen(mask: Mask, rng: Generator, turn_degrees: float = TURN_DEGREES) -> Mask:
    """Return the writing in wider or narrower strokes, a little turned and resized, at times scanned more coarsely."""
    ink = cv2.GaussianBlur(_white_on_black(np.pad(mask, 10)), (0, 0), PEN_BLUR)
    height, width = ink.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, turn_degrees), rng.uniform(*PEN_ZOOM))
    ink = cv2.warpAffine(ink, matrix, (width, height))
    if rng.random() < COARSE_SCAN_CHANCE:
        coarse = resized(ink, rng.uniform(*COARSE_SCAN_ZOOM))
        ink = cv2.resize(coarse, (width, height))
    levels = ink[::2, ::2]
    stroke_darkness = np.percentile(levels[levels >= levels.max() // 4], 75)
    return np.asarray(ink > stroke_darkness * rng.uniform(*PEN_CUT))
