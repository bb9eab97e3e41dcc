"""Draw a form's fields on a blank page, with scales from which a user can read off shares of the page."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Colour
from edge.page.forms.form import Field, Form

LONGER_SIDE = 1600  # pixels
MARGIN = 48  # pixels, for the scales
GRID_STEPS = 20
GRID = (0, 120, 200, 40)
SCALE_TEXT = (70, 70, 70)
RULE_COLOURS = {
    "claimant": (20, 100, 200),
    "staff": (130, 60, 170),
    "anybody": (0, 125, 90),
    "initials": (190, 100, 0),
    "search": (190, 40, 90),
}


def draw_fields(form: Form, page: int, blank: bytes) -> Colour:
    """One page of a form. Each field carries its number in `form.fields`, counted from 1."""
    with Image.open(io.BytesIO(blank)) as stored:
        zoom = LONGER_SIDE / max(stored.size)
        width = round(stored.width * zoom)
        height = round(stored.height * zoom)
        sheet = stored.convert("RGB").resize((width, height), Image.Resampling.LANCZOS)
    picture = Image.new("RGB", (width + 2 * MARGIN, height + 2 * MARGIN), (243, 244, 246))
    picture.paste(sheet, (MARGIN, MARGIN))
    pen = ImageDraw.Draw(picture, "RGBA")
    _draw_scales(pen, width, height)
    for number, field in enumerate(form.fields, 1):
        if field.page == page:
            _draw_field(pen, number, field, width, height)
    return np.asarray(picture)


def _draw_scales(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    font = ImageFont.load_default(15)
    for step in range(GRID_STEPS + 1):
        share = step / GRID_STEPS
        x = MARGIN + share * width
        y = MARGIN + share * height
        pen.line([(x, MARGIN), (x, MARGIN + height)], GRID)
        pen.line([(MARGIN, y), (MARGIN + width, y)], GRID)
        pen.text((x, MARGIN - 8), f"{share:.2f}", SCALE_TEXT, font, anchor="mb")
        pen.text((MARGIN - 8, y), f"{share:.2f}", SCALE_TEXT, font, anchor="rm")


def _draw_field(pen: ImageDraw.ImageDraw, number: int, field: Field, page_width: int, page_height: int) -> None:
    x, y, width, height = field.box
    left = MARGIN + x * page_width
    top = MARGIN + y * page_height
    colour = RULE_COLOURS[field.rule]
    pen.rectangle((left, top, left + width * page_width, top + height * page_height), (*colour, 36), colour, width=2)
    # The font has only Latin letters; the number still finds the field in the table.
    caption = f"{number}  {field.label}" if field.label.isascii() else str(number)
    font = ImageFont.load_default(17)
    left = min(left, page_width + 2 * MARGIN - pen.textlength(caption, font) - 8)
    pen.rectangle((left, top - 22, left + pen.textlength(caption, font) + 8, top), colour)
    pen.text((left + 4, top - 11), caption, "white", font, anchor="lm")
