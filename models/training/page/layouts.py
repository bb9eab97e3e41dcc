"""Whole training pages, as the finder's view and the boxes of their signatures."""

import numpy as np
from numpy.random import Generator

from edge.page.layout import VIEW_DPI
from edge.page.level import darkness, resized
from models.training.page.compose import Sheet, pick
from models.training.page.materials import DPI, Letter, Materials

A4 = 8.27, 11.69


def _finished(sheet: Sheet, panel: tuple[float, float] | None = None) -> Letter:
    return Letter(sheet.scanned(panel), np.array(sheet.boxes).reshape(-1, 4))


def form(materials: Materials, rng: Generator) -> Letter:
    sheet, left, y = Sheet(materials, rng, VIEW_DPI, *A4), rng.uniform(0.5, 1.1), rng.uniform(1.6, 2.2)
    width, end = A4[0] - 2 * left, rng.uniform(4, 9.5)
    sheet.text(left, 0.7, size=rng.uniform(1.3, 2.6))
    sheet.emblem(rng.uniform(4, 6.5), 0.4)
    while y < end:
        kind = rng.random()
        for _ in range(rng.integers(1, 6)):
            if y > end:
                break
            if kind < 0.4:
                sheet.text(left, y - 0.15, width * rng.uniform(0.7, 1))
                y += sheet.points / 72 * 1.4
            elif kind < 0.88:
                columns = rng.integers(1, 3)
                for column in range(columns):
                    sheet.field(left + column * width / 2, y + 0.2, width / columns - 0.2)
                y += rng.uniform(0.38, 0.6)
            else:
                sheet.write(left, y + 0.2, width * rng.uniform(0.6, 1))
                y += 0.42
        y += rng.uniform(0.1, 0.5)
    for _ in range(rng.integers(1, 3)):
        y += rng.uniform(1, 1.7)
        if y < 11.2:
            first, second = rng.permutation([left, left + width / 2 + 0.1])
            sheet.signing_place(first, y, rng.uniform(2.2, 3.2))
            if sheet.chance(0.45):
                sheet.signing_place(second, y, rng.uniform(2.2, 3.2), 0.6)
            elif sheet.chance(0.7):
                sheet.rule(second, y, 2)
                sheet.text(second, y + 0.05, size=0.8)
                sheet.write(second + 0.2, y, 1.8, figures=True)
    if sheet.chance(0.4):
        sheet.note(rng.uniform(3, 6.5), rng.uniform(0, 1))
    for mark in (sheet.stamp, sheet.smudge):
        if sheet.chance(0.3):
            mark(rng.uniform(0, 7), rng.uniform(0, 10))
    return _finished(sheet, (rng.uniform(0, end), 12) if sheet.chance(0.2) else None)


def cheque(materials: Materials, rng: Generator) -> Letter:
    sheet, top, height = Sheet(materials, rng, VIEW_DPI, A4[0], 6), rng.uniform(0.3, 2), rng.uniform(3.1, 3.8)
    left, right = rng.uniform(0.2, 0.6), rng.uniform(6.6, 8)
    sheet.points, step = rng.uniform(7, 10), rng.uniform(0.3, 0.42)
    sheet.emblem(left, top + 0.05)
    for line in range(rng.integers(4)):
        sheet.text(rng.uniform(2.5, 3), top + 0.15 + 0.15 * line, rng.uniform(1, 2.5), 0.8)
    for cell in range(8 * sheet.chance(0.6)):
        sheet.rule(right - 1.7 + 0.2 * cell, top + 0.25, 0.2, 0.25)
    sheet.write(right - 1.7, top + 0.5, 1.7, figures=True)
    y = top + rng.uniform(0.85, 1.15)
    for line in range(3):
        start = sheet.text(left, y - 0.15) if line < 2 else left
        sheet.rule(start, y, right - start - rng.uniform(0, 2))
        if line != 1:
            sheet.text(right - 1.1 - line, y - 0.15, 0.9)
        if line < 2 or sheet.chance(0.3):
            sheet.write(start + rng.uniform(0.1, 2), y, rng.uniform(1.3, 3.6 + line))
        y += step
    sheet.rule(right - 1.9, y - step - 0.33, 1.9, 0.38)
    sheet.write(right - 1.6, y - step, 1.6, figures=True)
    sheet.field(left, y + 0.1, 3, 0.3)
    sheet.text(rng.uniform(1, 3), top + height - 0.85, 2.5, 0.8)
    sheet.text(1.8, top + height - 0.35, 4, 1.5)
    x, y = right - rng.uniform(0.6, 1.2), max(top + height - rng.uniform(0.75, 1.1), y + 0.45)
    for line in range(rng.integers(1, 3)):
        sheet.text(x - 0.4, y + 0.15 * line, 1, 0.85)
    if sheet.chance(0.3):
        sheet.rule(x - 1, y, 2)
    if sheet.chance(0.3):
        sheet.emblem(right + 0.1, y - 1)
    if sheet.chance(0.85):
        sheet.sign(x, y - 0.05, 2, 0.95, 0.15)
    return _finished(sheet, (top, top + height - 0.6 * sheet.chance(0.5)))


