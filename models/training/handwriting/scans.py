"""Corpus samples as the judges see them, and as another pen and scanner would have left them."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Grey, Mask
from edge.features.resize import resized
from edge.judges.writers.lifting import strokes_of, without_dust


def grey_of(data: bytes, zoom: float = 1) -> Grey:
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)  # type: ignore[arg-type]


def mask_of(grey: Grey) -> Mask:
    mask = strokes_of(np.pad(grey, 12, constant_values=255))
    without_dust(mask)
    return mask


def other_day(mask: Mask, rng: Generator) -> Mask:
    """The corpora were written in one sitting. Weeks apart, a hand is larger or smaller, and leans otherwise."""
    across, down = np.exp(rng.normal(0, 0.13) + rng.normal(0, 0.04, 2))
    lean, (height, width) = rng.normal(0, 0.03), mask.shape
    matrix = np.array([[across, lean, max(-lean, 0) * height], [0, down, 0]])
    size = round(across * width + abs(lean) * height), round(down * height)
    return other_pen(cv2.warpAffine(mask.view(np.uint8) * np.uint8(255), matrix, size) > 110, rng)


def other_pen(mask: Mask, rng: Generator, turn: float = 1.5) -> Mask:
    """Wider or narrower strokes, a little turned and resized, and at times scanned more coarsely."""
    ink = cv2.GaussianBlur(np.pad(mask, 10).view(np.uint8) * np.uint8(255), (0, 0), 1.1)
    matrix = cv2.getRotationMatrix2D((ink.shape[1] / 2, len(ink) / 2), rng.normal(0, turn), rng.uniform(0.95, 1.05))
    ink = cv2.warpAffine(ink, matrix, ink.shape[::-1])
    if rng.random() < 0.3:
        ink = cv2.resize(resized(ink, rng.uniform(0.5, 0.7)), ink.shape[::-1])
    inked = ink[::2, ::2]
    darkness = np.percentile(inked[inked >= inked.max() // 4], 75)
    return np.asarray(ink > darkness * rng.uniform(0.15, 0.68))
