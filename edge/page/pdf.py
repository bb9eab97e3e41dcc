"""Pages of a PDF, drawn at the resolution of the scan inside."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import cv2
import pypdfium2
from pypdfium2 import raw

from edge.errors import Unreadable
from edge.page import limits
from edge.page.sheet import Page

DRAWN_DPI = 300  # for a page that is more than one scan
A4_PIXELS = 2480 * 3508
_LOCK = threading.Lock()  # PDFium is not thread-safe


@contextmanager
def _document(file: BinaryIO) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(file)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF is encrypted: save it without a password") from error
        raise Unreadable(f"The PDF is damaged: {error}") from error


def pdf_pages(file: BinaryIO) -> Iterator[Page]:
    file.seek(max(file.seek(0, io.SEEK_END) - 2048, 0))
    if b"%%EOF" not in file.read():  # PDFium would repair it, and quietly draw what is missing as blank
        raise Unreadable("The PDF is truncated")
    with _document(file) as document:
        count = len(document)
    limits.check_pages(count)
    for index in range(count):
        # Opened anew for each page, because a document keeps every image that it has read.
        with _document(file) as document:
            page = _drawn(document[index], index + 1)
        yield page


def _drawn(sheet: pypdfium2.PdfPage, number: int) -> Page:
    width, height = sheet.get_size()
    images = list(sheet.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    for image in images:
        limits.check_pixels(*image.get_px_size())
    scale = min(DRAWN_DPI / 72, math.sqrt(2 * A4_PIXELS / (width * height)))
    if len(images) == 1:
        left, bottom, right, top = images[0].get_bounds()
        if (area := (right - left) * (top - bottom)) > 0.8 * width * height:
            across, down = images[0].get_px_size()
            scale = math.sqrt(across * down / area)
    shrink = 2 if width * height * scale**2 > limits.WORKING_PIXELS else 1
    scale = scale / shrink * (1 - 1e-6)  # the size is rounded up, and one pixel more would blur the scan
    limits.check_pixels(math.ceil(width * scale), math.ceil(height * scale))
    bitmap = sheet.render(scale, rev_byteorder=True, force_bitmap_format=raw.FPDFBitmap_BGR, limit_image_cache=True)
    pixels = bitmap.to_numpy()
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    colour = None
    if (pixels[::3, ::3, 0] != pixels[::3, ::3, 2]).any():
        small = grey.size <= limits.COLOUR_PIXELS
        colour = pixels.copy() if small else cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    bitmap.close()
    return Page(grey, round(scale * 72, 1), colour, number, (shrink, shrink))