def card(materials: Materials, rng: Generator) -> Letter:
    sheet, step, ruled = Sheet(materials, rng, VIEW_DPI, A4[0], 8), rng.uniform(0.9, 1.7), rng.random()
    columns, width = rng.integers(1, 3), rng.uniform(2.6, 3.7)
    if sheet.chance(0.6):
        sheet.text(0.6, 0.3, size=1.5)
        sheet.field(0.6, 1, 5, 0.4)
    for y in np.arange(1.2 + step, 7.8, step)[: rng.integers(1, 7)]:
        for x in 0.5 + (width + 0.2) * np.arange(columns):
            if ruled < 0.6:
                sheet.rule(x, *((y, width) if ruled < 0.3 else (y - step + 0.15, width + 0.2, step)))
            if sheet.chance(0.9):
                sheet.sign(x + width / 2 + rng.normal(0, 0.2), y - rng.uniform(0, 0.3), width, step - 0.2, 0.1)
    return _finished(sheet)


def manuscript(materials: Materials, rng: Generator) -> Letter:
    sheet = Sheet(materials, rng, VIEW_DPI, *A4)
    dark = resized(pick(materials.manuscripts, rng), rng.uniform(0.7, 1) * VIEW_DPI / DPI)
    sheet.put(sheet.pen, dark, 0.2, 0.8)
    if sheet.chance(0.4):
        sheet.sign(rng.uniform(2, 6.5), len(dark) / VIEW_DPI + rng.uniform(2, 2.8))
    return _finished(sheet)


def letter(real: Letter) -> Letter:
    return Letter(darkness(255 - resized(real.dark, VIEW_DPI / DPI)), real.boxes * VIEW_DPI / DPI)


def signed_anew(real: Letter, materials: Materials, rng: Generator) -> Letter:
    """A real letter with other people's signatures, or none, in the place of its own."""
    view = letter(real)
    sheet = Sheet(materials, rng, VIEW_DPI, *np.array(view.dark.shape[::-1]) / VIEW_DPI)
    sheet.other = view.dark
    for left, top, right, bottom in view.boxes.astype(int):
        sheet.other[max(top - 1, 0) : bottom + 2, max(left - 2, 0) : right + 3] = 0
    for left, top, right, bottom in view.boxes / VIEW_DPI:
        if sheet.chance(0.88):
            sheet.sign((left + right) / 2, bottom, min(1.4 * (right - left), 3.4), 1.3 * (bottom - top), 0.25)
    for _ in range(rng.integers(1, 4)):
        spot = rng.uniform(0, [6.5, pick([2, 9.5], rng)])
        if not ((spot > view.boxes[:, :2] / VIEW_DPI - 2) & (spot < view.boxes[:, 2:] / VIEW_DPI + 0.2)).all(1).any():
            sheet.note(*spot)
    return _finished(sheet)
