"""Fit the weights that turn a writing's place and looks into the chance that it is a signature."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array
from edge.document.judging.candidates import lifted_among, worth_a_look
from edge.features.resize import resized
from edge.page.ink.segment import overlaps
from edge.page.sheet import Page
from edge.page.signatures import survey
from models.training.corpora import training_samples
from models.training.page import layouts
from models.training.page.looks import logistic
from models.training.page.materials import DPI, Materials, real_page
from models.training.page.pictures import pick
from models.training.page.scanning import on_paper, scanned

MADE_UP_PAGES = 250
MOST_PER_PAGE = 8
WEIGHT_DECAY = 5


def _pages(materials: Materials, rng: Generator) -> Iterator[tuple[Page, Array]]:
    """Each with its signatures' edges in pixels."""
    for corpus in ("tobacco", "papers"):
        for row, data in training_samples(corpus):
            picture, boxes = real_page(row, data)
            grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
            # The finder has seen these pages. At another size it is less sure of them, as it is of new ones.
            zoom = pick([0.85, 1.17], rng)
            yield Page(resized(grey, zoom), DPI), boxes * DPI * zoom
    for _ in range(MADE_UP_PAGES):
        sheet = pick(layouts.KINDS, rng)(materials, rng)
        boxes = np.reshape([written.edges for written in sheet.written if written.is_signature], (-1, 4))
        yield Page(scanned(on_paper(sheet)[0], sheet.dpi, rng), sheet.dpi), boxes


def labelled_clues(materials: Materials, rng: Generator) -> tuple[Array, Array]:
    """The clues of each writing that a desk would lift, and whether it is a signature."""
    clues = []
    labels = []
    for page, boxes in _pages(materials, rng):
        writings = [writing for writing in survey(page).writings if writing.clues is not None]
        for candidate in lifted_among(worth_a_look(writings, MOST_PER_PAGE)):
            x, y, width, height = candidate.writing.place
            alike, nested = overlaps(boxes, np.array([x, y, x + width, y + height]))
            is_signature = bool((alike > 0.35).any())
            if is_signature or not (nested > 0.4).any():  # a part of a signature is neither
                clues.append(candidate.clues())
                labels.append(is_signature)
    return np.array(clues), np.array(labels)


def fit_chances(materials: Materials, rng: Generator) -> Array:
    return logistic(*labelled_clues(materials, rng), WEIGHT_DECAY)
