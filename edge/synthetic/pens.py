"""The same writing as another pen and scanner would have left it."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Ink
from edge.features.ink import harden


def with_another_pen(darkness: Ink, rng: Generator) -> tuple[Ink, float]:
    """Ink of another width, at times coarser or bilevel, from relative darkness; and the zoom applied."""
    soft = cv2.GaussianBlur(darkness, (5, 5), rng.uniform(0.6, 1.3))
    ink, zoom = ((soft - np.float32(rng.uniform(0.12, 0.46))) * 5 + 0.5).clip(0, 1), 1.0
    if rng.random() < 0.4:
        zoom = rng.uniform(0.5, 0.8)
        ink = cv2.resize(ink, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    ink = (ink > 0.45).astype(np.float32) if rng.random() < 0.25 else harden(ink)
    return (ink, zoom) if ink.sum() > 30 else (harden(darkness), 1.0)
