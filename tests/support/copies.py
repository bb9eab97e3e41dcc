"""Ways to disguise a copy. Each takes and returns grey pixels."""

import cv2
import numpy as np
from PIL import Image


def rippled(pixels, wavelength, amplitude=4):
    padded = np.pad(pixels, 3 * amplitude, constant_values=255)
    rows, columns = np.indices(padded.shape, np.float32)
    x = columns + amplitude * np.sin(2 * np.pi * rows / wavelength)
    y = rows + amplitude * np.sin(2 * np.pi * columns / wavelength + 1)
    return cv2.remap(padded, x, y, cv2.INTER_LINEAR, borderValue=255)


def turned(pixels):
    """By two degrees, and a little smaller."""
    image = Image.fromarray(pixels).rotate(2, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
    return cv2.resize(np.asarray(image), None, fx=0.95, fy=0.95, interpolation=cv2.INTER_AREA)
