"""Write a signature on a real blank form, scan it, and lift it off again as a desk would."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Grey, Ink
from edge.features.resize import resized
from edge.judges.signature.traits import restored
from edge.page.geometry import zooming
from edge.page.ink.layers import Surface, separated, window_of
from edge.page.ink.lift import readings
from edge.page.ink.planes import LIFTER_DPI
from edge.page.sheet import Page
from models.training.corpora import training_samples
from models.training.page.pictures import decoded, pick
from models.training.page.scanning import scanned

DPI = 300  # of the blanks and the signatures
MARGIN = 200  # pixels of the form around the signature
LARGEST = np.array([900, 360])  # pixels; people sign smaller on a form than on a card
TAUGHT_SHARE = 0.6


@cache
def _blanks() -> list[Grey]:
    return [decoded(data) for _, data in training_samples("forms")]


def lifted_off_a_form(darkness: Ink, rng: Generator) -> tuple[Ink, float | None] | None:
    """The lifted and mended ink, and the dpi at which it has its first size. None where a desk would have a doubt."""
    zoom = min(float((LARGEST / darkness.shape[::-1]).min()), 1)
    pen = np.pad(resized(darkness, zoom), MARGIN)
    height, width = pen.shape
    blank = pick(_blanks(), rng)
    top, left = rng.integers(np.array(blank.shape) - pen.shape)
    printed = blank[top : top + height, left : left + width].copy()
    # Most of a place to sign is free of print, and has a line.
    free_top = MARGIN + round(rng.uniform(0, 0.35) * (height - 2 * MARGIN))
    line = height - MARGIN - round(rng.uniform(0, 0.3) * (height - 2 * MARGIN))
    printed[free_top:line] = 255
    cv2.line(printed, (0, line), (width, line), 0, int(rng.integers(2, 5)))

    paper = (printed * (1 - rng.uniform(0.65, 0.95) * pen)).astype(np.uint8)
    surface = Surface(Page(scanned(paper, DPI, rng), DPI), zooming(DPI / LIFTER_DPI), True, True)
    is_taught = bool(rng.random() < TAUGHT_SHARE)
    if is_taught:
        bare = surface._replace(page=Page(printed, DPI))
        surface = surface._replace(blank_for=lambda edges: window_of(bare, edges)[0])
    box = np.array([MARGIN, MARGIN, width - MARGIN, height - MARGIN]) * LIFTER_DPI / DPI
    found = readings(surface, separated(surface, box + np.array([-40, -24, 40, 24]), box, is_field=is_taught))
    if not found or found[0].doubt or found[0].too_poor:
        return None
    return restored(found[0].ink, DPI * zoom, found[0].lost)
