"""The same writing as another pen and scanner would have left it."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Ink
from edge.features.ink import harden

BLURS = (0.6, 1.3)  # pixels
EDGES = (0.12, 0.46)  # the darkness at which a blurred stroke ends; the lower, the broader the pen
EDGE_STEEPNESS = 5
COARSE_SHARE = 0.4
COARSE_ZOOMS = (0.5, 0.8)
BILEVEL_SHARE = 0.25
BILEVEL_THRESHOLD = 0.45
LEAST_INK = 30  # pixels; if less is left, the pen is not changed


def with_another_pen(darkness: Ink, rng: Generator) -> tuple[Ink, float]:
    """Ink of another width, at times coarser or bilevel, from relative darkness; and the zoom applied."""
    soft = cv2.GaussianBlur(darkness, (5, 5), rng.uniform(*BLURS))
    ink = ((soft - np.float32(rng.uniform(*EDGES))) * EDGE_STEEPNESS + 0.5).clip(0, 1)
    zoom = 1.0
    if rng.random() < COARSE_SHARE:
        zoom = rng.uniform(*COARSE_ZOOMS)
        ink = cv2.resize(ink, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    is_bilevel = rng.random() < BILEVEL_SHARE
    ink = (ink > BILEVEL_THRESHOLD).astype(np.float32) if is_bilevel else harden(ink)
    if ink.sum() <= LEAST_INK:
        return harden(darkness), 1.0
    return ink, zoom
