"""Pages of a PDF, drawn at the resolution of the scan inside."""

import io
import itertools
import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import cv2
import numpy as np
import pypdfium2
from pypdfium2 import raw

from edge.arrays import Colour
from edge.errors import Unreadable
from edge.page import limits
from edge.page.sheet import Page

DRAWN_DPI = 300  # for a page that is more than one scan
A4_PIXELS = 2480 * 3508
BAND_ROWS = 444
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


def pdf_pages(file: BinaryIO) -> Iterator[Page | Unreadable]:
    file.seek(max(file.seek(0, io.SEEK_END) - 2048, 0))
    if b"%%EOF" not in file.read():  # PDFium would repair it, and quietly draw what is missing as blank
        raise Unreadable("The PDF is truncated")
    with _document(file) as document:
        count = len(document)
    limits.check_pages(count)
    for index in range(count):
        yield _page_or_fault(file, index)


def _page_or_fault(file: BinaryIO, index: int) -> Page | Unreadable:
    try:
        # Opened anew for each page, because a document keeps every image that it has read.
        with _document(file) as document:
            return _drawn(document[index], index + 1)
    except Unreadable as error:
        return Unreadable(str(error))  # a new one, whose traceback does not keep the page's pixels alive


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
    across, down = math.ceil(width * scale), math.ceil(height * scale)
    limits.check_pixels(across, down)
    grey, colours, coloured = np.empty((down, across), np.uint8), [], False
    for top, band in _bands(sheet, across, down):
        grey[top : top + len(band)] = cv2.cvtColor(band, cv2.COLOR_RGB2GRAY)
        coloured = coloured or bool((band[::3, ::3, 0] != band[::3, ::3, 2]).any())
        small = grey.size <= limits.COLOUR_PIXELS
        colours.append(band.copy() if small else cv2.resize(band, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    sheet.close()  # frees the decoded scan
    return Page(grey, round(scale * 72, 1), np.vstack(colours) if coloured else None, number, (shrink, shrink))


def _bands(sheet: pypdfium2.PdfPage, across: int, down: int) -> Iterator[tuple[int, Colour]]:
    """Drawing a colour A4 scan in one piece takes 40 MB more, and is no faster."""
    flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_RENDER_LIMITEDIMAGECACHE
    for top, bottom in itertools.pairwise([*range(0, max(down - 1, 1), BAND_ROWS), down]):
        with closing(pypdfium2.PdfBitmap.new_native(across, bottom - top, raw.FPDFBitmap_BGR, True)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, across, bottom - top)
            raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, -top, across, down, 0, flags)
            yield top, bitmap.to_numpy()
