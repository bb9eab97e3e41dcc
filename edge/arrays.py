"""Names for the arrays that pass between the parts."""

from typing import Any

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
