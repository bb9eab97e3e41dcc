"""Stream the rows of a large PNG or TIFF image with libvips."""

import logging
from collections.abc import Iterator
from typing import BinaryIO

import pyvips
from PIL import Image, ImageFile

MODES_BY_CHANNELS = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}

pyvips.cache_set_max(0)  # it would keep decoded files
logging.getLogger("pyvips").setLevel(logging.ERROR)  # it warns of every unknown tag


def vips_bands(image: ImageFile.ImageFile, file: BinaryIO, rows: int) -> Iterator[Image.Image]:
    """Decode the frame at which Pillow has opened `file`, in 8-bit bands of so many rows, as they are stored.

    Raises OSError for damaged data, as Pillow does.
    """
    file.seek(0)
    source = pyvips.SourceCustom()
    source.on_read(file.read)
    source.on_seek(file.seek)
    try:
        picture = _opened(source, image)
        if picture.format == "ushort":
            picture = picture.cast("uchar", shift=True)
        channels = len(image.getbands())
        if picture.bands > channels and not image.has_transparency_data:  # a TIFF's further channel means nothing
            picture = picture.extract_band(0, n=channels)
        mode = "CMYK" if image.mode == "CMYK" else MODES_BY_CHANNELS[picture.bands]
        region = pyvips.Region.new(picture)
        for top in range(0, picture.height, rows):
            size = (picture.width, min(rows, picture.height - top))
            yield Image.frombytes(mode, size, region.fetch(0, top, *size))
    except pyvips.Error as error:
        raise OSError(error.detail.strip().partition("\n")[0] or error.message) from error


def _opened(source: pyvips.Source, image: ImageFile.ImageFile) -> pyvips.Image:
    """The loader is named, so that libvips tries none of its other formats on the file."""
    options = {"access": "sequential", "fail_on": "error"}
    if image.format == "TIFF":
        # The sizes have been checked, and libvips's own limit would refuse a page in one strip.
        return pyvips.Image.tiffload_source(source, page=image.tell(), unlimited=True, **options)
    return pyvips.Image.pngload_source(source, **options)
