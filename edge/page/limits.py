"""What one file may hold. A4 or Legal at 600 dpi and a 200-page stack lie well inside."""

from edge.errors import Unreadable

MAX_BYTES = 500_000_000
MAX_PIXELS = 50_000_000
MAX_SIDE = 30_000
MAX_PAGES = 500
WORKING_PIXELS = 18_000_000  # a larger scan is halved: 600 dpi A4 becomes 300 dpi
COLOUR_PIXELS = 4_500_000  # above this, colour is kept at half the size of grey


def check_pixels(width: int, height: int, most: int = MAX_PIXELS) -> None:
    if width * height > most or max(width, height) > MAX_SIDE:
        raise Unreadable(
            f"The page has {width} x {height} pixels; the limit is {most // 10**6} million, and {MAX_SIDE} a side"
        )


def check_pages(count: int) -> None:
    if count > MAX_PAGES:
        raise Unreadable(f"The file has more than {MAX_PAGES} pages")
