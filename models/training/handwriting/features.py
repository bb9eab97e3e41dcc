"""Describe the training pages, and fit the codebooks and the whitening of styles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask
from edge.features.junctions import cluster
from edge.features.vlad import Codebook
from edge.judges.handwriting.hand import (
    CELL_SIDES,
    CODEBOOK_SHAPES,
    JUNCTION_CLUSTERS,
    STYLE_LENGTHS,
    hand_without_styles,
    measure_page,
    raw_styles,
)
from edge.judges.handwriting.judge import FIRM_TEXT
from edge.judges.writers.lifting import MARGIN, trimmed
from edge.judges.writers.tables import Tables
from models.training.corpora import training_samples
from models.training.handwriting.scans import grey_of, mask_of, other_day

CORPORA = ("iam", "arabic")
LABELS = np.dtype([("corpus", int), ("writer", int), ("page", int), ("view", int)])

# The views of a page. Two larger excerpts follow these.
WHOLE, OTHER_DAY, FEW_WORDS = range(3)

# In pixels.
CODEBOOK_ROWS = 400  # from the top of a page
OTHER_DAY_ROWS = 1000
EXCERPT_AREAS = (8e4, 2e5, 5e5)
SHORTEST_EXCERPT = 150

CODEBOOK_STRIDE = 20  # one in so many local shapes is used

ONE_LINE = 2500  # points of outline; only views with more are used for whitening
DAMPED_DIRECTIONS = 160
WRITER_SHARE = 0.6  # of a writer's mean style that is taken out before the directions are sought
VARIANCE_FLOOR_PARTS = 250  # a direction with under this part of all variance is hardly damped


class TrainingPage(NamedTuple):
    """The ink of one page of a corpus."""

    corpus: int
    """An index into CORPORA."""
    writer: int
    """Unique across the corpora."""
    mask: Mask


class Views(NamedTuple):
    """N views of the training pages: whole, as on another day, and in excerpts."""

    labels: Array
    """LABELS records."""
    hands: Array
    """HAND records without their styles."""
    raw_styles: dict[str, Array]


def training_pages() -> Iterator[TrainingPage]:
    """Yield the `train` pages of both corpora."""
    for index, corpus in enumerate(CORPORA):
        for row, data in training_samples(corpus):
            mask = trimmed(mask_of(grey_of(data)), MARGIN)
            yield TrainingPage(index, 1000 * index + int(row["writer"]), mask)


def fit_codebooks() -> Tables:
    """Return the clusters of junctions and the codebooks of local shapes."""
    pages = []
    for number, page in enumerate(training_pages()):
        if CORPORA[page.corpus] == "iam" and number % 2 == 0:  # it is the larger corpus
            continue
        if measured := measure_page(page.mask[:CODEBOOK_ROWS]):
            pages.append(measured)
    junctions = np.vstack([page.geometry.junctions() for page in pages])
    tables = {"junctions": cluster(junctions, JUNCTION_CLUSTERS)}
    for style in CELL_SIDES:
        descriptors = np.vstack([page.local_shapes(style)[::CODEBOOK_STRIDE].copy() for page in pages])
        tables |= Codebook.fit(descriptors, CODEBOOK_SHAPES).to_tables(style)
    return tables


def _excerpt(mask: Mask, area: float, rng: Generator) -> Mask:
    """Return a window of about `area` pixels, and never all of the page. Half of them are as on another day."""
    page_height, page_width = mask.shape
    height = min(max(round(area / page_width), SHORTEST_EXCERPT), page_height)
    widest = 0.7 * page_width if height == page_height else page_width
    width = round(min(area / height, widest))
    top = rng.integers(page_height - height + 1)
    left = rng.integers(page_width - width + 1)
    window = mask[top : top + height, left : left + width].copy()
    if window.any() and rng.random() < 0.5:
        return other_day(window, rng)
    return window


def describe_views(tables: Tables, rng: Generator) -> Views:
    """Measure five views of each training page, with the codebooks in `tables`."""
    labels = []
    hands = []
    vectors = []
    for page_number, page in enumerate(training_pages()):
        masks = [page.mask, other_day(page.mask[:OTHER_DAY_ROWS], rng)]
        masks += [_excerpt(page.mask, area * rng.uniform(0.7, 1.4), rng) for area in EXCERPT_AREAS]
        for view, mask in enumerate(masks):
            measured = measure_page(mask)
            if not measured or len(measured.outline) <= FIRM_TEXT / 3:
                continue
            styles = raw_styles(measured, tables)
            labels.append((page.corpus, page.writer, page_number, view))
            hands.append(hand_without_styles(measured, styles.shapes, tables, true_size=True))
            vectors.append(styles.vectors)
    by_style = {style: np.array([of_view[style] for of_view in vectors]) for style in STYLE_LENGTHS}
    return Views(np.array(labels, LABELS), np.stack(hands), by_style)


def fit_whitening(views: Views, chosen: Mask) -> Tables:
    """Return tables that damp the directions in which one writer's pages vary most, fitted on the `chosen` views.

    The directions in which all pages vary are damped too, but less.
    """
    chosen = chosen & (views.hands["amount"] > ONE_LINE)
    writers = views.labels["writer"][chosen]
    same_writer = (writers[:, None] == writers).astype(np.float32)
    averaging_by_writer = same_writer / same_writer.sum(1, keepdims=True)
    tables = {}
    for style, raw in views.raw_styles.items():
        centre = raw[chosen].mean(0)
        centred = raw[chosen] - centre
        varying = centred - WRITER_SHARE * averaging_by_writer @ centred
        # There are fewer views than dimensions, so the directions are found as mixtures of views.
        all_variances, all_mixtures = np.linalg.eigh(varying @ varying.T)
        floor = all_variances.sum() / VARIANCE_FLOOR_PARTS
        variances = all_variances[-DAMPED_DIRECTIONS:]
        mixtures = all_mixtures[:, -DAMPED_DIRECTIONS:]
        damping = 1 - np.sqrt((floor + variances[0]) / (floor + variances))
        tables[f"{style}.centre"] = centre
        tables[f"{style}.common"] = (mixtures * np.sqrt(damping / variances)).T @ varying
    return tables
