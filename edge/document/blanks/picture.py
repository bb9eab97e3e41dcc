"""Draw a form's fields on a blank page, with rulers from which a user can read off shares of the page."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Colour
from edge.page.forms.form import Field, Form

LONGER_SIDE = 1600  # pixels
MARGIN = 48  # pixels, for the rulers
RULER_FONT_SIZE = 15  # pixels
RULER_GAP = 8  # pixels between the page and the numbers of a ruler
CAPTION_FONT_SIZE = 17  # pixels
CAPTION_HEIGHT = 22  # pixels
CAPTION_PADDING = 4  # pixels
GRID_STEPS = 20
GRID_COLOUR = (0, 120, 200, 40)
RULER_COLOUR = (70, 70, 70)
MARGIN_COLOUR = (243, 244, 246)
FIELD_OPACITY = 36  # of 255
RULE_COLOURS = {
    "claimant": (20, 100, 200),
    "staff": (130, 60, 170),
    "anybody": (0, 125, 90),
    "initials": (190, 100, 0),
    "search": (190, 40, 90),
}


def draw_fields(form: Form, page: int, blank: bytes) -> Colour:
    """Draw one page of a form from its blank. Each field carries its number in `form.fields`, counted from 1."""
    with Image.open(io.BytesIO(blank)) as stored:
        zoom = LONGER_SIDE / max(stored.size)
        width = round(stored.width * zoom)
        height = round(stored.height * zoom)
        sheet = stored.convert("RGB").resize((width, height), Image.Resampling.LANCZOS)
    picture = Image.new("RGB", (width + 2 * MARGIN, height + 2 * MARGIN), MARGIN_COLOUR)
    picture.paste(sheet, (MARGIN, MARGIN))
    pen = ImageDraw.Draw(picture, "RGBA")
    _draw_rulers(pen, width, height)
    for number, field in enumerate(form.fields, 1):
        if field.page == page:
            _draw_field(pen, number, field, width, height)
    return np.asarray(picture)


def _draw_rulers(pen: ImageDraw.ImageDraw, width: int, height: int) -> None:
    font = ImageFont.load_default(RULER_FONT_SIZE)
    for step in range(GRID_STEPS + 1):
        share = step / GRID_STEPS
        x = MARGIN + share * width
        y = MARGIN + share * height
        pen.line([(x, MARGIN), (x, MARGIN + height)], GRID_COLOUR)
        pen.line([(MARGIN, y), (MARGIN + width, y)], GRID_COLOUR)
        pen.text((x, MARGIN - RULER_GAP), f"{share:.2f}", RULER_COLOUR, font, anchor="mb")
        pen.text((MARGIN - RULER_GAP, y), f"{share:.2f}", RULER_COLOUR, font, anchor="rm")


def _draw_field(pen: ImageDraw.ImageDraw, number: int, field: Field, page_width: int, page_height: int) -> None:
    x, y, width, height = field.box
    left = MARGIN + x * page_width
    top = MARGIN + y * page_height
    colour = RULE_COLOURS[field.rule]
    right = left + width * page_width
    bottom = top + height * page_height
    pen.rectangle((left, top, right, bottom), (*colour, FIELD_OPACITY), colour, width=2)

    # The font has only Latin letters; the number still finds the field in the table.
    caption = f"{number}  {field.label}" if field.label.isascii() else str(number)
    font = ImageFont.load_default(CAPTION_FONT_SIZE)
    caption_width = pen.textlength(caption, font) + 2 * CAPTION_PADDING
    caption_left = min(left, page_width + 2 * MARGIN - caption_width)
    pen.rectangle((caption_left, top - CAPTION_HEIGHT, caption_left + caption_width, top), colour)
    pen.text((caption_left + CAPTION_PADDING, top - CAPTION_HEIGHT / 2), caption, "white", font, anchor="lm")
