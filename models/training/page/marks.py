"""Things on paper that are no handwriting: stamps, logos, charts, pictures, ruling, dirt and show-through."""

import cv2
import numpy as np

from edge.arrays import Colour
from edge.features.resize import resized
from models.training.page.materials import LETTERED_HANDS
from models.training.page.pictures import clouds, overlap, pick, rotation, transformed, wobbled
from models.training.page.sheet import BLACK, PRINT_COLOURS, Field, Rgb, Sheet

STAMP_COLOURS: list[Rgb] = [(205, 40, 50), (220, 70, 80), (120, 60, 180), (50, 80, 190), (40, 40, 45), (40, 130, 90)]
RULING_COLOURS: list[Rgb] = [(140, 165, 215), (170, 190, 225), (150, 150, 150), (90, 90, 100), (225, 140, 150)]


def light_colour(sheet: Sheet) -> Rgb:
    red, green, blue = (sheet.rng.uniform(200, 245) + sheet.rng.normal(0, 14, 3)).clip(0, 255).astype(int)
    return red, green, blue


def stamp(sheet: Sheet, x: float, y: float) -> None:
    rng = sheet.rng
    side = round(rng.uniform(0.9, 1.9) * sheet.dpi)
    dark = np.zeros((side, side), np.uint8)
    middle = side // 2
    thick = max(round(rng.uniform(0.01, 0.035) * sheet.dpi), 1)
    sheet.typeface, typeface = pick(sheet.materials.typefaces, rng), sheet.typeface
    for line in range(-1, 2):
        text = sheet.set_type(length=0.72 * side / sheet.dpi, size=rng.uniform(6, 9) * side / sheet.dpi / sheet.points)
        spot, text = overlap(dark, text, side // 7, round(side * (0.43 + 0.16 * line)))
        np.maximum(spot, text, out=spot)
    sheet.typeface = typeface
    if sheet.chance(0.55):
        squash = 1 if sheet.chance(0.7) else 0.7
        for radius in (middle - thick, middle * rng.uniform(0.7, 0.95)):
            cv2.ellipse(dark, (middle, middle), (int(radius), int(radius * squash)), 0, 0, 360, 255, thick, cv2.LINE_AA)
    else:
        cv2.rectangle(dark, (side // 20, side // 5), (side - side // 20, side - side // 5), 255, thick)
    wear = rng.uniform(0.65, 1.1) + rng.uniform(0, 0.3) * clouds(dark.shape, rng.uniform(0.01, 0.2) * sheet.dpi, rng)
    dark = transformed(cv2.convertScaleAbs(dark * wear.clip(0, 1)), rotation(rng.normal(0, 18)))
    sheet.print(dark, x, y, pick(STAMP_COLOURS, rng), later=True)


def smudge(sheet: Sheet, x: float, y: float) -> None:
    rng = sheet.rng
    shape = tuple((rng.uniform([0.2, 0.3], [0.9, 1.8]) * sheet.dpi).astype(int))
    hill = np.outer(np.hanning(shape[0]), np.hanning(shape[1]))
    blot = hill * (1 + rng.uniform(0, 0.6) * clouds(shape, rng.uniform(0.02, 0.2) * sheet.dpi, rng))
    blot = ((blot - rng.uniform(0, 0.4)) * rng.lognormal(1.2, 1)).clip(0, 1) * rng.uniform(70, 255)
    sheet.print(transformed(blot.astype(np.uint8), rotation(rng.normal(0, 20))), x, y, BLACK, later=True)


def dirt(sheet: Sheet) -> None:
    """A copier's specks, and at times a fold or a streak."""
    rng = sheet.rng
    shape = tuple(np.minimum(sheet.marks.shape[:2], 3 * sheet.dpi).astype(int))
    specks = clouds(shape, rng.uniform(0.008, 0.02) * sheet.dpi, rng) - rng.uniform(1.6, 2.9)
    x, y = rng.random(2) * (np.array(sheet.marks.shape[1::-1]) - shape[::-1]) / sheet.dpi
    sheet.print((specks * 700).clip(0, 255).astype(np.uint8), x, y, BLACK, later=True)
    if sheet.chance(0.5):
        height, width = sheet.marks.shape[:2]
        at = rng.random() + rng.normal(0, 0.01, 2)
        ends = np.c_[[0, width], at * height] if sheet.chance(0.6) else np.c_[at * width, [0, height]]
        start, end = ends.astype(int)
        cv2.line(sheet.marks, start, end, [rng.uniform(60, 220)] * 3, int(rng.integers(1, 3)), cv2.LINE_AA)


def code(sheet: Sheet, x: float, y: float) -> None:
    """A two-dimensional code of any size, or a barcode."""
    rng = sheet.rng
    side = round(rng.uniform(0.22, 1.2) * sheet.dpi)
    modules = int(rng.integers(12, 34))
    shape = pick([(modules, modules), (modules, modules), (1, 90), (1, 60)], rng)
    cells = (rng.random(shape) < 0.5).astype(np.uint8) * 255
    size = (2 * side, 2 * side) if len(cells) > 1 else (4 * side, side)
    sheet.print(resized(cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST), 0.5), x, y, BLACK)


def logo(sheet: Sheet, x: float, y: float) -> None:
    """Arcs, polygons and a large word, in the even strokes of a drawing program."""
    rng = sheet.rng
    side = round(rng.uniform(0.5, 1.5) * sheet.dpi)
    dark = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(2, 6)):
        thick = pick([-1, *[max(round(side * rng.uniform(0.01, 0.07)), 1)] * 3], rng)
        if sheet.chance(0.6):
            centre = (side * rng.uniform(0.4, 0.6, 2)).astype(int).tolist()
            axes = (side * rng.uniform(0.1, 0.4, 2)).astype(int).tolist()
            arc = pick([360, rng.uniform(90, 300)], rng)
            cv2.ellipse(dark, centre, axes, rng.uniform(0, 360), 0, arc, 255, thick, cv2.LINE_AA)
        else:
            corners = rng.integers(side, size=(rng.integers(3, 6), 2)).astype(np.int32)
            cv2.drawContours(dark, [corners], 0, pick([255, 255, 0], rng), thick, cv2.LINE_AA)
    sheet.print(dark, x, y, pick([BLACK, *PRINT_COLOURS], rng))
    if sheet.chance(0.6):
        word = pick(pick(sheet.materials.typefaces, rng).phrases, rng)
        sheet.text(x + side / sheet.dpi * rng.uniform(0, 1), y + 0.1, size=rng.uniform(1.5, 3.5), label=word)


def script_logo(sheet: Sheet, x: float, y: float) -> None:
    """A firm's name or a certificate's title in bold, joined-up lettering."""
    rng = sheet.rng
    word = pick(pick(sheet.materials.hands[-LETTERED_HANDS:], rng), rng).dark
    word = resized(word, 120 / len(word))
    nib = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(rng.integers(6, 14)), int(rng.integers(2, 7))))
    word = cv2.dilate(np.pad(word, 12), nib)
    zoom = sheet.dpi * min(rng.uniform(0.3, 0.9) / len(word), 3.5 / word.shape[1])
    sheet.print(resized(word, zoom), x, y, pick([BLACK, *PRINT_COLOURS], rng))


