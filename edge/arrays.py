"""Names for the arrays that pass between the parts, and their 8-bit form."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs lose the element type, so the aliases document it without enforcing it.
Array = NDArray[Any]
Grey = NDArray[Any]
"""uint8 (H, W); 255 is paper."""
Colour = NDArray[Any]
"""uint8 (H, W, 3), RGB."""
Ink = NDArray[Any]
"""float32 (H, W): the share of each pixel that a stroke covers, whatever the pen's darkness."""
Mask = NDArray[Any]
"""bool (H, W)."""
Box = tuple[int, int, int, int]
"""x, y, width, height."""

INT8_PEAK = 127
SMALLEST_PEAK = 1e-9  # keeps a vector of zeros from being divided by zero


def int8_steps(vectors: Array) -> Array:
    """What one unit of `to_int8(vectors)` stands for: float32, with the last axis of length 1."""
    peaks = np.abs(vectors).max(axis=-1, keepdims=True)
    return np.asarray(np.maximum(peaks, SMALLEST_PEAK) / INT8_PEAK, np.float32)


def to_int8(vectors: Array) -> Array:
    """Each vector along the last axis in 8 bits, scaled so that its largest value fills them."""
    return np.asarray((vectors / int8_steps(vectors)).round(), np.int8)
