"""Points, boxes and perspective maps between pictures.

A map is a (3, 3) matrix. A pixel's coordinates are those of its middle. *Edges* are an array of left, top, right and
bottom, whereas a `Box` is x, y, width and height.
"""

import math

import cv2
import numpy as np

from edge.arrays import Array, Box
from edge.features.resize import HALVED_ABOVE, resized

CUBIC_BELOW = 0.9  # source pixels for each pixel of a window; linear interpolation would blur such an enlargement


def size_of(picture: Array) -> tuple[int, int]:
    """Return the width and the height."""
    return picture.shape[1], picture.shape[0]


def shifting(across: float, down: float) -> Array:
    """Return the map that moves every point by this much."""
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], float)


def zooming(across: float, down: float | None = None) -> Array:
    """Return the map from a picture to the same picture resized by these factors."""
    down = across if down is None else down
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]], float)


def resizing(before: Array, after: Array) -> Array:
    """Return the map from the picture `before` to `after`, which shows the same at another size."""
    return zooming(after.shape[1] / before.shape[1], after.shape[0] / before.shape[0])


def mapped(matrix: Array, points: Array) -> Array:
    """Return where the map takes the points (N, 2)."""
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(projected[:, :2] / projected[:, 2:])


def magnification(matrix: Array, point: Array) -> float:
    """Return the factor by which the map enlarges lengths around the point."""
    origin, right, below = mapped(matrix, point + np.array([[0, 0], [1, 0], [0, 1]]))
    across = right - origin
    down = below - origin
    return math.sqrt(abs(across[0] * down[1] - across[1] * down[0]))


def edges_of_box(box: Box | Array) -> Array:
    """Convert x, y, width and height to edges."""
    x, y, width, height = box
    return np.array([x, y, x + width, y + height])


def edges_of_picture(picture: Array) -> Array:
    """Return the edges of a whole picture."""
    return np.array([0, 0, *size_of(picture)])


def moved(edges: Array, offset: Array) -> Array:
    """Return the edges, moved across and down by `offset`."""
    return np.asarray(edges + np.concatenate([offset, offset]))


def widened(edges: Array, margin: Array) -> Array:
    """Return the edges, moved outwards by `margin`: one length for left and right, and one for top and bottom."""
    return np.asarray(edges + np.concatenate([-margin, margin]))


def middle_of(edges: Array) -> Array:
    """Return the point in the middle of the edges."""
    return np.asarray((edges[:2] + edges[2:]) / 2)


def corners_of(edges: Array) -> Array:
    """Return the corners (4, 2), clockwise from the top left."""
    left, top, right, bottom = edges
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def grid_over(edges: Array, columns: int, rows: int) -> Array:
    """Return evenly spaced points (columns * rows, 2) that reach from edge to edge."""
    left, top, right, bottom = edges
    xs, ys = np.meshgrid(np.linspace(left, right, columns), np.linspace(top, bottom, rows), indexing="ij")
    return np.column_stack([xs.ravel(), ys.ravel()])


def box_around(points: Array, shape: tuple[int, ...], margin: float = 0) -> Box:
    """Return the box around the points, as far as it lies within a picture of this shape."""
    size = (shape[1], shape[0])
    left, top = np.clip(points.min(axis=0) - margin, 0, size).astype(int).tolist()
    right, bottom = np.clip(points.max(axis=0) + margin + 1, 0, size).astype(int).tolist()
    return left, top, right - left, bottom - top


def window_on(image: Array, to_image: Array, size: tuple[int, int], outside: int | None = None) -> Array:
    """Return a picture of this width and height, whose pixels `to_image` maps into the image; without aliasing.

    Beyond the image's edges it has the level `outside`, or by default repeats the edge.
    """
    zoom = magnification(to_image, np.array(size) / 2)
    if zoom > HALVED_ABOVE:
        corners = mapped(to_image, corners_of(np.array([0, 0, *size])))
        x, y, width, height = box_around(corners, image.shape, margin=2 * zoom)
        if min(width, height) > zoom:
            part = image[y : y + height, x : x + width]
            halvings = int(math.log2(2 * zoom / HALVED_ABOVE))
            image = resized(part, 0.5**halvings)
            to_image = resizing(part, image) @ shifting(-x, -y) @ to_image
    is_enlarged_grey = zoom < CUBIC_BELOW and image.ndim == 2
    interpolation = cv2.INTER_CUBIC if is_enlarged_grey else cv2.INTER_LINEAR
    return cv2.warpPerspective(
        image,
        to_image,
        size,
        flags=interpolation | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
        borderValue=[outside or 0] * 3,
    )


def every_nth(picture: Array, step: int) -> Array:
    """Return every `step`th pixel of every `step`th row, as a picture of its own."""
    return np.ascontiguousarray(picture[::step, ::step])


def square(side: int) -> Array:
    """Return the square kernel of this side, for OpenCV's morphology."""
    return np.ones((side, side), np.uint8)
