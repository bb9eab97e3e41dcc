"""The picture behind a banknote verdict."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from edge.arrays import Array, Colour
from edge.judges.banknote.evidence import laid_over
from edge.judges.banknote.reading import Reading

_WIDTH, _PAGE_HEIGHT, _MARGIN, _CAPTION = 320, 420, 12, 18
_BLUE, _RED = (0, 90, 220), (230, 0, 0)


def draw_readings(picture: Array, outlines: Sequence[Array], readings: Sequence[Reading]) -> Colour:
    """The page with what was found; under it, each note beside its nearest reference and the print that differs."""
    width = 3 * _WIDTH + 2 * _MARGIN
    zoom = min(width / picture.shape[1], _PAGE_HEIGHT / picture.shape[0])
    page = _resized(picture, zoom)
    for outline in outlines:
        ImageDraw.Draw(page).polygon((outline * zoom).ravel().tolist(), outline=_BLUE, width=3)
    rows = [[("Page", page)], *map(_panels, readings)]
    heights = [_CAPTION + row[0][1].height + _MARGIN for row in rows]
    sheet, top = Image.new("RGB", (width + 2 * _MARGIN, sum(heights) + _MARGIN), "white"), _MARGIN
    for row, height in zip(rows, heights, strict=True):
        for column, (caption, panel) in enumerate(row):
            left = _MARGIN + column * (_WIDTH + _MARGIN)
            ImageDraw.Draw(sheet).text((left, top), caption, fill="black", font_size=13)
            sheet.paste(panel, (left, top + _CAPTION))
        top += height
    return np.asarray(sheet)


def _resized(picture: Array, zoom: float) -> Image.Image:
    size = max(round(picture.shape[1] * zoom), 1), max(round(picture.shape[0] * zoom), 1)
    return Image.fromarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)).convert("RGB")


def _panels(reading: Reading) -> list[tuple[str, Image.Image]]:
    best = reading.best
    if not best.verified:
        panels = {"Like no enrolled note": reading.note.colour}
    else:
        laid = laid_over(reading.note, best.reference, best.alignment)
        clash = cv2.resize(best.overlay.clash, laid.shape[1::-1])[..., None] * 0.7
        marked = cv2.cvtColor(laid, cv2.COLOR_RGB2GRAY)[..., None] * (1 - clash) + clash * _RED
        panels = {
            "This note": laid,
            f"Nearest reference: {best.value[:24]}": best.reference.colour,
            "Red: the print differs": marked.astype(np.uint8),
        }
    return [(caption, _resized(panel, _WIDTH / panel.shape[1])) for caption, panel in panels.items()]
