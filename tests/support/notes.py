"""Drawn banknotes. The values of one currency share a portrait and a heading, as real ones do."""

import io
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Colour

SIZE = (520, 250)


def _engraving(image: Image.Image, box: tuple[int, int, int, int], ink: tuple[int, ...], *seed: int) -> None:
    rng, (left, top, width, height) = np.random.default_rng(seed), box
    grain = cv2.GaussianBlur(rng.standard_normal((height, width)), (0, 0), 3)
    image.paste(ink, (left, top), Image.fromarray((grain / grain.std() * 160 + 60).clip(0, 255).astype(np.uint8)))


@cache
def design(currency: int, value: int, back: bool = False) -> Colour:
    rng = np.random.default_rng([currency, value])
    ink = tuple(rng.integers(10, 120, 3).tolist())
    image = Image.new("RGB", SIZE, tuple(rng.integers(190, 235, 3).tolist()))
    pen = ImageDraw.Draw(image)
    if back:
        _engraving(image, (30, 70, 400, 120), ink, currency, value, 1)
    else:
        _engraving(image, (25, 75, 150, 150), ink, currency)
        _engraving(image, (230, 75, 210, 100), ink, currency, value, 2)
        heading = "".join(np.random.default_rng(currency).choice(list("ABDEGKMNRSTW"), 14))
        pen.text((190, 22), heading, ink, ImageFont.load_default(26))
    for place in ((20, 12), (380, 192)):
        pen.text(place, str(value), ink, ImageFont.load_default(46), stroke_width=1)
    return np.asarray(image)


def photo(note: Colour, seed: int) -> Colour:
    """A tight crop, a little askew and under a lamp of its own."""
    rng, corners = np.random.default_rng(seed), np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * SIZE
    view = cv2.getPerspectiveTransform(*np.array([corners, corners + rng.normal(0, 4, (4, 2))], np.float32))
    seen = cv2.warpPerspective(note, view, SIZE, borderMode=cv2.BORDER_REPLICATE)
    lit = seen * rng.uniform(0.85, 1.1, 3) * np.linspace(*rng.uniform(0.7, 1.05, 2), SIZE[0])[:, None]
    noisy: Colour = (lit + rng.normal(0, 2, (*lit.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    return noisy


def bed(*notes: tuple[Colour, float, tuple[float, float]], dpi: int = 100, ground: int = 246) -> Colour:
    """An A4 scan. Each note, 150 mm long, has its angle and its place as shares of the room that is left."""
    page = Image.new("RGB", (round(8.27 * dpi), round(11.69 * dpi)), (ground,) * 3)
    for note, angle, (across, down) in notes:
        length = round(5.9 * dpi)
        piece = Image.fromarray(note).resize((length, length * note.shape[0] // note.shape[1])).convert("RGBA")
        piece = piece.rotate(angle, Image.Resampling.BILINEAR, expand=True)
        page.paste(
            piece, (round(across * (page.width - piece.width)), round(down * (page.height - piece.height))), piece
        )
    return np.asarray(page)


def jpeg(picture: Colour) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=88)
    return file.getvalue()
