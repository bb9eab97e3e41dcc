"""Lay out the picture that explains a verdict."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Array, Box, Colour
from edge.errors import InkgateError
from edge.features.resize import resized

BLUE = (20, 100, 200)
RED = (215, 40, 30)
GREY = (110, 110, 110)
GROUND = (243, 244, 246)  # between the panels
TEXT_COLOUR = (30, 30, 30)

# In pixels.
GAP = 12  # around each panel
CAPTION_HEIGHT = 24
FONT_SIZE = 15
NARROWEST_COLUMN = 260  # leaves room for a caption
PAGE_WIDTH = 420  # of a whole page in an explanation
PAGE_HEIGHT = 590

Panel = tuple[str, Array]
"""A caption, and a grey or RGB picture."""


def fitted(picture: Array, width: int, height: int) -> tuple[Colour, float]:
    """Return an RGB copy of the picture that is as large as fits `width` and `height`, and the zoom that this took."""
    zoom = min(width / picture.shape[1], height / picture.shape[0])
    scaled = resized(picture, zoom)
    if scaled.ndim == 2:
        return cv2.cvtColor(scaled, cv2.COLOR_GRAY2RGB), zoom
    return scaled.copy(), zoom  # callers draw on it


def with_boxes(page: Array, boxes: Sequence[Box], width: int = PAGE_WIDTH, height: int = PAGE_HEIGHT) -> Colour:
    """Return a small picture of the page with the boxes, given in the page's pixels, drawn in blue."""
    small, zoom = fitted(page, width, height)
    for box in boxes:
        cv2.rectangle(small, [round(side * zoom) for side in box], BLUE, thickness=2)
    return small


def _column_width(column: Sequence[Panel]) -> int:
    return max(NARROWEST_COLUMN, *(picture.shape[1] for _, picture in column))


def _column_height(column: Sequence[Panel]) -> int:
    return sum(len(picture) + CAPTION_HEIGHT + GAP for _, picture in column)


def side_by_side(columns: Sequence[Sequence[Panel]]) -> Colour:
    """Lay out columns of captioned panels, each panel at its own size. Empty columns are left out."""
    columns = [column for column in columns if column]
    width = GAP + sum(_column_width(column) + GAP for column in columns)
    height = GAP + max(_column_height(column) for column in columns)
    sheet = Image.new("RGB", (width, height), GROUND)
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(FONT_SIZE)
    x = GAP
    for column in columns:
        y = GAP
        for caption, picture in column:
            draw.text((x, y + 2), caption, TEXT_COLOUR, font)
            sheet.paste(Image.fromarray(picture), (x, y + CAPTION_HEIGHT))
            y += len(picture) + CAPTION_HEIGHT + GAP
        x += _column_width(column) + GAP
    return np.asarray(sheet)


def beside_rows(left: Colour, rows: Sequence[Colour]) -> Colour:
    """Lay out one picture on the left, and the others below each other on its right."""
    left_height, left_width = left.shape[:2]
    width = left_width + max((row.shape[1] for row in rows), default=0)
    height = max(left_height, sum(len(row) for row in rows))
    sheet = np.full((height, width, 3), GROUND, np.uint8)
    sheet[:left_height, :left_width] = left
    top = 0
    for row in rows:
        sheet[top : top + len(row), left_width : left_width + row.shape[1]] = row
        top += len(row)
    return sheet


def save_picture(picture: Colour, path: Path, page: int = 1) -> Path:
    """Write a picture, and return its path. From the second page on, the page's number is added to the name."""
    try:
        target = path.with_stem(f"{path.stem}-{page}") if page > 1 else path
        Image.fromarray(picture).save(target)
    except (OSError, ValueError) as error:
        raise InkgateError(f"Cannot write {path}: {error}") from error
    return target
