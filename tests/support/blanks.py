"""Blank forms that differ from each other, and fillable PDFs of them."""

import random
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.synthetic.forms import TERMS
from tests.support.pdfs import Pdf

DPI = 200
WIDTH, HEIGHT = 1654, 2338
POINTS = WIDTH * 72 / DPI, HEIGHT * 72 / DPI
SIGNED_AT = (0.1, 0.74, 0.45, 0.07)


@cache
def blank(seed):
    """An A4 page of print, with a line to sign on at the foot of SIGNED_AT."""
    chance = random.Random(seed)
    words = " ".join(TERMS).split()
    image = Image.new("L", (WIDTH, HEIGHT), 255)
    pen = ImageDraw.Draw(image)
    pen.text((160, 140), f"Form {seed}: {' '.join(chance.sample(words, 3))}", 0, ImageFont.load_default(64))
    y = 300
    while y < 0.62 * HEIGHT:
        size = chance.choice([28, 28, 32, 42])
        line = " ".join(chance.sample(words, chance.randint(4, 9)))
        pen.text((160 + chance.choice([0, 0, 90]), y), line, 0, ImageFont.load_default(size))
        y += size + chance.choice([14, 14, 60])
    pen.line([(0.1 * WIDTH, 0.81 * HEIGHT), (0.55 * WIDTH, 0.81 * HEIGHT)], 0, 2)
    pen.text((0.1 * WIDTH, 0.815 * HEIGHT), "Signature of the applicant", 0, ImageFont.load_default(26))
    return np.asarray(image)


def fillable(*fields, seed=1):
    """A one-page PDF. Each field is its type, its name and its tooltip; they stand below each other."""
    pdf = Pdf()
    page = pdf.scan(POINTS, pdf.image(blank(seed)))
    for row, (field_type, name, tooltip) in enumerate(fields):
        pdf.field(page, field_type, name, (60, 770 - 30 * row, 260, 790 - 30 * row), TU=tooltip)
    return pdf
