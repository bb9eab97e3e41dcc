"""Pages of a PDF, as a viewer shows them, at the resolution of the scan inside."""

import itertools
import math
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

import cv2
import numpy as np
import pikepdf
import pypdfium2
from pypdfium2 import raw

from edge.arrays import Colour
from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.pdf.document import listed_pages, open_for_drawing, without_padding
from edge.page.files.pdf.images import check_image, layers_of, plain_pixels, size_of
from edge.page.files.pdf.resolution import POINTS_PER_INCH, Size, scale_for, visible_objects
from edge.page.files.pdf.survey import ContentWalker
from edge.page.files.pixels import Pixels
from edge.page.sheet import Page

BAND_ROWS = 444  # even, so that each band can be halved alone
SLACK_POINTS = 0.1  # by which a scan that fills the page may miss its edges


def pdf_pages(file: BinaryIO) -> Iterator[Page | Unreadable]:
    """Draw each page of a PDF. Raises Unreadable if not even the list of pages can be read."""
    file = without_padding(file)
    with listed_pages(file, limits.MAX_PAGES) as (_, described):
        for number, description in enumerate(described, 1):
            yield _page_or_fault(file, description, number)


def _page_or_fault(file: BinaryIO, description: pikepdf.Page, number: int) -> Page | Unreadable:
    try:
        # Opened anew for each page, because a document keeps every image that it has read.
        with open_for_drawing(file) as document:
            content = ContentWalker(description)
            if content.annotated:
                _draw_form_fields(document)
            return _page(document[number - 1], content, number)
    except Unreadable as error:
        return Unreadable(str(error))  # a new one, whose traceback does not keep the page's pixels alive


def _draw_form_fields(document: pypdfium2.PdfDocument) -> None:
    """PDFium draws signature fields only as part of a form. `init_forms` would skip a PDF that lost its list of
    fields when it was split or merged."""
    config = raw.FPDF_FORMFILLINFO(version=2)
    document.formenv = pypdfium2.PdfFormEnv(raw.FPDFDOC_InitFormFillEnvironment(document, config), config)


def _page(sheet: pypdfium2.PdfPage, content: ContentWalker, number: int) -> Page:
    layers = [layer for image in content.images for layer in layers_of(image)]
    for layer in layers:
        limits.check_pixels(*size_of(layer))
    width, height = sheet.get_size()
    scale = scale_for(sheet, _sizes_with_masks(content), content.annotated)
    shrink = limits.shrink_factors(round(width * scale), round(height * scale)).grey
    scale = scale / shrink * (1 - 1e-6)  # the size is rounded up, and one pixel more would blur the scan
    across = math.ceil(width * scale)
    down = math.ceil(height * scale)
    limits.check_pixels(across, down)
    pixels = plain_pixels(content.images[0]) if _is_one_plain_scan(sheet, content) else None
    if pixels is None or not np.allclose(pixels.grey.shape, (down, across), rtol=0, atol=1):
        for layer in layers:
            check_image(layer)
        pixels = _drawn(sheet, across, down)
    dpi = round(scale * POINTS_PER_INCH, 1)
    return Page(pixels.grey, dpi, pixels.colour, number, zoom=(shrink, shrink))


def _sizes_with_masks(content: ContentWalker) -> dict[Size, Size]:
    """PDFium tells an image's size but not its mask's. This finds the finer of the two by the former."""
    sizes: dict[Size, Size] = {}
    for image in content.images:
        own = size_of(image)
        sizes[own] = max([sizes.get(own, own), *map(size_of, layers_of(image))], key=math.prod)
    return sizes


def _is_one_plain_scan(sheet: pypdfium2.PdfPage, content: ContentWalker) -> bool:
    """Whether the page shows just one image, upright, whole and from edge to edge."""
    objects = list(itertools.islice(visible_objects(sheet), 2))
    if len(objects) != 1 or len(content.images) != 1 or content.annotated or sheet.get_rotation():
        return False
    image = objects[0]
    if image.type != raw.FPDF_PAGEOBJ_IMAGE or image.container or raw.FPDFPageObj_HasTransparency(image):
        return False
    is_clipped = raw.FPDFClipPath_CountPaths(raw.FPDFPageObj_GetClipPath(image)) > 0
    may_be_hidden = raw.FPDFPageObj_CountMarks(image) > 0  # in a layer that is switched off
    left, bottom, right, top = sheet.get_bbox()
    filling = (right - left, 0, 0, top - bottom, left, bottom)
    fills_the_page = np.allclose(image.get_matrix().get(), filling, rtol=0, atol=SLACK_POINTS)
    return fills_the_page and not is_clipped and not may_be_hidden


def _drawn(sheet: pypdfium2.PdfPage, across: int, down: int) -> Pixels:
    grey = np.empty((down, across), np.uint8)
    small = grey.size <= limits.COLOUR_PIXELS
    colours = []
    coloured = False
    for top, band in _bands(sheet, across, down):
        grey[top : top + len(band)] = cv2.cvtColor(band, cv2.COLOR_RGB2GRAY)
        coloured = coloured or bool((band[::3, ::3, 0] != band[::3, ::3, 2]).any())
        colours.append(band.copy() if small else cv2.resize(band, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    sheet.close()  # frees the decoded scan
    return Pixels(grey, np.vstack(colours) if coloured else None)


def _bands(sheet: pypdfium2.PdfPage, across: int, down: int) -> Iterator[tuple[int, Colour]]:
    """Drawing a colour A4 scan in one piece takes 40 MB more, and is no faster."""
    flags = raw.FPDF_ANNOT | raw.FPDF_REVERSE_BYTE_ORDER | raw.FPDF_RENDER_LIMITEDIMAGECACHE
    tops = range(0, max(down - 1, 1), BAND_ROWS)  # a last band of one row could not be halved
    for top, bottom in itertools.pairwise([*tops, down]):
        with closing(pypdfium2.PdfBitmap.new_native(across, bottom - top, raw.FPDFBitmap_BGR, True)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, across, bottom - top)
            raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, -top, across, down, 0, flags)
            if sheet.formenv:
                raw.FPDF_FFLDraw(sheet.formenv, bitmap, sheet, 0, -top, across, down, 0, flags)
            yield top, bitmap.to_numpy()
