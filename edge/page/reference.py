"""Ink as a small PNG file, the form in which references are kept."""

import io

import cv2
import numpy as np
from PIL import Image

from edge.arrays import Ink


def to_image(ink: Ink, dpi: float | None, bits: int = 2) -> bytes:
    """Black on white, with 2 ** bits levels of coverage. `bits` is 1, 2 or 4."""
    top = 2**bits - 1
    image = Image.fromarray(cv2.convertScaleAbs(ink, alpha=top))
    image.putpalette([255 - 255 * level // top for level in range(top + 1) for _ in "RGB"])
    out = io.BytesIO()
    image.save(out, "PNG", bits=bits, dpi=dpi and (dpi, dpi))
    return out.getvalue()


def from_image(data: bytes) -> tuple[Ink, float | None]:
    """The ink and its dpi, if that was known."""
    with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
        ink = cv2.LUT(np.asarray(image.convert("L")), np.linspace(1, 0, 256, dtype=np.float32))
        return ink, image.info.get("dpi", [None])[0]
