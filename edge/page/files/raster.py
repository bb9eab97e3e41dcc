"""Pages of the image formats."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import cv2
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from edge.arrays import Array
from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.jpeg import START_OF_IMAGE, jpeg_pixels, with_true_height
from edge.page.files.pixels import pixels_of
from edge.page.sheet import Page

FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "WEBP")
MAGIC = re.compile(rb"\xff\xd8|\x89PNG|II[*+]\0|MM\0[*+]|P[1-6]\s|BM.{4}\0{4}|RIFF.{4}WEBP", re.DOTALL)
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# Pillow reports damage in all these ways: half a TIFF is a TypeError, and libheif's faults are RuntimeErrors.
DAMAGE = (
    *(OSError, SyntaxError, TypeError, ValueError, EOFError, LookupError, ArithmeticError, RuntimeError),
    *(struct.error, zlib.error),
)
MAX_PIXELS_BY_FORMAT = {"WEBP": 20_000_000, "HEIF": 25_000_000}  # their decoders hold several copies of the picture
# For each EXIF orientation: whether to transpose, and then the axis that OpenCV flips about.
TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

# Both end in an Unreadable that says more.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def is_image(head: bytes) -> bool:
    """Whether a file's first bytes announce one of the image formats."""
    return bool(MAGIC.match(head)) or _is_heif(head)


def _is_heif(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in HEIF_BRANDS


def raster_pages(file: BinaryIO) -> Iterator[Page | Unreadable]:
    """Decode each page of an image file. Raises Unreadable if not even the list of pages can be read."""
    file.seek(0)
    head = file.read(12)
    file.seek(0)
    if head.startswith(START_OF_IMAGE):
        file = io.BytesIO(with_true_height(file.read()))
    with _faults_as_unreadable(head):
        image = _open_heif(file) if _is_heif(head) else Image.open(file, formats=FORMATS)
        frames = _frames(image)
    for number, frame in enumerate(frames, 1):
        try:
            with _faults_as_unreadable(head):
                image.seek(frame)
                page = _page(image, file, number)
        except Unreadable as error:
            yield Unreadable(str(error))  # a new one, whose traceback does not keep the page's pixels alive
        else:
            yield page
            del page  # free it before the next is decoded


@contextmanager
def _faults_as_unreadable(head: bytes) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        if is_image(head):
            raise Unreadable("The file is truncated or damaged: its header cannot be read") from error
        raise Unreadable(
            "This is not a PDF, PNG, JPEG, TIFF, HEIC, PNM, BMP or WebP file, whatever its name"
        ) from error
    except Image.DecompressionBombError as error:
        raise Unreadable(f"The page is past the limit of {limits.MAX_PIXELS // 10**6} million pixels") from error
    except DAMAGE as error:
        raise Unreadable(f"The file is truncated or damaged: {error}") from error


def _open_heif(file: BinaryIO) -> ImageFile.ImageFile:
    from pillow_heif import HeifImageFile  # libheif costs time and memory that most desks never need

    image: ImageFile.ImageFile = HeifImageFile(file)  # type: ignore[no-untyped-call]
    return image


def _frames(image: ImageFile.ImageFile) -> list[int]:
    """Only TIFF has pages. Further frames of other formats, and those that a TIFF marks so, are previews."""
    if not isinstance(image, TiffImageFile):
        return [image.tell()]
    pages = []
    with suppress(EOFError):
        for frame in range(2 * limits.MAX_PAGES + 1):
            image.seek(frame)
            if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:
                pages.append(frame)
        limits.check_pages(frame, limits.MAX_PAGES)
    if image.tag_v2.next:  # Pillow takes a directory that was cut short for the last
        raise EOFError("a page is missing")
    limits.check_pages(len(pages), limits.MAX_PAGES)
    return pages or [0]


def _page(image: ImageFile.ImageFile, file: BinaryIO, number: int) -> Page:
    limits.check_pixels(*image.size, MAX_PIXELS_BY_FORMAT.get(image.format or "", limits.MAX_PIXELS))
    # The base class's method, because PNG's own decodes the whole picture first.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    transposed, flip = TURNS.get(orientation, (False, None))
    (width, height), (across, down) = image.size, _resolution(image)
    if transposed:
        across, down = down, across
    if image.format == "TIFF":  # Pillow has turned it already
        transposed, flip = False, None
    if image.format in ("JPEG", "MPO"):
        file.seek(0)
        grey, colour = jpeg_pixels(file.read())
    else:
        grey, colour = pixels_of(image, file)
    if transposed:
        width, height = height, width
    grey = _turned(grey, transposed, flip)
    colour = None if colour is None else _turned(colour, transposed, flip)
    if across and 1.01 < max(across / down, down / across) < limits.MAX_PIXEL_ASPECT:  # a fax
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
