"""Training samples for the lifter: one piece of writing, close up, among print, stamps and other writing."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Grey
from edge.features.ink import harden
from edge.page.ink.planes import LIFTER_DPI, lifter_planes
from edge.page.level import darkness
from models.training.page import blocks, marks
from models.training.page.materials import DPI, Materials
from models.training.page.pictures import overlap, pick, rotation, wobbled
from models.training.page.scanning import on_paper, scanned
from models.training.page.sheet import Field, Sheet, Written

WINDOWS = [(160, 576), (192, 448), (224, 416), (256, 352)]  # height and width
REAL_SHARE = 0.05
TAUGHT_SHARE = 0.42
ZONE_SHARE = 0.1  # a field, but no blank


class Scene(NamedTuple):
    planes: Array
    truth: Array
    """(3, H, W): the pen's coverage, whether that ink is of the wanted writing, and whether other ink lies there."""
    weights: Array
    """(3, H, W): how much each of those counts."""


def _on_real_print(sheet: Sheet, place: Field) -> None:
    """A blank form, a letter or a certificate lies around the place, or runs right through it."""
    rng = sheet.rng
    if sheet.chance(0.65):
        blank = pick(sheet.materials.blanks, rng).picture
        top, left = rng.integers([80, 60], np.array(blank.shape[:2]) - [400, 800])
        sheet.paste(blank[top : top + 320, left : left + 760], 0, 0, DPI / rng.uniform(0.95, 1.25))
    else:
        sheet.paste(pick(sheet.materials.real_print, rng), rng.uniform(-0.1, 0.1), 0, DPI / rng.uniform(0.9, 1.2))
        sheet.printed[:] = cv2.convertScaleAbs(sheet.printed, alpha=1.08)
    if sheet.chance(0.75):
        sheet.fill(place._replace(x=place.x - 0.1, width=9, height=place.height + 0.1), (255, 255, 255))


def _surroundings(sheet: Sheet, place: Field, style: str) -> None:
    """Print the rows above and below the place to sign, and fill some of them in."""
    rng = sheet.rng
    pitch = place.height + (0 if style in ("box", "comb") else rng.uniform(0.1, 0.2))
    for side in (-1, 1):
        row = place._replace(y=place.y + side * pitch)
        kind = rng.random()
        if kind < 0.5:
            top = place.y - 4 * sheet.line_height() - rng.uniform(0, 0.06) if side < 0 else row.y
            blocks.paragraph(sheet, -0.2, top, sheet.width + 0.4, 4)
        elif kind < 0.7:
            blocks.entry_row(sheet, row._replace(x=place.x - rng.uniform(0, 1), width=5), style, 0.8)
        elif kind < 0.86:
            if sheet.chance(0.5):
                sheet.change_pen()
            blocks.signing_row(sheet, row, style, 0.8)


def _composed(materials: Materials, rng: Generator, size: tuple[float, float]) -> tuple[Sheet, Field, Written | None]:
    """A sheet of this size that shows all or a part of one field, and the writing that belongs to that field."""
    sheet = Sheet(materials, rng, LIFTER_DPI, size, in_colour=True)
    width = rng.uniform(1.6, 3) if sheet.chance(0.75) else rng.uniform(3, 5.5)
    height = rng.uniform(0.22, 0.42) if sheet.chance(0.75) else rng.uniform(0.42, 0.9)
    x = rng.uniform(min(size[0] - width - 0.7, -0.1) if width < 3 else -0.8, 0.45)
    place = Field(x, (size[1] - height) / 2 + rng.normal(0.08, 0.08), width, height)
    style = pick(blocks.STYLES, rng)
    ground = rng.random()
    if ground < 0.35:
        _on_real_print(sheet, place)
    elif ground < 0.43:
        marks.ruling(sheet)
    elif ground < 0.52:
        marks.security_pattern(sheet, Field(0, 0, *size))
    if ground > 0.5 or sheet.chance(0.2):
        _surroundings(sheet, place, style)
    own: Written | None
    if sheet.chance(0.12):  # bare paper
        field, own = place, sheet.sign(place)
    else:
        field, own = blocks.signing_row(sheet, place, style, signed=0.88)
    if own and sheet.chance(0.15):  # the date follows on the same line
        sheet.write(field._replace(x=own.edges[2] / sheet.dpi + rng.uniform(0.05, 0.4), width=1.1), figures=True)
    if not own and sheet.chance(0.3):  # initials, or a name in plain writing
        own = sheet.sign(field._replace(width=0.55, height=0.15)) if sheet.chance(0.6) else sheet.write(field)
    if own and sheet.chance(0.12):
        marks.stamp(sheet, *(rng.uniform(own.edges[:2], own.edges[2:]) / sheet.dpi - 0.7))
    extras = [(marks.stamp, 0.08), (marks.smudge, 0.03), (marks.code, 0.015), (marks.logo, 0.03), (marks.chart, 0.02)]
    for mark, share in [*extras, (marks.picture, 0.01), (marks.show_through, 0.05)]:
        if sheet.chance(share):
            mark(sheet, rng.uniform(-0.7, size[0] - 0.3), rng.uniform(-0.8, size[1] - 0.5))
    if sheet.chance(0.12):
        marks.dirt(sheet)
    return sheet, field, own


def _coverage(shape: tuple[int, ...], writings: list[Written]) -> Grey:
    layer = np.zeros(shape[:2], np.uint8)
    for written in writings:
        spot, dark = overlap(layer, written.dark, written.left, written.top)
        np.maximum(spot, dark, out=spot)
    return layer


