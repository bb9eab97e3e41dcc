"""The parts that made-up forms are built from: fields, rows of fields, places to sign, paragraphs and notes."""

import cv2
import numpy as np

from models.training.page import marks
from models.training.page.materials import Writing
from models.training.page.pictures import pick, rotation, stacked, transformed
from models.training.page.sheet import Field, Sheet, Written

STYLES = ("label below", "label below", "label before", "box", "box", "comb")


def paragraph(sheet: Sheet, x: float, y: float, width: float, lines: int) -> float:
    """Print lines of text, at times on a tint. Returns where they end."""
    step = sheet.line_height() * sheet.rng.uniform(0.92, 1.2)
    if sheet.chance(0.2):
        sheet.fill(Field(x - 0.04, y - 0.02, width + 0.08, lines * step + 0.04), marks.light_colour(sheet))
    for line in range(lines):
        sheet.text(x, y + line * step, width * (sheet.rng.uniform(0.3, 1) if line == lines - 1 else 1))
    return y + lines * step


def printed_field(sheet: Sheet, field: Field, style: str, for_signing: bool) -> Field:
    """Print a field's label and its line or box. Returns the part that is left for writing."""
    rng = sheet.rng
    x, y, width, height = field
    labels = sheet.typeface.signing_labels if for_signing else sheet.typeface.other_labels
    label = pick(labels, rng)
    size = min(rng.uniform(0.8, 1.1), 10 / sheet.points)
    if style == "label before":
        start = min(sheet.text(x, y + height - sheet.line_height(size), size=size, label=label), x + 0.45 * width)
        x, width = start + 0.05, x + width - start - 0.05
    if style.startswith("label"):
        sheet.rule(x, y + height, width)
    if style == "label below":
        sheet.text(x + pick([0, 0, 0.3 * width], rng), y + height + 0.015, size=size, label=label)
    if style in ("box", "comb"):
        sheet.rule(x, y, width, height)
        sheet.text(x + 0.03, y + 0.01, size=size, label=label)
    if style == "comb":
        tick = pick([0.07, 0.18, height], rng)
        for at in np.arange(x, x + width, rng.uniform(0.16, 0.28)):
            sheet.rule(at, y + height - tick, 0, tick)
    if for_signing and sheet.chance(0.25):
        size = rng.uniform(9, 22) / sheet.points
        sheet.text(x + rng.uniform(-0.08, 0.05), y + height - sheet.line_height(size), 0, size, sheet.typeface.cross)
    elif for_signing and sheet.chance(0.15):
        arrow = np.zeros((round(rng.uniform(0.08, 0.3) * sheet.dpi), round(0.09 * sheet.dpi)), np.uint8)
        cv2.fillPoly(arrow, [np.array([[0, 0], [arrow.shape[1], len(arrow) // 2], [0, len(arrow)]])], 255, cv2.LINE_AA)
        sheet.print(arrow, x - 0.08, y + height - len(arrow) / sheet.dpi)
    return Field(x, y, width, height)


def fill_in(sheet: Sheet, field: Field, share: float = 0.75, figures: float = 0.35) -> None:
    """With the chance `share`, write in a field; at times it is typed instead."""
    if sheet.chance(0.05):
        marks.typed_entry(sheet, field)
    elif sheet.chance(share):
        sheet.write(field, sheet.chance(figures))


def entry_row(sheet: Sheet, row: Field, style: str, share: float) -> None:
    """One to three fields side by side, filled in by hand."""
    count = int(sheet.rng.integers(1, 4))
    gap = 0 if style in ("box", "comb") else 0.2
    for column in range(count):
        field = Field(row.x + column * row.width / count, row.y, row.width / count - gap, row.height)
        fill_in(sheet, printed_field(sheet, field, style, for_signing=False), share)


def signing_row(sheet: Sheet, place: Field, style: str, signed: float) -> tuple[Field, Written | None]:
    """A place to sign, with a date and a name beside it. Returns the field and the signature in it, if any."""
    rng = sheet.rng
    field = printed_field(sheet, place, style, for_signing=True)
    signature = sheet.sign(field) if sheet.chance(signed) else None
    if not signature and sheet.chance(0.15):
        marks.typed_entry(sheet, field)
    gap = 0 if style in ("box", "comb") else rng.uniform(0.03, 0.3)
    x = place.x + place.width + gap
    for figures in rng.permutation([0.65, 0.05])[: rng.integers(3)] if sheet.chance(0.5) else [0.6]:
        width = rng.uniform(0.7, 1.9)
        fill_in(sheet, printed_field(sheet, place._replace(x=x, width=width), style, False), 0.85, figures)
        x += width + gap
    if sheet.chance(0.25):
        width = rng.uniform(1.1, 2.4)
        before = place._replace(x=place.x - gap - width, width=width)
        fill_in(sheet, printed_field(sheet, before, style, for_signing=False))
    return field, signature


def note(sheet: Sheet, x: float, y: float) -> None:
    """What readers leave in a margin: a few slanting words or figures, initials, a tick, a slash or a ring."""
    rng = sheet.rng
    kind = rng.random()
    if kind < 0.6:
        sheet.hand_size, usual = rng.uniform(0.8, 1.5), sheet.hand_size
        lines = [sheet.phrase(rng.uniform(0.5, 2), sheet.chance(0.3)) for _ in range(pick([1, 1, 2, 3, 4], rng))]
        sheet.hand_size = usual
        dark = transformed(stacked(lines, rng), rotation(rng.uniform(-10, 50) * sheet.chance(0.7)))
    elif kind < 0.75:
        dark = sheet.signature(rng.uniform(0.25, 0.5), rng.uniform(0.2, 0.33))
    else:
        turn = np.linspace(0, rng.uniform(5.5, 7), 40)
        ring = np.c_[1 + np.cos(turn), 0.5 + 0.4 * np.sin(turn)]
        slash = np.array([[0, 1.5], [0.5, 0.7], [1.1, 0]])
        tick = np.array([[0, 0.4], [0.15, 0.7], [0.6, 0]])
        path = pick([ring, slash, tick, tick / 2], rng)
        path = (path + rng.normal(0, 0.015, path.shape) + 0.1) * 200
        dark = np.zeros((360, 460), np.uint8)
        cv2.polylines(dark, [path.astype(np.int32)], False, 255, 2, cv2.LINE_AA)
        dark = transformed(dark, rotation(rng.normal(0, 12)))
        dark = sheet.inked(Writing(dark, 3), rng.uniform(0.4, 1) * sheet.dpi / 200)
    sheet.add_writing(dark, x, y, is_signature=False)
