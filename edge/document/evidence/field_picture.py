"""Draw a taught page with the verdict on each of its fields."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.arrays import Box, Colour
from edge.document.decide import outcome_of
from edge.document.findings import Finding
from edge.judges.picture import GREY, RED, fitted
from edge.page.sheet import Page
from edge.verdict import Outcome

GREEN = (20, 135, 70)
AMBER = (200, 120, 0)
COLOURS: dict[Outcome, tuple[int, int, int]] = {"match": GREEN, "suspect": RED}
# Lengths in pixels.
PAGE_WIDTH = 420
PAGE_HEIGHT = 590
LINE_HEIGHT = 20  # for each field in the list
FONT_SIZE = 15
LIST_INDENT = 8
NUMBER_GAP = 3  # between a field and its number
LONGEST_LABEL = 22  # characters


def on_page(page: Page, box: Box) -> Box:
    """Convert a box from the file's own pixels to those of `page.grey`."""
    across, down = page.zoom
    return round(box[0] / across), round(box[1] / down), round(box[2] / across), round(box[3] / down)


def _colour(finding: Finding) -> tuple[int, int, int]:
    outcome = outcome_of(finding)
    if outcome == "missing" and finding.place and not finding.place.field.required:
        return GREY
    return COLOURS.get(outcome, AMBER)


def _summary(label: str, finding: Finding) -> str:
    words = [f"{label[:LONGEST_LABEL]}:", outcome_of(finding)]
    if finding.log10_lr is not None:
        words.append(f"{finding.log10_lr:+.1f}")
    if finding.signer:
        words.append(finding.signer)
    return " ".join(words)


def page_with_fields(page: Page, findings: Sequence[Finding]) -> Colour:
    """The page with a numbered box on each field, above a list of their labels, verdicts, odds and names."""
    placed = [(finding.place, finding) for finding in findings if finding.place]
    small, zoom = fitted(page.grey, PAGE_WIDTH, PAGE_HEIGHT)
    sheet = Image.new("RGB", (PAGE_WIDTH, len(small) + LINE_HEIGHT * (len(placed) + 1)), "white")
    sheet.paste(Image.fromarray(small))
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(FONT_SIZE)
    for number, (place, finding) in enumerate(placed, 1):
        colour = _colour(finding)
        x, y, width, height = (side * zoom for side in on_page(page, place.box))
        pen.rectangle((x, y, x + width, y + height), outline=colour, width=2)
        pen.text((x - NUMBER_GAP, y), str(number), colour, font, anchor="ra")
        line = f"{number}  {_summary(place.field.label, finding)}"
        pen.text((LIST_INDENT, len(small) + LINE_HEIGHT * (number - 0.5)), line, colour, font)
    return np.asarray(sheet)
