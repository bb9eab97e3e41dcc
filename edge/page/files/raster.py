"""Pages of the image formats."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

import cv2
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from edge.arrays import Array
from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.bands import is_streamed
from edge.page.files.jpeg import START_OF_IMAGE, jpeg_pixels, with_true_height
from edge.page.files.pixels import Pixels, pixels_of
from edge.page.geometry import size_of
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
BELIEVABLE_DPI = (10, 10_000)
PREVIEW = 1  # the bit of a TIFF's NewSubfileType that marks a reduced copy of a page
HEAD_BYTES = 12  # enough to tell the formats apart


class _Turn(NamedTuple):
    """What stands a stored picture upright."""

    transposed: bool = False
    flip_code: int | None = None
    """Afterwards, as `cv2.flip` takes it: 1 mirrors left and right, 0 top and bottom, and -1 both."""


TURNS_BY_ORIENTATION = {
    2: _Turn(flip_code=1),
    3: _Turn(flip_code=-1),
    4: _Turn(flip_code=0),
    5: _Turn(transposed=True),
    6: _Turn(transposed=True, flip_code=1),
    7: _Turn(transposed=True, flip_code=-1),
    8: _Turn(transposed=True, flip_code=0),
}

# Both end in an Unreadable that says more.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def is_image(head: bytes) -> bool:
    """Return whether a file's first bytes announce one of the image formats."""
    return bool(MAGIC.match(head)) or _is_heif(head)


def _is_heif(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in HEIF_BRANDS


def raster_pages(file: BinaryIO) -> Iterator[Page | Unreadable]:
    """Decode each page of an image file. Raises Unreadable if not even the list of pages can be read."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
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
        raise limits.too_many_pixels() from error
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
            if not image.getexif().get(ExifTags.Base.NewSubfileType, 0) & PREVIEW:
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
    turn = TURNS_BY_ORIENTATION.get(orientation, _Turn())
    is_tiff = image.format == "TIFF"  # Pillow gives its size upright, and turns what it loads of it
    width, height = image.size
    if turn.transposed and not is_tiff:
        width, height = height, width
    dpi_across, dpi_down = _resolution(image)
    if turn.transposed:
        dpi_across, dpi_down = dpi_down, dpi_across

    is_loaded_upright = is_tiff and not is_streamed(image)
    if image.format in ("JPEG", "MPO"):
        file.seek(0)
        pixels = jpeg_pixels(file.read())
    else:
        pixels = pixels_of(image, file)
    if not is_loaded_upright:
        pixels = Pixels(_turned(pixels.grey, turn), None if pixels.colour is None else _turned(pixels.colour, turn))
    if dpi_across:
        pixels = _with_square_pixels(pixels, dpi_across, dpi_down)

    zoom_across = width / pixels.grey.shape[1]
    zoom_down = height / pixels.grey.shape[0]
    dpi = round(dpi_across / zoom_across, 1) or None
    return Page(pixels.grey, dpi, pixels.colour, number, zoom=(zoom_across, zoom_down))


def _resolution(image: Image.Image) -> tuple[float, float]:
    """Dots per inch across and down, or zeros."""
    across, down = (float(value) for value in image.info.get("dpi", (0, 0)))
    lowest, highest = BELIEVABLE_DPI
    return (across, down) if lowest < across < highest and lowest < down < highest else (0, 0)


def _turned(picture: Array, turn: _Turn) -> Array:
    if turn.transposed:
        picture = cv2.transpose(picture)
    return picture if turn.flip_code is None else cv2.flip(picture, turn.flip_code)


def _with_square_pixels(pixels: Pixels, dpi_across: float, dpi_down: float) -> Pixels:
    """A fax is stretched to the finer of its two resolutions."""
    finest = max(dpi_across, dpi_down)
    if not limits.SQUARE_PIXEL_ASPECT < finest / min(dpi_across, dpi_down) < limits.MAX_PIXEL_ASPECT:
        return pixels
    across = finest / dpi_across
    down = finest / dpi_down
    width, height = size_of(pixels.grey)
    size = (round(width * across), round(height * down))
    limits.check_pixels(*size)
    colour = None if pixels.colour is None else cv2.resize(pixels.colour, None, fx=across, fy=down)
    return Pixels(cv2.resize(pixels.grey, size), colour)
