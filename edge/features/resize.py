"""Scale pictures."""

import cv2

from edge.arrays import Array

HALVED_ABOVE = 1.7  # times the wanted width; interpolation alone would skip pixels


def resized(image: Array, zoom: float) -> Array:
    """The image at `zoom` times its size, without aliasing.

    Halving and then interpolating is several times quicker than averaging by an odd factor.
    """
    width = max(round(image.shape[1] * zoom), 1)
    height = max(round(image.shape[0] * zoom), 1)
    while image.shape[1] > HALVED_ABOVE * width and min(image.shape[:2]) > 1:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if image.shape[:2] == (height, width):
        return image
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
