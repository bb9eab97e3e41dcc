"""Draw references: those that a page would give, and those that a person has."""

import io
from collections.abc import Mapping, Sequence
from itertools import batched

import cv2
import numpy as np
from PIL import Image

from edge.arrays import Box, Colour
from edge.judges.picture import BLUE, GROUND, Panel, fitted, side_by_side
from edge.page.sheet import Page

PER_COLUMN = 5  # references
WHITE = (255, 255, 255)
# Lengths in pixels.
PAGE_SIZE = (700, 900)
REFERENCE_SIZE = (320, 150)
TAG_HEIGHT = 16  # of the tag with a writing's number
TAG_PADDING = 3
DIGIT_WIDTH = 10
FONT_SCALE = 0.5  # OpenCV's, for digits of that width


def _columns(references: Sequence[tuple[str, bytes]]) -> list[list[Panel]]:
    panels = []
    for caption, image in references:
        with Image.open(io.BytesIO(image)) as picture:
            pixels = np.asarray(picture.convert("RGB"))
        panels.append((caption, fitted(pixels, *REFERENCE_SIZE)[0]))
    return [list(column) for column in batched(panels, PER_COLUMN, strict=False)]


def draw_references(references: Sequence[tuple[str, bytes]]) -> Colour:
    """Draw references side by side, given a caption and an image file for each."""
    return side_by_side(_columns(references))


def draw_proposal(page: Page, numbered: Mapping[int, Box], images: Sequence[bytes]) -> Colour:
    """The page with a number on each writing, beside the references that it would give."""
    small, zoom = fitted(page.grey, *PAGE_SIZE)
    for number, box in numbered.items():
        x, y, width, height = (round(side * zoom) for side in box)
        cv2.rectangle(small, (x, y, width, height), BLUE, 1)
        tag_top = max(y - TAG_HEIGHT, 0)
        tag_width = 2 * TAG_PADDING + DIGIT_WIDTH * len(str(number))
        cv2.rectangle(small, (x, tag_top, tag_width, TAG_HEIGHT), BLUE, cv2.FILLED)
        baseline = tag_top + TAG_HEIGHT - TAG_PADDING
        cv2.putText(small, str(number), (x + TAG_PADDING, baseline), cv2.FONT_HERSHEY_SIMPLEX, FONT_SCALE, WHITE)
    caption = f"Page {page.number}"
    if not images:
        caption += ": nothing would be stored"
    page_column = [(caption, small)]
    reference_columns = _columns([("Would be stored", image) for image in images])
    return side_by_side([page_column, *reference_columns])


def stacked(pictures: Sequence[Colour]) -> Colour:
    """Join the pictures one below the other, padding the narrower ones on the right."""
    width = max(picture.shape[1] for picture in pictures)
    padded = []
    for picture in pictures:
        padding = width - picture.shape[1]
        padded.append(cv2.copyMakeBorder(picture, 0, 0, 0, padding, cv2.BORDER_CONSTANT, value=GROUND))
    return np.vstack(padded)
