"""Lay one picture of ink on another by smooth, local shifts, and measure what then still differs.

Both pictures have the same shape, and are roughly aligned already. All lengths are in their pixels.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Ink

INKED = 0.3  # the coverage from which a pixel counts as a stroke's
# Measures are taken where the strokes agree worst, but not at a single pixel, which may be dust.
FARTHEST_SHARE = 0.01
WORST_PERCENTILE = 98


class _Pass(NamedTuple):
    blur: float  # wide enough that strokes which belong together touch
    window: float  # over which a bend is taken to be even
    steps: int


PASSES = (_Pass(blur=2, window=3, steps=3), _Pass(blur=1, window=2.5, steps=5))
DAMPING = 0.05  # keeps a straight stroke from sliding along itself
FINEST_DETAIL = 0.8  # a blur that hides how each picture was sampled
NEIGHBOURHOOD = 2  # over which differences are added up


def _blurred(picture: Ink, sigma: float) -> Ink:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def stray_distance(one: Ink, other: Ink) -> float:
    """How far the ink of either picture lies from that of the other, where it lies farthest. It is quick."""
    distances = []
    for source, target in ((one, other), (other, one)):
        to_target = cv2.distanceTransform((target < INKED).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
        distances.append(to_target[source >= INKED])
    both = np.sort(np.concatenate(distances))
    farthest = both[-math.ceil(FARTHEST_SHARE * len(both)) :]
    return float(farthest.mean()) if farthest.size else math.inf


def _step(target: Ink, moved: Ink, window: float) -> tuple[Ink, Ink]:
    """The further shifts in x and y that lay `moved` best on the target, by the method of Lucas and Kanade."""
    between = (target + moved) / 2
    slope_x = cv2.Sobel(between, -1, 1, 0, scale=1 / 8)
    slope_y = cv2.Sobel(between, -1, 0, 1, scale=1 / 8)
    error = target - moved
    xx = _blurred(slope_x * slope_x, window)
    xy = _blurred(slope_x * slope_y, window)
    yy = _blurred(slope_y * slope_y, window)
    pull_x = _blurred(slope_x * error, window)
    pull_y = _blurred(slope_y * error, window)
    damping = DAMPING * (xx + yy) + 1e-4
    xx += damping
    yy += damping
    determinant = xx * yy - xy * xy
    return (yy * pull_x - xy * pull_y) / determinant, (xx * pull_y - xy * pull_x) / determinant


def unbent(target: Ink, picture: Ink) -> Ink:
    """The picture, bent to lie on the target, and made as dark: copying thickens or thins all strokes alike."""
    picture = picture * np.float32(np.linalg.norm(_blurred(target, 1)) / np.linalg.norm(_blurred(picture, 1)))
    height, width = target.shape
    # Where in the picture each pixel is taken from.
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    for blur, window, steps in PASSES:
        soft_target = _blurred(target, blur)
        soft_picture = _blurred(picture, blur)
        for _ in range(steps):
            shift_x, shift_y = _step(soft_target, cv2.remap(soft_picture, x, y, cv2.INTER_LINEAR), window)
            x += shift_x
            y += shift_y
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR)


def worst_difference(one: Ink, other: Ink) -> float:
    """How much the strokes differ where they differ most: 0 if not at all, 1 if only one picture has ink there."""
    one = _blurred(one, FINEST_DETAIL)
    other = _blurred(other, FINEST_DETAIL)
    difference = _blurred((one - other) ** 2, NEIGHBOURHOOD)
    total = _blurred(one**2 + other**2, NEIGHBOURHOOD) + 1e-3
    return float(np.percentile((difference / total)[one + other >= INKED], WORST_PERCENTILE))
