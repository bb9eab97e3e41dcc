"""An A4 order form that a desk can be taught, and copies of it filled in by hand."""

from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Grey
from edge.page.forms.form import Field
from edge.page.sheet import Zone
from edge.synthetic.forms import TERMS, add_code
from edge.synthetic.writing import Writer

DPI = 300
WIDTH = 2480  # pixels
HEIGHT = 3508
INK = 20  # the grey level of print

APPLICANT = Field("applicant", (0.12, 0.62, 0.4, 0.06))
WITNESS = Field("witness", (0.12, 0.73, 0.4, 0.06), rule="anybody")
CLERK = Field("clerk", (0.12, 0.84, 0.4, 0.06), rule="staff", required=False)
FIELDS = (APPLICANT, WITNESS, CLERK)
CAPTIONS = ("Signature of the applicant", "Signature of a witness", "Received by (office use)")
ENTRIES = ("Name of the applicant", "Address of the premises", "Name of the new keyholder", "Telephone")


def _entry_box(row: int) -> Zone:
    return 0.1, 0.17 + 0.055 * row, 0.8, 0.055


def _date_box(field: Field) -> Zone:
    return 0.6, field.box[1], 0.28, field.box[3]


def _edges(zone: Zone) -> tuple[int, int, int, int]:
    x, y, width, height = zone
    return round(x * WIDTH), round(y * HEIGHT), round((x + width) * WIDTH), round((y + height) * HEIGHT)


def blank_order() -> Grey:
    """The form as it is printed: a table of entries, the terms, and three lines to sign and date."""
    image = Image.new("L", (WIDTH, HEIGHT), 255)
    pen = ImageDraw.Draw(image)

    def text(x: float, y: float, words: str, points: int) -> None:
        pen.text((x, y), words, INK, ImageFont.load_default(points * DPI / 72))

    text(0.1 * WIDTH, 0.06 * HEIGHT, "Keyholder order", 26)
    text(0.1 * WIDTH, 0.115 * HEIGHT, "Form K-1. Fill in every box by hand, and sign before a witness.", 11)
    for row, entry in enumerate(ENTRIES):
        left, top, right, bottom = _edges(_entry_box(row))
        pen.rectangle((left, top, right, bottom), outline=INK, width=3)
        text(left + 15, top + 10, f"{row + 1}. {entry}", 9)
    for line, words in enumerate(TERMS):
        text(0.1 * WIDTH, (0.43 + 0.022 * line) * HEIGHT, words, 11)
    for field, caption in zip(FIELDS, CAPTIONS, strict=True):
        for zone, words in ((field.box, caption), (_date_box(field), "Date")):
            left, _, right, bottom = _edges(zone)
            pen.line((left, bottom, right, bottom), INK, 3)
            text(left, bottom + 12, words, 9)
        left, _, _, bottom = _edges(field.box)
        text(left, bottom - 75, "X", 16)
    return np.array(image)


def write_into(page: Grey, zone: Zone, ink: Grey) -> None:
    """Put writing in the middle of a zone of an A4 page, with its lowest strokes just across the bottom edge."""
    left, _, right, bottom = _edges(zone)
    x, y, width, height = cv2.boundingRect((ink < 200).view(np.uint8))
    top = bottom + DPI // 15 - height
    start = (left + right - width) // 2
    spot = page[top : top + height, start : start + width]
    np.minimum(spot, ink[y : y + height, x : x + width], out=spot)


def filled_order(signatures: Mapping[Field, Grey], writer: Writer, code: str = "") -> Grey:
    """The form with its entries and dates in this writer's hand, and with these signatures in their fields.

    `code` is added as a QR code.
    """
    page = blank_order()
    if code:
        add_code(page, code)
    for row in range(len(ENTRIES)):
        x, y, width, height = _entry_box(row)
        write_into(page, (x, y, width, 0.8 * height), writer.page(row, lines=1, width=1500))
    for field, signature in signatures.items():
        write_into(page, field.box, signature)
        write_into(page, _date_box(field), writer.row(0, words=((1, 4), (7, 2)), pitch=220))
    return page


def scanned(page: Grey, degrees: float = 0.8) -> Grey:
    """As a scanner gives it: askew, a little soft, on paper that is not quite white."""
    turn = cv2.getRotationMatrix2D((page.shape[1] / 2, page.shape[0] / 2), degrees, 0.99)
    askew = cv2.warpAffine(page, turn, page.shape[::-1], borderValue=255)
    return cv2.convertScaleAbs(cv2.GaussianBlur(askew, (0, 0), 0.6), alpha=0.92, beta=10)
