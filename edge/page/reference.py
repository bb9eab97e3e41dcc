"""Ink as a small PNG file, the form in which references are kept."""

import io

import cv2
import numpy as np
from PIL import Image

from edge.arrays import Ink

COVERAGE_BY_GREY = np.linspace(1, 0, 256, dtype=np.float32)


def to_image(ink: Ink, dpi: float | None, bits: int = 2) -> bytes:
    """Return the ink as a PNG, black on white, with 2 ** bits levels of coverage. `bits` is 1, 2 or 4."""
    full = 2**bits - 1
    image = Image.fromarray(cv2.convertScaleAbs(ink, alpha=full))
    greys = [255 - 255 * level // full for level in range(full + 1)]
    image.putpalette([grey for grey in greys for _channel in "RGB"])
    out = io.BytesIO()
    image.save(out, "PNG", bits=bits, dpi=(dpi, dpi) if dpi else None)
    return out.getvalue()


def from_image(data: bytes) -> tuple[Ink, float | None]:
    """Return the ink in a PNG from `to_image`, and its dpi if that was known."""
    with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
        ink = cv2.LUT(np.asarray(image.convert("L")), COVERAGE_BY_GREY)
        dpi, _ = image.info.get("dpi", (None, None))
    return ink, dpi
