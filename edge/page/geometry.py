"""Perspective maps between pictures, as (3, 3) matrices. A pixel's coordinates are those of its middle."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Box
from edge.features.resize import resized


def shifting(across: float, down: float) -> Array:
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], float)


def zooming(across: float, down: float | None = None) -> Array:
    """From a picture to the same picture resized."""
    down = across if down is None else down
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]], float)


def resizing(before: Array, after: Array) -> Array:
    """From the picture `before` to `after`, which shows the same at another size."""
    return zooming(after.shape[1] / before.shape[1], after.shape[0] / before.shape[0])


def mapped(matrix: Array, points: Array) -> Array:
    """Where the points (N, 2) go."""
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(projected[:, :2] / projected[:, 2:])


def corners_of(edges: Array) -> Array:
    """(4, 2), clockwise from the top left, of a box given as left, top, right and bottom."""
    left, top, right, bottom = edges
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def box_around(points: Array, shape: tuple[int, ...], margin: float = 0) -> Box:
    """The box around the points, as far as it lies within a picture of this shape."""
    size = shape[1], shape[0]
    left, top = np.clip(points.min(0) - margin, 0, size).astype(int).tolist()
    right, bottom = np.clip(points.max(0) + margin + 1, 0, size).astype(int).tolist()
    return left, top, right - left, bottom - top


def magnification(matrix: Array, point: Array) -> float:
    """By how much the map enlarges lengths around the point."""
    origin, right, below = mapped(matrix, point + np.array([[0, 0], [1, 0], [0, 1]]))
    return math.sqrt(abs(np.linalg.det([right - origin, below - origin])))


def window_on(image: Array, to_image: Array, size: tuple[int, int], outside: int | None = None) -> Array:
    """A picture of this width and height, whose pixels `to_image` maps into the image; without aliasing.

    Beyond the image's edges it has the level `outside`, or by default repeats the edge.
    """
    zoom = magnification(to_image, np.array(size) / 2)
    if zoom > 1.7:
        x, y, width, height = box_around(mapped(to_image, corners_of(np.r_[0, 0, size])), image.shape, 2 * zoom)
        if min(width, height) > zoom:
            part = image[y : y + height, x : x + width]
            image = resized(part, 0.5 ** int(math.log2(zoom / 0.85)))
            to_image = resizing(part, image) @ shifting(-x, -y) @ to_image
    flags = (cv2.INTER_CUBIC if zoom < 0.9 and image.ndim == 2 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    return cv2.warpPerspective(image, to_image, size, flags=flags, borderMode=border, borderValue=[outside or 0] * 3)
