"""Whole made-up pages: forms, cheques, cards, identity cards, slips, manuscripts and cuttings."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.features.resize import resized
from models.training.page import blocks, marks
from models.training.page.materials import DPI as REAL_DPI
from models.training.page.materials import Materials
from models.training.page.pictures import pick
from models.training.page.sheet import PENS, PRINT_COLOURS, Field, Sheet, Written

DPI = 160
A4 = 8.27, 11.69


def _scatter(sheet: Sheet, often: float = 1) -> None:
    """Add stamps, notes and dirt anywhere."""
    shares = [(marks.stamp, 0.2), (marks.smudge, 0.15), (blocks.note, 0.35), (marks.show_through, 0.15)]
    for mark, share in shares:
        if sheet.chance(share * often):
            mark(sheet, *sheet.rng.uniform(0, [max(sheet.width - 1, 0.1), sheet.height]))
    if sheet.chance(0.15 * often):
        marks.dirt(sheet)
    signatures = [written for written in sheet.written if written.is_signature]
    if signatures and sheet.chance(0.15):
        corner = pick(signatures, sheet.rng).edges[2:] / sheet.dpi
        marks.stamp(sheet, *(corner - sheet.rng.uniform([0.2, 0.4], [2, 1.2])))
    if signatures and sheet.chance(0.12):
        corner = pick(signatures, sheet.rng).edges[:2] / sheet.dpi
        marks.code(sheet, *(corner - sheet.rng.uniform([0.5, -0.3], [1.4, 1.2])))


def _signing_rows(sheet: Sheet, left: float, y: float, style: str) -> float:
    """One to three places to sign, under a declaration. Returns where they end."""
    rng = sheet.rng
    tight = sheet.chance(0.6)
    if sheet.chance(0.7):
        y = blocks.paragraph(sheet, left, y, sheet.width - 2 * left, int(rng.integers(1, 5)))
    for row in range(pick([1, 1, 2, 2, 3], rng)):
        height = rng.uniform(0.25, 0.4) if tight else rng.uniform(0.4, 0.9)
        place = Field(left + pick([0, 0, rng.uniform(0.5, 1.5), rng.uniform(2, 4)], rng), y, 0, height)
        place = place._replace(width=min(rng.uniform(2.2, 4.8), sheet.width - place.x - 0.4))
        blocks.signing_row(sheet, place, style, signed=0.7 if row else 0.82)
        y += height + (0 if style in ("box", "comb") else 0.16) + (0 if tight else rng.uniform(0, 0.4))
        if sheet.chance(0.6):
            sheet.change_pen()
    return y


def form(materials: Materials, rng: Generator) -> Sheet:
    sheet = Sheet(materials, rng, DPI, A4)
    left = rng.uniform(0.4, 1.1)
    width = sheet.width - 2 * left
    style = pick(blocks.STYLES, rng)
    if sheet.chance(0.1):
        marks.security_pattern(sheet, Field(0, rng.uniform(0, 8), sheet.width, 4))
    sheet.text(left, 0.6, size=rng.uniform(1.3, 2.8))
    pick([marks.code, marks.logo, marks.logo, marks.script_logo], rng)(sheet, rng.uniform(4, 6.5), 0.2)
    y = rng.uniform(1.3, 2)
    loose = rng.exponential(0.15)
    while y < 10.8:
        kind = rng.random()
        if kind < 0.25:
            y = blocks.paragraph(sheet, left, y, width, int(rng.integers(1, 8)))
        elif kind < 0.6:
            height = rng.uniform(0.17, 0.3) if sheet.chance(0.4) else rng.uniform(0.3, 0.5)
            for _ in range(rng.integers(1, 5)):
                blocks.entry_row(sheet, Field(left, y, width, height), style, 0.7)
                y += height + (0 if style in ("box", "comb") else 0.13)
        elif kind < 0.66:
            pick([marks.picture, marks.chart, marks.logo], rng)(sheet, left + rng.uniform(0, 3), y)
            y += 2.5
        else:
            y = _signing_rows(sheet, left, y, style if sheet.chance(0.6) else pick(blocks.STYLES, rng))
        y += 0.04 + loose * rng.uniform(0, 3)
    _scatter(sheet)
    return sheet


def real_form(materials: Materials, rng: Generator) -> Sheet:
    """A real blank, filled in, with places to sign let into it."""
    blank = pick(materials.blanks, rng)
    sheet = Sheet(materials, rng, DPI, (8.5, 11))
    sheet.points = rng.uniform(6.5, 9)
    sheet.paste(blank.picture, 0, 0, REAL_DPI)
    taken = []
    for top in rng.permutation(rng.uniform([1, 6.5], [5, 9.7]))[: rng.integers(1, 3)]:
        band = Sheet(materials, rng, DPI, (8.5, 11))
        band.points, band.hand, band.hand_size = sheet.points, sheet.hand, sheet.hand_size
        band.pen_colour, band.pen_inches = sheet.pen_colour, sheet.pen_inches
        bottom = _signing_rows(band, 0.5, top, pick(blocks.STYLES[:-1], rng))
        rows = slice(round((top - 0.03) * DPI), round((bottom + 0.03) * DPI))
        sheet.printed[rows] = band.printed[rows]
        sheet.marks[rows] = band.marks[rows]
        sheet.written += band.written
        taken.append((top - 0.2, bottom + 0.05))
    share = rng.uniform(0.15, 0.7)
    for x, y, width, height in blank.fields:
        last = sheet.written[-1].edges / DPI if sheet.written else np.zeros(4)
        crowded = last[1] < y + height < last[3] + 0.2 and last[0] < x + width and x < last[2]
        if width > 0.5 and not (crowded and sheet.chance(0.5)) and not any(top < y < bottom for top, bottom in taken):
            blocks.fill_in(sheet, Field(x, y, width, height), share, figures=0.5 if width < 1.4 else 0.1)
    _scatter(sheet, 0.5)
    return sheet


def cheque(materials: Materials, rng: Generator) -> Sheet:
    sheet = Sheet(materials, rng, DPI, (A4[0], 5))
    top = rng.uniform(0.1, 1)
    height = rng.uniform(3.1, 3.8)
    left = rng.uniform(0.2, 0.6)
    right = rng.uniform(6.6, 8)
    step = rng.uniform(0.3, 0.42)
    sheet.points = rng.uniform(7, 10)
    sheet.hand_size = rng.uniform(0.8, 1.35)
    marks.security_pattern(sheet, Field(0, top, sheet.width, height - 0.6 * sheet.chance(0.5)))
    marks.logo(sheet, left, top)
    blocks.paragraph(sheet, rng.uniform(2.5, 3), top + 0.15, rng.uniform(1, 2.5), int(rng.integers(1, 4)))
    sheet.write(blocks.printed_field(sheet, Field(right - 1.7, top + 0.2, 1.7, 0.3), "comb", False), figures=True)
    y = top + rng.uniform(0.6, 0.85)
    for line in range(3):
        field = blocks.printed_field(sheet, Field(left, y, right - left - line, step), "label before", False)
        if line < 2 or sheet.chance(0.3):
            sheet.write(field._replace(x=field.x + rng.uniform(0, 1.5), width=rng.uniform(1.5, 4.2)))
        y += step
    sheet.write(blocks.printed_field(sheet, Field(right - 1.9, y - step, 1.9, 0.38), "box", False), figures=True)
    blocks.paragraph(sheet, rng.uniform(1, 3), top + height - 1, 2.3, 2)
    sheet.text(1.8, top + height - 0.35, 4, 1.5)
    place = Field(right - 1.8, max(top + height - rng.uniform(1.3, 1.7), y + 0.1), 1.8, 0.55)
    blocks.paragraph(sheet, place.x + 0.6, place.y + place.height, 1.1, int(rng.integers(1, 3)))
    if sheet.chance(0.88):
        sheet.sign(place, plainly=0.25)
    return sheet


def _crowded(sheet: Sheet) -> Sheet:
    width = sheet.rng.uniform(0.95, 1.7)
    step = sheet.rng.uniform(0.42, 0.7)
    for y in np.arange(1, 6, step):
        for x in np.arange(0.2, sheet.width - width, width):
            sheet.add_writing(sheet.signature(width - 0.12, step - 0.12, plainly=0), x, y, is_signature=True)
    return sheet


def card(materials: Materials, rng: Generator) -> Sheet:
    """Specimen signatures in a grid or a list, or the rows of a sign-in sheet."""
    sheet = Sheet(materials, rng, DPI, A4)
    step = rng.uniform(0.45, 1) if sheet.chance(0.35) else rng.uniform(1, 2.6)
    columns = int(rng.integers(1, 4))
    if sheet.chance(0.12):  # a petition
        return _crowded(sheet)
    width = rng.uniform(6, 7.4) / max(columns, 2)
    ruled = rng.random()
    with_names = columns > 1 and sheet.chance(0.25)
    if sheet.chance(0.7):
        blocks.entry_row(sheet, Field(rng.uniform(0.5, 4), 0.4, 4, 0.4), "label before", 0.9)
    for y in np.arange(1.2, 11.3 - step, step)[: rng.integers(2, 12)]:
        for column in range(columns):
            cell = Field(0.5 + width * column, y, width, step)
            if ruled < 0.25:
                sheet.rule(cell.x, y + step, width - 0.2)
            for thickening in range(pick([1, 1, 3], rng) if ruled > 0.45 else 0):
                sheet.rule(cell.x + thickening / DPI, y + thickening / DPI, width, step)
            if with_names and column == 0:
                sheet.write(cell)
            elif sheet.chance(0.92):
                height = min(step * 0.45, rng.uniform(0.3, 0.8))
                sheet.sign(Field(cell.x + 0.2, y + (step - height) * 0.65, width - 0.4, height))
            if sheet.chance(0.3):
                sheet.change_pen()
    _scatter(sheet, 0.3)
    return sheet


def identity_card(materials: Materials, rng: Generator) -> Sheet:
    sheet = Sheet(materials, rng, DPI, (rng.uniform(3.4, 5), rng.uniform(2.2, 3.3)))
    sheet.fill(Field(0, 0, sheet.width, sheet.height), marks.light_colour(sheet))
    if sheet.chance(0.6):
        marks.security_pattern(sheet, Field(0, 0, sheet.width, sheet.height))
    heading = sheet.set_type(length=sheet.width - 0.5, size=rng.uniform(11, 18) / sheet.points)
    sheet.print(255 - np.pad(heading, 10) if sheet.chance(0.5) else heading, 0.1, 0.05, pick(PRINT_COLOURS, rng))
    marks.picture(sheet, 0.15, 0.45, 0.3 * sheet.width, 0.48 * sheet.height)
    for line in range(rng.integers(3, 7)):
        sheet.text(0.4 * sheet.width, 0.45 + 0.075 * line * sheet.height, rng.uniform(0.7, 1.9))
    if sheet.chance(0.88):
        sheet.sign(Field(pick([0.1, 0.45 * sheet.width], rng), sheet.height - 0.42, 1.4, 0.24))
    return sheet


def manuscript(materials: Materials, rng: Generator) -> Sheet:
    """A letter by hand or a mere slip, on plain, lined or squared paper."""
    sheet = Sheet(materials, rng, DPI, (rng.uniform(5, 8.3), rng.uniform(4, 8)))
    if sheet.chance(0.6):
        marks.ruling(sheet)
    step = rng.uniform(0.32, 0.5)
    y = 0.5
    for _ in range(rng.integers(10) * sheet.chance(0.6)):
        y += step
        sheet.write(Field(0.5, y - step, sheet.width - 1, step))
    if sheet.chance(0.75):
        sheet.sign(Field(rng.uniform(0.3, sheet.width - 3), y + rng.uniform(0.3, 1.2), 3, 0.5))
    _scatter(sheet, 0.5)
    return sheet


def cutting(materials: Materials, rng: Generator) -> Sheet:
    """What is handed in as a crop: a signature of any size and way up, alone or not; or something that is none."""
    sheet = Sheet(materials, rng, DPI, (3.2, 1.8))
    kind = rng.random()
    if kind > 0.88:
        sheet.text(0.1, 0.5, size=rng.uniform(10, 36) / sheet.points)
    elif kind > 0.8:
        pick([marks.logo, marks.code, marks.stamp, marks.picture, marks.picture, marks.smudge], rng)(sheet, 0.2, 0.1)
    if kind > 0.8:
        return sheet
    dark = pick(materials.crops, rng) if sheet.chance(0.7) else pick(materials.signatures, rng).dark
    if sheet.chance(0.4):
        dark = cv2.dilate(np.pad(dark, 3), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, [int(rng.integers(2, 5))] * 2))
    dark = np.ascontiguousarray(np.rot90(dark, pick([0] * 12 + [1, 2, 3], rng)))
    tallest = 0.6 if kind < 0.06 else 1.4
    dark = resized(dark, DPI * min(2.8 / dark.shape[1], tallest / len(dark), 1 / 200) * rng.uniform(0.6, 1.05))
    height, width = np.array(dark.shape) / DPI
    sheet.written.append(Written(dark, DPI // 6, DPI // 8, pick(PENS, rng), is_signature=True))
    if kind < 0.06:
        sheet.sign(Field(0.2, height + rng.uniform(0.3, 0.6), 2.6, 0.35))
    elif kind < 0.16:
        sheet.rule(rng.uniform(-0.2, 0.05), 0.12 + height * rng.uniform(0.6, 1.05), width + rng.uniform(0.35, 1))
    elif kind < 0.26:
        field = Field(0.05, 0.1, width + rng.uniform(0.3, 1), height * rng.uniform(0.75, 1.1))
        blocks.printed_field(sheet, field, pick(["label below", "box"], rng), for_signing=True)
    elif kind < 0.29:
        sheet.text(rng.uniform(0, 0.5), height + rng.uniform(0, 0.3))
    elif kind < 0.4:
        marks.code(sheet, *pick([(width + rng.uniform(0.2, 0.6), 0.1), (rng.uniform(0, 2), height + 0.2)], rng))
    return sheet


def pictures(materials: Materials, rng: Generator) -> Sheet:
    """A photograph, perhaps with a slip of paper in it, or a page of charts and logos."""
    sheet = Sheet(materials, rng, DPI, (8, 6))
    if sheet.chance(0.5):
        for mark in (marks.chart, marks.chart, marks.logo, marks.logo, marks.code):
            mark(sheet, *rng.uniform(0, [5, 4]))
        return sheet
    marks.picture(sheet, 0, 0, 8, 6)
    if sheet.chance(0.6):
        slip = Field(*rng.uniform([0.3, 0.3, 4, 2], [2, 2, 5.8, 3.8]))
        sheet.fill(slip, marks.light_colour(sheet))
        if sheet.chance(0.7):
            sheet.sign(Field(slip.x + 0.4, slip.y + slip.height / 2 - 0.3, 3.2, 0.55))
    return sheet


# Each kind of page, as often as it is drawn.
KINDS = [form] * 7 + [real_form] * 7 + [cheque] * 3 + [card, identity_card, manuscript, pictures] * 2
