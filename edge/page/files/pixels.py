"""Turn an opened image of any depth and colour model into 8-bit grey and RGB, on white."""

import math
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from edge.arrays import Array, Colour, Grey
from edge.page import limits
from edge.page.files.bands import bands

WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation
PALE = 160  # a grey level; ink that is nowhere darker hardly shows on white
BIT_DEPTHS = range(8, 33, 2)


class Pixels(NamedTuple):
    """The pictures of one page, at the sizes that `limits.shrink_factors` sets."""

    grey: Grey
    colour: Colour | None = None
    """None for a grey file."""


class _Canvas:
    """Collects an image's bands, reduced, in one array. Many small arrays would keep freed memory from being reused."""

    def __init__(self, image: Image.Image, shrink: int) -> None:
        self._area = image.width * image.height
        self._shrink = shrink
        self._top = 0
        self.pixels: Array = np.empty(0, np.uint8)

    def add(self, band: Image.Image) -> None:
        rows = np.asarray(band.reduce(self._shrink) if self._shrink > 1 else band)
        if not self._top:
            stored_height = self._area // band.width  # a TIFF's own height is that of the upright page
            self.pixels = np.empty((math.ceil(stored_height / self._shrink), *rows.shape[1:]), np.uint8)
        self.pixels[self._top : self._top + len(rows)] = rows
        self._top += len(rows)


def pixels_of(image: ImageFile.ImageFile, file: BinaryIO) -> Pixels:
    """Decode an image that was opened from `file`."""
    shrink = limits.shrink_factors(*image.size)
    if image.mode.startswith(("I", "F")):
        return Pixels(_deep_grey(image, file, shrink.grey))
    grey = _Canvas(image, shrink.grey)
    colour = _Canvas(image, shrink.colour)
    for band in map(_on_white, bands(image, file)):
        if band.mode == "RGB":
            colour.add(band)
            band = band.convert("L")
        grey.add(band)
    if image.has_transparency_data and grey.pixels.min() > PALE:
        opacity = _Canvas(image, shrink.grey)
        for band in bands(image, file):
            opacity.add(band.convert("RGBA").getchannel("A"))
        if opacity.pixels.mean() < 255 / 2:  # white ink on a transparent ground, rather than a blank sheet
            return Pixels(255 - opacity.pixels)
    return Pixels(grey.pixels, colour.pixels if colour.pixels.size else None)


def _on_white(image: Image.Image) -> Image.Image:
    """As 8-bit L or RGB."""
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        clear = image.convert(f"{mode}A")
        paper = Image.new(mode, image.size, "white")
        paper.paste(clear, mask=clear)
        return paper
    return image if image.mode == mode else image.convert(mode)


def _deep_grey(image: ImageFile.ImageFile, file: BinaryIO, shrink: int) -> Grey:
    """Grey of more than 8 bits.

    Scanners put 10, 12 or 14 bits into 16 without saying so. The brightest pixel tells how many are in use.
    """
    brightest = max(float(np.nan_to_num(np.asarray(band)).max()) for band in bands(image, file))
    if image.mode == "F" and brightest <= 1:
        white = 1
    else:
        bits = next((bits for bits in BIT_DEPTHS if brightest < 2**bits), BIT_DEPTHS[-1])
        white = 2**bits - 1
    canvas = _Canvas(image, shrink)
    for band in bands(image, file):
        levels = np.nan_to_num(np.asarray(band, np.float32)).clip(0, white) * (255 / white)
        canvas.add(Image.fromarray(levels.round().astype(np.uint8)))
    grey = canvas.pixels
    # Pillow obeys this tag only up to 8 bits.
    if isinstance(image, TiffImageFile) and image.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
        return 255 - grey
    return grey
