"""The fields of a fillable PDF, placed on its pages as they are drawn."""

import ctypes
from typing import BinaryIO

import pikepdf
import pypdfium2
from pypdfium2 import raw

from edge.page.files.pdf.document import as_list, entry, open_for_drawing, open_structure, without_padding
from edge.page.sheet import Widget, Zone

HIDDEN = 2 | 32  # an annotation's flags Hidden and NoView
MOST_ANCESTORS = 32  # a field's parents may form a loop
GRID = 10_000  # positions are measured on a page of this many units a side


def pdf_widgets(file: BinaryIO) -> list[Widget]:
    """Return every visible signature or text field. Call it only for a file whose pages could be read."""
    file = without_padding(file)
    widgets = []
    with open_structure(file) as structure, open_for_drawing(file) as document:
        for number, page in enumerate(structure.pages, 1):
            annotations = [found for found in as_list(entry(page.obj, "/Annots")) if _is_visible_widget(found)]
            if not annotations:
                continue
            sheet = document[number - 1]
            for annotation in annotations:
                field_type = _inherited(annotation, "/FT")
                if field_type not in ("/Sig", "/Tx"):
                    continue
                box = _box_on(sheet, pikepdf.Rectangle(pikepdf.Array(as_list(annotation["/Rect"]))))
                name = str(_inherited(annotation, "/T") or "")
                tooltip = str(_inherited(annotation, "/TU") or "")
                widgets.append(Widget(number, box, name, tooltip, is_signature=field_type == "/Sig"))
            sheet.close()
    return widgets


def _is_visible_widget(annotation: pikepdf.Object) -> bool:
    if entry(annotation, "/Subtype") != "/Widget" or len(as_list(entry(annotation, "/Rect"))) != 4:
        return False
    return not int(entry(annotation, "/F") or 0) & HIDDEN


def _inherited(widget: pikepdf.Object, key: str) -> pikepdf.Object | None:
    """A widget takes what it lacks from the fields above it."""
    holder: pikepdf.Object | None = widget
    for _ in range(MOST_ANCESTORS):
        value = entry(holder, key)
        if value is not None:
            return value
        holder = entry(holder, "/Parent")
    return None


def _box_on(sheet: pypdfium2.PdfPage, rectangle: pikepdf.Rectangle) -> Zone:
    """A rectangle as shares of the page, cut at its edges. PDFium applies the page's rotation and crop box."""
    first = _point_on(sheet, rectangle.llx, rectangle.lly)
    second = _point_on(sheet, rectangle.urx, rectangle.ury)
    left, right = sorted((first[0], second[0]))
    top, bottom = sorted((first[1], second[1]))
    return left / GRID, top / GRID, (right - left) / GRID, (bottom - top) / GRID


def _point_on(sheet: pypdfium2.PdfPage, x: float, y: float) -> tuple[int, int]:
    across = ctypes.c_int()
    down = ctypes.c_int()
    raw.FPDF_PageToDevice(sheet, 0, 0, GRID, GRID, 0, x, y, across, down)
    return min(max(across.value, 0), GRID), min(max(down.value, 0), GRID)