def chart(sheet: Sheet, x: float, y: float) -> None:
    rng = sheet.rng
    width, height = rng.uniform([1.5, 1], [6, 4.5])
    dark = np.zeros((round(height * sheet.dpi), round(width * sheet.dpi)), np.uint8)
    for _ in range(rng.integers(1, 4)):
        count = pick([6, 14, 50, 200], rng)
        along = np.linspace(0, 1, count)
        values = rng.normal(0, 1, count).cumsum()
        if sheet.chance(0.4):
            values = np.sin(along * rng.uniform(3, 25)) + along * rng.normal(0, 6)
        values = 0.1 + 0.8 * (values - values.min()) / np.ptp(values)
        path = np.c_[along * dark.shape[1], values * len(dark)] * 8
        cv2.polylines(dark, [path.astype(np.int32)], False, 255, int(rng.integers(1, 4)), cv2.LINE_AA, 3)
    sheet.print(dark, x, y, pick([BLACK, *PRINT_COLOURS], rng))
    sheet.rule(x, y + height, width)
    sheet.rule(x, y, 0, height)


def scenery(sheet: Sheet, height: int, width: int) -> Colour:
    """A photograph: of a banknote where it lay, of wood, or of overlapping shapes with a furry texture."""
    rng = sheet.rng
    kind = rng.random()
    if kind < 0.35:
        return cv2.resize(pick(sheet.materials.photographs, rng), (width, height))
    picture: Colour = np.empty((height, width, 3), np.uint8)
    cv2.rectangle(picture, (0, 0), (width, height), (rng.uniform(40, 200) * np.array([1.2, 0.9, 0.7])).tolist(), -1)
    for _ in range(rng.integers(2, 30) if kind > 0.65 else 0):
        centre = rng.integers([width, height]).tolist()
        axes = (min(height, width) * rng.uniform(0.03, 0.4, 2)).astype(int).tolist()
        cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(20, 250, 3).tolist(), -1)
    grain = clouds((height, max(width // int(rng.integers(2, 30)), 2)), rng.uniform(1.5, 6), rng)
    grain = cv2.resize(cv2.convertScaleAbs(grain.clip(-3, 3), alpha=rng.uniform(3, 35), beta=170), (width, height))
    picture = cv2.multiply(picture, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB), scale=1 / 170)
    return wobbled(picture, min(height, width) / 3 + 6, rng.uniform(0, 0.05) * min(height, width), rng)


def picture(sheet: Sheet, x: float, y: float, width: float = 0, height: float = 0) -> None:
    width = width or sheet.rng.uniform(0.8, 3)
    height = height or sheet.rng.uniform(0.8, 2.5)
    sheet.paste(scenery(sheet, round(height * sheet.dpi), round(width * sheet.dpi)), x, y, sheet.dpi)


def ruling(sheet: Sheet) -> None:
    """Lined or squared paper."""
    rng = sheet.rng
    squared = sheet.chance(0.4)
    step = (rng.uniform(0.15, 0.25) if squared else rng.uniform(0.24, 0.4)) * sheet.dpi
    dark = np.zeros(sheet.printed.shape[:2], np.uint8)
    thick = max(round(rng.uniform(0.004, 0.014) * sheet.dpi), 1)
    dark[(np.arange(len(dark)) + rng.uniform(0, step)) % step < thick] = 255
    if squared:
        dark[:, (np.arange(sheet.printed.shape[1]) + rng.uniform(0, step)) % step < thick] = 255
    sheet.print(dark, 0, 0, pick(RULING_COLOURS, rng))


def security_pattern(sheet: Sheet, area: Field) -> None:
    """The tint and the fine waves of a cheque, a certificate or an identity card; or a halftone screen."""
    rng = sheet.rng
    shape = round(area.height * sheet.dpi), round(area.width * sheet.dpi)
    across = np.arange(shape[1], dtype=np.float32) / np.float32(sheet.dpi)
    down = np.arange(shape[0], dtype=np.float32)[:, None] / np.float32(sheet.dpi)
    if sheet.chance(0.3):
        pitch = rng.uniform(150, 330)
        waves = np.sin(pitch * across) * np.sin(pitch * down)
    else:
        bend = rng.uniform(2, 20) * clouds(shape, rng.uniform(0.2, 1.2) * sheet.dpi, rng)
        waves = np.sin(bend + rng.uniform(0, 150) * down)
    dark = cv2.convertScaleAbs(waves.clip(0) ** 4, alpha=rng.uniform(10, 85), beta=rng.uniform(0, 50))
    sheet.print(dark, area.x, area.y, pick(PRINT_COLOURS, rng))


def show_through(sheet: Sheet, x: float, y: float) -> None:
    """The back's signature or print: mirrored, faint and blurred."""
    rng = sheet.rng
    dark = sheet.signature(2.5, 0.8) if sheet.chance(0.6) else np.vstack([sheet.set_type(length=3)] * 4)
    dark = cv2.GaussianBlur(np.pad(dark[:, ::-1], 8), (0, 0), rng.uniform(0.007, 0.015) * sheet.dpi)
    dark = cv2.convertScaleAbs(dark, alpha=rng.uniform(15, 65) / max(int(dark.max()), 1))
    sheet.print(dark, x, y, sheet.pen_colour, later=True)


def typed_entry(sheet: Sheet, field: Field) -> None:
    """A name that was typed into the field, in any font."""
    text = pick(pick(sheet.materials.typefaces, sheet.rng).phrases, sheet.rng)
    line = sheet.set_type(text, size=sheet.rng.uniform(9, 20) / sheet.points)
    sheet.print(line, field.x + 0.1, field.y + field.height - len(line) / sheet.dpi, BLACK, later=True)
