"""Lay out the picture that explains a verdict."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Array, Box, Colour
from edge.errors import InkgateError

BLUE, RED, GREY = (20, 100, 200), (215, 40, 30), (110, 110, 110)
GROUND = (243, 244, 246)
GAP, CAPTION = 12, 24

Panel = tuple[str, Array]
"""A caption, and a grey or RGB picture."""


def fitted(picture: Array, width: int, height: int) -> tuple[Colour, float]:
    """The picture in RGB, as large as fits, and the zoom that this took."""
    zoom = min(width / picture.shape[1], height / picture.shape[0])
    size = max(round(picture.shape[1] * zoom), 1), max(round(picture.shape[0] * zoom), 1)
    # Averaging is fast only by whole factors, so it does the coarse part.
    whole = max(int(1 / zoom), 1)
    small = (
        cv2.resize(picture, None, fx=1 / whole, fy=1 / whole, interpolation=cv2.INTER_AREA)
        if min(picture.shape[:2]) >= whole > 1
        else picture
    )
    small = cv2.resize(small, size)
    return (cv2.cvtColor(small, cv2.COLOR_GRAY2RGB) if small.ndim == 2 else small), zoom


def with_boxes(page: Array, boxes: Sequence[Box], width: int = 420, height: int = 590) -> Colour:
    small, zoom = fitted(page, width, height)
    for box in boxes:
        cv2.rectangle(small, [round(side * zoom) for side in box], BLUE, 2)
    return small


def side_by_side(columns: Sequence[Sequence[Panel]]) -> Colour:
    """Columns of captioned panels, each panel at its own size."""
    columns = [column for column in columns if column]
    widths = [max(max(picture.shape[1] for _, picture in column), 260) for column in columns]
    height = max(sum(len(picture) + CAPTION + GAP for _, picture in column) for column in columns)
    sheet = Image.new("RGB", (sum(widths) + GAP * (len(columns) + 1), height + GAP), GROUND)
    pen, font, x = ImageDraw.Draw(sheet), ImageFont.load_default(15), GAP
    for column, width in zip(columns, widths, strict=True):
        y = GAP
        for caption, picture in column:
            pen.text((x, y + 2), caption, (30, 30, 30), font)
            sheet.paste(Image.fromarray(picture), (x, y + CAPTION))
            y += len(picture) + CAPTION + GAP
        x += width + GAP
    return np.asarray(sheet)


def beside_rows(left: Colour, rows: Sequence[Colour]) -> Colour:
    """One picture on the left, and the others below each other on its right."""
    width = left.shape[1] + max((row.shape[1] for row in rows), default=0)
    sheet = np.full((max(len(left), sum(map(len, rows))), width, 3), GROUND, np.uint8)
    sheet[: len(left), : left.shape[1]] = left
    top = 0
    for row in rows:
        sheet[top : top + len(row), left.shape[1] : left.shape[1] + row.shape[1]] = row
        top += len(row)
    return sheet


def save_picture(picture: Colour, path: Path, page: int = 1) -> Path:
    """Write a picture, and return where. A later page's number is added to the file's name."""
    try:
        out = path.with_stem(f"{path.stem}-{page}") if page > 1 else path
        Image.fromarray(picture).save(out)
    except (OSError, ValueError) as error:
        raise InkgateError(f"Cannot write {path}: {error}") from error
    return out
