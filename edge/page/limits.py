"""What one file may hold. A4 or Legal at 600 dpi and a 200-page stack lie well inside."""

from typing import NamedTuple

from edge.errors import Unreadable

MAX_BYTES = 500_000_000
MAX_PIXELS = 50_000_000
MAX_SIDE = 30_000
MAX_PAGES = 500
MAX_BATCH_BYTES = 4_000_000_000  # of a file that is split into documents
MAX_BATCH_PAGES = 10_000
MAX_MARKS = 200_000  # strokes, fills, runs of text and images on a PDF page; PDFium keeps about 400 bytes for each
MAX_DRAWING_BYTES = 16_000_000  # of a PDF page's drawing instructions, unpacked
MAX_STRIP_BYTES = 160_000_000  # of one compressed strip of a colour TIFF, unpacked
MOST_WHOLE_PIXELS = 11_000_000  # Legal at 300 dpi; a larger colour image is decoded in bands, to save memory
WORKING_PIXELS = 18_000_000  # a larger scan is halved: 600 dpi A4 becomes 300 dpi
SQUARE_PIXEL_ASPECT = 1.01  # up to this, pixels count as square
MAX_PIXEL_ASPECT = 4.5  # of a fax; more unequal pixels are no scan's
COLOUR_PIXELS = 4_500_000  # above this, colour is kept at half the size of grey


class ShrinkFactors(NamedTuple):
    """By how much the two pictures of a scan are reduced while they are decoded."""

    grey: int
    colour: int


def check_pixels(width: int, height: int, most: int = MAX_PIXELS) -> None:
    """Raise Unreadable for a page with more than `most` pixels, or with too long a side."""
    if width * height > most or max(width, height) > MAX_SIDE:
        raise Unreadable(
            f"The page has {width} x {height} pixels; the limit is {most // 10**6} million, and {MAX_SIDE} a side"
        )


def check_bytes(size: int, most: int) -> None:
    """Raise Unreadable for a file of more than `most` bytes."""
    if size > most:
        raise Unreadable(f"The file has {size // 10**6} MB; the limit is {most // 10**6} MB")


def check_pages(count: int, most: int) -> None:
    """Raise Unreadable for a file of more than `most` pages."""
    if count > most:
        raise Unreadable(f"The file has more than {most} pages")


def shrink_factors(width: int, height: int) -> ShrinkFactors:
    """Return the factors for a scan of this size."""
    grey = 2 if width * height > WORKING_PIXELS else 1
    grey_pixels = width * height / grey**2
    return ShrinkFactors(grey, colour=2 * grey if grey_pixels > COLOUR_PIXELS else grey)


def too_many_pixels() -> Unreadable:
    """Return the error for a page that Pillow refuses before its size can be checked."""
    return Unreadable(f"The page is past the limit of {MAX_PIXELS // 10**6} million pixels")
