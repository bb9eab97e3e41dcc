"""Turn an opened image of any depth and colour model into 8-bit grey and RGB, on white."""

from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from edge.arrays import Colour, Grey
from edge.page import limits
from edge.page.files.bands import bands

WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation
PALE = 160  # a grey level; ink that is nowhere darker hardly shows on white


def pixels_of(image: ImageFile.ImageFile, file: BinaryIO) -> tuple[Grey, Colour | None]:
    """Decode an image at the sizes that `limits` sets. Colour is None for a grey file."""
    grey_shrink, colour_shrink = limits.shrink_factors(*image.size)
    if image.mode.startswith(("I", "F")):
        return _deep_grey(image, file, grey_shrink), None
    greys = []
    colours = []
    for band in map(_on_white, bands(image, file)):
        if band.mode == "RGB":
            colours.append(np.asarray(band.reduce(colour_shrink)))
            band = band.convert("L")
        greys.append(_reduced(band, grey_shrink))
    grey = np.vstack(greys)
    if image.has_transparency_data and grey.min() > PALE:
        opacity = np.vstack(
            [_reduced(band.convert("RGBA").getchannel("A"), grey_shrink) for band in bands(image, file)]
        )
        if opacity.mean() < 255 / 2:  # white ink on a transparent ground, rather than a blank sheet
            return 255 - opacity, None
    return grey, np.vstack(colours) if colours else None


def _reduced(band: Image.Image, shrink: int) -> Grey:
    return np.asarray(band.reduce(shrink) if shrink > 1 else band)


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
        white = next((2**bits - 1 for bits in range(8, 32, 2) if brightest < 2**bits), 2**32 - 1)
    greys = []
    for band in bands(image, file):
        levels = np.nan_to_num(np.asarray(band, np.float32)).clip(0, white) * (255 / white)
        greys.append(_reduced(Image.fromarray(levels.round().astype(np.uint8)), shrink))
    grey = np.vstack(greys)
    # Pillow obeys this tag only up to 8 bits.
    if isinstance(image, TiffImageFile) and image.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO:
        return 255 - grey
    return grey
