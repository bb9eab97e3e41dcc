"""Read an image a band of rows at a time. Whole, a 600 dpi colour A4 takes 140 MB in Pillow."""

from collections.abc import Iterator
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from edge.errors import Unreadable
from edge.page import limits

ROWS = 32  # a multiple of the largest shrink factor, so that each band can be reduced alone
UNCUT_PIXELS = 2_000_000  # copies of so small a picture take little memory
RAW_PIXEL_BYTES = {"RGB": 3, "BGR": 3, "BGRX": 4, "BGRA": 4}  # by Pillow's names for the layouts of PNM and BMP
STREAMED_MODES = ("LA", "RGB", "RGBA", "CMYK")  # Pillow keeps four bytes for each of their pixels
STREAMED_COMPRESSIONS = ("raw", "packbits", "tiff_lzw", "tiff_deflate", "tiff_adobe_deflate", "jpeg")
YCBCR = 6  # a TIFF's photometric interpretation
Tag = ExifTags.Base


def bands(image: ImageFile.ImageFile, file: BinaryIO) -> Iterator[Image.Image]:
    """Decode an opened image in bands of ROWS, from top to bottom. `file` is what it was opened from."""
    if isinstance(image, TiffImageFile):
        _check_strip_size(image)
    if not is_streamed(image):
        return _cut_from_whole(image)
    if image.format == "HEIF":
        return _heif_bands(file)
    if image.format == "WEBP":
        return _webp_bands(file)
    if image.format in ("PPM", "BMP"):
        return _raw_bands(image, file)
    from edge.page.files.vips import vips_bands  # libvips costs time and memory that most desks never need

    return vips_bands(image, file, ROWS)


def is_streamed(image: ImageFile.ImageFile) -> bool:
    """Return whether `bands` decodes this image without Pillow's loading it. A TIFF is then not turned upright."""
    if image.width * image.height <= limits.MOST_WHOLE_PIXELS or image.mode not in STREAMED_MODES:
        return False
    if isinstance(image, TiffImageFile):
        compression = image.info["compression"]
        is_plain_ycbcr = image.tag_v2.get(Tag.PhotometricInterpretation) == YCBCR and compression != "jpeg"
        return compression in STREAMED_COMPRESSIONS and not is_plain_ycbcr
    if image.format in ("PPM", "BMP"):
        return bool(image.tile) and image.tile[0].codec_name == "raw" and _raw_layout(image)[0] in RAW_PIXEL_BYTES
    return True


def _check_strip_size(image: TiffImageFile) -> None:
    """libtiff may unpack a whole strip beside the picture."""
    if image.info["compression"] == "raw" or len(image.getbands()) < 3:
        return
    tags = image.tag_v2
    rows = min(tags.get(Tag.RowsPerStrip, image.height), image.height)
    if rows * image.width * sum(tags[Tag.BitsPerSample]) > 8 * limits.MAX_STRIP_BYTES:
        raise Unreadable(f"The page is one compressed strip, past the limit of {limits.MAX_STRIP_BYTES // 10**6} MB")


def _cut_from_whole(image: Image.Image) -> Iterator[Image.Image]:
    if image.width * image.height <= UNCUT_PIXELS:
        yield image
        return
    for top in range(0, image.height, ROWS):
        yield image.crop((0, top, image.width, min(top + ROWS, image.height)))


def _raw_layout(image: ImageFile.ImageFile) -> tuple[str, int, int]:
    """The arguments of Pillow's raw decoder: the order of the bytes, the stride or 0, and -1 for bottom-up rows."""
    arguments = image.tile[0].args
    if isinstance(arguments, tuple):
        order, stride, direction = arguments
        return order, stride, direction
    return str(arguments), 0, 1


def _raw_bands(image: ImageFile.ImageFile, file: BinaryIO) -> Iterator[Image.Image]:
    order, stride, direction = _raw_layout(image)
    stride = stride or image.width * RAW_PIXEL_BYTES[order]
    for top in range(0, image.height, ROWS):
        rows = min(ROWS, image.height - top)
        first_stored_row = top if direction > 0 else image.height - top - rows
        file.seek(image.tile[0].offset + stride * first_stored_row)
        data = file.read(stride * rows)
        yield Image.frombytes(image.mode, (image.width, rows), data, "raw", order, stride, direction)


def _heif_bands(file: BinaryIO) -> Iterator[Image.Image]:
    """libheif decodes the whole picture, but Pillow need not keep a copy of it."""
    from pillow_heif import open_heif

    file.seek(0)
    picture = open_heif(file)
    data = memoryview(picture.data)
    width, height = picture.size
    for top in range(0, height, ROWS):
        size = (width, min(ROWS, height - top))
        yield Image.frombytes(picture.mode, size, data[top * picture.stride :], "raw", picture.mode, picture.stride)


def _webp_bands(file: BinaryIO) -> Iterator[Image.Image]:
    """OpenCV holds the picture once, where libvips and Pillow hold it two and three times."""
    file.seek(0)
    picture = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if picture is None:
        raise OSError("the image data cannot be decoded")
    conversion = cv2.COLOR_BGRA2RGBA if picture.shape[2] == 4 else cv2.COLOR_BGR2RGB
    for top in range(0, len(picture), ROWS):
        yield Image.fromarray(cv2.cvtColor(picture[top : top + ROWS], conversion))
