"""Whether lifted ink looks like a signature or like ordinary handwriting, whoever wrote it."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.features.canvas import frame_of
from edge.features.ink import pen_width
from edge.inference import shipped_weights
from edge.judges.signature.traits import Traits

USUAL_DPI = 300


def looks_of(ink: Ink, dpi: float | None, traits: Traits) -> Array:
    """The mean and spread of the cells' descriptors, the stroke measures, the size and slope, and a constant 1."""
    cells = traits.cells
    mean = cells.weight @ cells.descriptor
    spread = np.sqrt(cells.weight @ (cells.descriptor - mean) ** 2)
    frame = frame_of(ink)
    dpi = dpi or USUAL_DPI
    path_length = max(cv2.sumElems(ink)[0] / max(pen_width(ink), 1), 1)
    shape = [math.log(frame.along / dpi), math.log(frame.across / dpi), math.log(path_length / frame.along)]
    return np.concatenate([mean, spread, traits.measures, [traits.hesitancy], shape, [abs(frame.angle), 1]])


def signature_logit(ink: Ink, dpi: float | None, traits: Traits) -> float:
    """The natural log of the odds that the ink is a signature."""
    return float(looks_of(ink, dpi, traits) @ shipped_weights("page-looks"))