def _roughly(edges: Array, rng: Generator) -> Array:
    """The box as the finder would give it: a little off, and at times short of one end."""
    size = np.tile(edges[2:] - edges[:2], 2)
    error = rng.normal(0, 0.04, 4) * size + rng.normal(0, 4, 4) + [-5, -5, 5, 5]
    if rng.random() < 0.3:
        side = rng.integers(4)
        error[side] += rng.uniform(-0.1, 0.28) * size[side] * (1 if side < 2 else -1)
    return np.asarray(edges + error)


def _as_taught(printed: Array, rng: Generator) -> Grey:
    """The blank as the desk has it: drawn from a PDF or scanned, and aligned to within a pixel or so."""
    blank = scanned(printed, LIFTER_DPI, rng) if rng.random() < 0.25 else printed
    blank = blank if blank.ndim == 2 else cv2.cvtColor(blank, cv2.COLOR_RGB2GRAY)
    return wobbled(blank, 250, rng.uniform(0.1, 0.6) if rng.random() < 0.85 else 1.3, rng)


def _planes(picture: Array, blank: Grey | None, edges: Array, is_field: bool) -> Array:
    if picture.ndim == 2:
        return lifter_planes(picture, None, blank, edges, is_field)
    # A desk keeps the colour of a large scan at half its size.
    colour = cv2.GaussianBlur(picture, (3, 3), 0.6)
    return lifter_planes(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), colour, blank, edges, is_field)


def _weights(dark: Array, pen: Array) -> Array:
    """Paper far from any ink is easy, and counts little."""
    near_ink = cv2.dilate(np.maximum(dark, pen), np.ones((3, 3))) > 0.12
    near_pen = cv2.dilate(pen, np.ones((7, 7))) > 0.3
    return np.array([0.05 + 0.6 * near_ink + 0.6 * near_pen, 0.5 * (pen > 0.2), 0.02 + 0.12 * near_ink], np.float32)


def _made_up(materials: Materials, rng: Generator, shape: tuple[int, int]) -> Scene:
    while True:
        sheet, field, own = _composed(materials, rng, (shape[1] / LIFTER_DPI, shape[0] / LIFTER_DPI))
        if not own or sheet.chance(0.1) or _coverage(shape, [own]).sum() > 0.8 * own.dark.sum():
            break
    mode = rng.random()
    is_field = mode < TAUGHT_SHARE + ZONE_SHARE
    edges = np.r_[field[:2], np.add(field[:2], field[2:])] * LIFTER_DPI + rng.normal(0, 4, 4)
    if sheet.chance(0.15):  # people draw a field smaller than the signatures in it
        edges += np.tile(edges[2:] - edges[:2], 2) * rng.uniform(0, 0.25, 4) * [1, 1, -1, -0.3]
    if not is_field:
        middles = [(written, (written.edges[:2] + written.edges[2:]) / 2) for written in sheet.written]
        in_view = [written for written, middle in middles if ((middle > 0) & (middle < shape[::-1])).all()]
        own = pick(in_view, rng) if in_view and (not own or sheet.chance(0.12)) else own
        edges = _roughly(own.edges, rng) if own else edges
    # The writing is laid on print that is a little askew, so that its rules are not all exactly level.
    if sheet.chance(0.7):
        turn: Array = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), rng.normal(0, 0.4 if is_field else 1.2), 1)
        turn[:, 2] += rng.random(2)
        sheet.printed = cv2.warpAffine(sheet.printed, turn, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    paper, bare = on_paper(sheet)
    blank = _as_taught(sheet.printed, rng) if mode < TAUGHT_SHARE else None
    planes = _planes(scanned(paper, LIFTER_DPI, rng), blank, edges, is_field)
    pen = harden(_coverage(shape, sheet.written) / np.float32(235))
    wanted = _coverage(shape, [own] if own else []) > 40
    other = darkness(cv2.cvtColor(bare, cv2.COLOR_RGB2GRAY)) > 90 if bare.min() < 170 else np.zeros(shape)
    return Scene(planes, np.array([pen, wanted, other], np.float32), _weights(planes[0], pen))


def _real(materials: Materials, rng: Generator, shape: tuple[int, int]) -> Scene:
    """A signature on a real letter. Ink that the rule could not label does not count."""
    real = pick(materials.real_signatures, rng)
    linear = rotation(rng.normal(0, 1)) * rng.uniform(0.9, 1.1)
    middle = (real.edges[:2] + real.edges[2:]) / 2 + rng.normal(0, [40, 15])
    matrix = np.c_[linear, np.array(shape[::-1]) / 2 - linear @ middle]
    picture = cv2.warpAffine(real.picture, matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    written, printed = (cv2.warpAffine(layer, matrix, shape[::-1]) > 127 for layer in (real.pen, real.printed))
    edges = (real.edges.reshape(2, 2) @ linear.T + matrix[:, 2]).ravel()
    planes = _planes(picture, None, _roughly(edges, rng), is_field=False)
    pen = harden(planes[0] * 1.15) * written
    known = written | printed | (planes[0] < 0.1)
    truth = np.array([pen, written, printed & (planes[0] > 0.35)], np.float32)
    return Scene(planes, truth, 0.6 * _weights(planes[0], pen) * known)


def batch(materials: Materials, rng: Generator, count: int) -> list[Scene]:
    """Scenes of one shape."""
    shape = pick(WINDOWS, rng)
    return [(_real if rng.random() < REAL_SHARE else _made_up)(materials, rng, shape) for _ in range(count)]
