"""Draw references: those that a page would give, and those that a person has."""

import io
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from PIL import Image

from edge.arrays import Box, Colour
from edge.judges.picture import BLUE, GROUND, Panel, fitted, side_by_side
from edge.page.sheet import Page

PAGE_SIZE = 700, 900  # pixels
REFERENCE_SIZE = 320, 150
PER_COLUMN = 5


def _columns(references: Sequence[tuple[str, bytes]]) -> list[list[Panel]]:
    panels = []
    for caption, image in references:
        with Image.open(io.BytesIO(image)) as picture:
            panels.append((caption, fitted(np.asarray(picture.convert("RGB")), *REFERENCE_SIZE)[0]))
    return [panels[start : start + PER_COLUMN] for start in range(0, len(panels), PER_COLUMN)]


def draw_references(references: Sequence[tuple[str, bytes]]) -> Colour:
    """Each image file under its caption."""
    return side_by_side(_columns(references))


def draw_proposal(page: Page, numbered: Mapping[int, Box], images: Sequence[bytes]) -> Colour:
    """The page with a number on each writing, beside the references that it would give."""
    small, zoom = fitted(page.grey, *PAGE_SIZE)
    for number, box in numbered.items():
        x, y, width, height = (round(side * zoom) for side in box)
        cv2.rectangle(small, (x, y, width, height), BLUE, 1)
        cv2.rectangle(small, (x, max(y - 16, 0), 6 + 10 * len(str(number)), 16), BLUE, cv2.FILLED)
        cv2.putText(small, str(number), (x + 3, max(y - 3, 13)), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    caption = f"Page {page.number}" + ("" if images else ": nothing would be stored")
    return side_by_side([[(caption, small)], *_columns([("Would be stored", image) for image in images])])


def stacked(pictures: Sequence[Colour]) -> Colour:
    """The pictures one below the other."""
    width = max(picture.shape[1] for picture in pictures)
    border = cv2.BORDER_CONSTANT
    return np.vstack([cv2.copyMakeBorder(p, 0, 0, 0, width - p.shape[1], border, value=GROUND) for p in pictures])
