"""Pages of the image formats."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from edge.arrays import Array, Colour, Grey
from edge.errors import Unreadable
from edge.page import limits
from edge.page.bands import bands
from edge.page.sheet import Page

FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "WEBP")
MAGIC = (b"\xff\xd8", b"\x89PNG", b"II*\0", b"MM\0*")
# Pillow reports damage in all these ways: half a TIFF is a TypeError.
DAMAGE = (OSError, SyntaxError, TypeError, ValueError, EOFError, LookupError, OverflowError, struct.error, zlib.error)
MAX_WEBP_PIXELS = 20_000_000  # its decoder holds four copies
# For each EXIF orientation: whether to transpose, and then the axis that OpenCV flips about.
TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

# Both end in an Unreadable that says more.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def raster_pages(file: BinaryIO) -> Iterator[Page | Unreadable]:
    """Decode each page of an image file. Raises Unreadable if not even the list of pages can be read."""
    with _faults_as_unreadable(file):
        image = _open(file)
        frames = _frames(image)
    for number, frame in enumerate(frames, 1):
        try:
            with _faults_as_unreadable(file):
                image.seek(frame)
                page = _page(image, file, number)
        except Unreadable as error:
            yield Unreadable(str(error))  # a new one, whose traceback does not keep the page's pixels alive
        else:
            yield page
            del page  # free it before the next is decoded


@contextmanager
def _faults_as_unreadable(file: BinaryIO) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        file.seek(0)
        if file.read(4).startswith(MAGIC):
            raise Unreadable("The file is truncated or damaged: its header cannot be read") from error
        raise Unreadable("This is not a PDF, PNG, JPEG, TIFF, PNM, BMP or WebP file, whatever its name") from error
    except Image.DecompressionBombError as error:
        raise Unreadable(f"The page is past the limit of {limits.MAX_PIXELS // 10**6} million pixels") from error
    except DAMAGE as error:
        raise Unreadable(f"The file is truncated or damaged: {error}") from error


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    file.seek(0)
    return Image.open(file, formats=FORMATS)


def _frames(image: ImageFile.ImageFile) -> list[int]:
    """Only TIFF has pages. Further frames of other formats, and those that a TIFF marks so, are previews."""
    if not isinstance(image, TiffImageFile):
        return [0]
    pages = []
    with suppress(EOFError):
        for frame in range(2 * limits.MAX_PAGES + 1):
            image.seek(frame)
            if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
                pages.append(frame)
        limits.check_pages(frame)
    if image.tag_v2.next:  # Pillow takes a directory that was cut short for the last
        raise EOFError("a page is missing")
    limits.check_pages(len(pages))
    return pages or [0]


def _page(image: ImageFile.ImageFile, file: BinaryIO, number: int) -> Page:
    limits.check_pixels(*image.size, MAX_WEBP_PIXELS if image.format == "WEBP" else limits.MAX_PIXELS)
    # The base class's method, because PNG's own decodes the whole picture first.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    transposed, flip = TURNS.get(orientation, (False, None))
    (width, height), (across, down) = image.size, _resolution(image)
    if transposed:
        across, down = down, across
    if image.format == "TIFF":  # Pillow has turned it already
        transposed, flip = False, None
    shrink = 2 if width * height > limits.WORKING_PIXELS else 1
    colour_shrink = shrink * (2 if width * height > limits.COLOUR_PIXELS * shrink**2 else 1)
    if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        colour = _jpeg(_open(file), "RGB", colour_shrink) if image.mode == "RGB" else None
        grey = _jpeg(_open(file), "L", shrink)
    else:
        grey, colour = _gathered(image, file, shrink, colour_shrink)
    if transposed:
        width, height = height, width
    grey = _turned(grey, transposed, flip)
    colour = None if colour is None else _turned(colour, transposed, flip)
    if across and 1.01 < max(across / down, down / across) < 4.5:  # a fax
        finest = max(across, down)
        size = round(grey.shape[1] * finest / across), round(grey.shape[0] * finest / down)
        limits.check_pixels(*size)
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR)
        colour = None if colour is None else cv2.resize(colour, None, fx=finest / across, fy=finest / down)
    zoom = width / grey.shape[1], height / grey.shape[0]
    return Page(grey, round(across / zoom[0], 1) or None, colour, number, zoom)


def _resolution(image: Image.Image) -> tuple[float, float]:
    """Dots per inch across and down, or zeros."""
    across, down = (float(value) for value in image.info.get("dpi", (0, 0)))
    return (across, down) if 10 < across < 10_000 and 10 < down < 10_000 else (0, 0)


def _turned(pixels: Array, transposed: bool, flip: int | None) -> Array:
    pixels = cv2.transpose(pixels) if transposed else pixels
    return pixels if flip is None else cv2.flip(pixels, flip)


def _jpeg(image: Image.Image, mode: str, shrink: int) -> Array:
    """The decoder itself drops the colour or the detail, which is quicker than doing so afterwards."""
    image.draft(mode, (max(image.width // shrink, 1), max(image.height // shrink, 1)))
    if image.mode == "L":  # decoded straight into the array, which saves two copies
        grey = np.empty(image.size[::-1], np.uint8)
        image.im = target = Image.frombuffer("L", image.size, grey, "raw", "L", 0, 1).im  # type: ignore[arg-type]
        image.load()
        if image.im is target:
            return grey
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _gathered(
    image: ImageFile.ImageFile, file: BinaryIO, shrink: int, colour_shrink: int
) -> tuple[Grey, Colour | None]:
    greys, colours = [], []
    for band in map(_on_white, bands(image, file)):
        if band.mode == "RGB":
            colours.append(np.asarray(band.reduce(colour_shrink)))
            band = band.convert("L")
        greys.append(np.asarray(band.reduce(shrink) if shrink > 1 else band))
    return np.vstack(greys), np.vstack(colours) if colours else None


def _on_white(image: Image.Image) -> Image.Image:
    """As 8-bit L or RGB."""
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        return Image.fromarray((levels * 255 if image.mode == "F" else levels >> 8).clip(0, 255).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        clear, paper = image.convert(f"{mode}A"), Image.new(mode, image.size, "white")
        paper.paste(clear, mask=clear)
        return paper
    return image if image.mode == mode else image.convert(mode)
