"""What training pages are made of, read from the `train` splits. Ink is darkness: uint8, 0 on paper."""

import io
import json
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from edge.arrays import Array, Colour, Grey
from edge.features.ink import bounds, cut, despeckle, pen_width, relative_darkness
from edge.features.resize import resized
from edge.page.layout import SHEET_AREA
from edge.page.level import darkness
from edge.synthetic.strokes import Signer
from edge.synthetic.writing import Writer
from models.training.corpora import training_samples
from models.training.page.pictures import decoded, joined, pick, thinned, trimmed
from models.training.page.typefaces import Typeface, hand_lettering, typefaces

DPI = 200  # of real pages
WIDEST_SIGNATURE = 640  # pixels
# Every so many samples of each corpus are taken.
SIGNATURE_STEPS = {"dutch2009": 3, "utsig": 22, "hindi": 50, "bengali": 30, "svc": 7, "media": 30}
CROPS_PER_CORPUS = 500
LETTERED_HANDS = 50  # the last of the hands are set in fonts
LETTER_HEIGHT = 30  # pixels at DPI: typed letters are smaller


class Writing(NamedTuple):
    dark: Grey
    pen: float
    """The stroke width in pixels."""


class Blank(NamedTuple):
    picture: Colour
    fields: Array
    """(N, 4): x, y, width and height of its text fields, in inches."""


class RealPage(NamedTuple):
    """A scanned letter or certificate, kept as a file because hundreds of decoded ones would fill the memory."""

    file: bytes
    boxes: Array
    """(N, 4): left, top, right and bottom of its signatures, in inches."""


class RealSignature(NamedTuple):
    """The surroundings of a signature on a real page, labelled by rule as far as a rule is sure."""

    picture: Colour
    pen: Grey
    printed: Grey
    edges: Array


@dataclass
class Materials:
    signatures: list[Writing]
    crops: list[Grey]
    """More signatures, evenly from all scripts, with the pens that wrote them."""
    hands: list[list[Writing]]
    """Single words, for each writer."""
    figures: list[Writing]
    typefaces: list[Typeface]
    blanks: list[Blank]
    letters: list[RealPage]
    papers: list[RealPage]
    real_print: list[Colour]
    """Cuttings from real pages, away from their signatures."""
    real_signatures: list[RealSignature]
    photographs: list[Colour]


def _writing(dark: Grey) -> Writing:
    return Writing(dark, max(pen_width((dark / np.float32(160)).clip(0, 1)), 1))


def _signature(grey: Grey) -> Grey:
    ink = despeckle(relative_darkness(grey))
    dark = cv2.convertScaleAbs(cut(ink, bounds(ink, 2)), alpha=255) if ink.any() else np.zeros((1, 1), np.uint8)
    return resized(dark, min(WIDEST_SIGNATURE / dark.shape[1], 1))


def _words(page: Grey) -> list[Writing]:
    inked = (page < 128).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(inked, np.ones((7, 25), np.uint8)))
    words = []
    for label, (x, y, width, height, _) in enumerate(stats):
        if 90 < width < 700 and 45 < height < 160:
            box = x, y, width, height
            dark = trimmed(cut(inked, box) * (cut(labels, box) == label) * np.uint8(255))
            words.append(_writing(dark))
    return words


def _hands(rng: Generator) -> list[list[Writing]]:
    pages = [*training_samples("iam"), *list(training_samples("arabic"))[::5]]
    hands = [_words(decoded(data)) for _, data in pages]
    characters = [trimmed(_signature(resized(decoded(data), 3))) for _, data in list(training_samples("hanzi"))[::12]]
    for _ in range(12):
        hands.append([_writing(joined([pick(characters, rng) for _ in range(3)], 14)) for _ in range(10)])
    hands += [_words(Writer(seed).page(0, lines=4)) for seed in range(10_000, 10_020)]
    for _ in range(LETTERED_HANDS):
        hands.append([_writing(dark) for dark in hand_lettering(rng, 8, as_figures=False)])
    return [words for words in hands if len(words) > 3]


def real_page(row: dict[str, str], data: bytes) -> tuple[Array, Array]:
    """The page at DPI, grey or RGB, and its signatures' edges in inches."""
    image = Image.open(io.BytesIO(data))
    guess = math.sqrt(image.width * image.height / SHEET_AREA)
    across, down = (float(dpi) for dpi in image.info["dpi"]) if image.mode == "1" else (guess, guess)
    boxes = np.array([signature["box"] for signature in json.loads(row["signatures"])], float).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    pixels = decoded(data, "L" if image.mode == "1" else "RGB")
    how = cv2.INTER_AREA if across > DPI else cv2.INTER_LINEAR
    return cv2.resize(pixels, None, fx=DPI / across, fy=DPI / down, interpolation=how), boxes / ([across, down] * 2)


def _as_colour(picture: Array) -> Colour:
    return picture.copy() if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def _labelled_by_rule(page: Array, box: Array) -> RealSignature:
    """Large marks inside the box are the pen's. Small ones outside it, or in a row that leaves it, are print."""
    corner = np.maximum(box[:2] - [130, 90], 0)
    picture = _as_colour(page[corner[1] : box[3] + 90, corner[0] : box[2] + 130])
    edges = box - np.tile(corner, 2)
    solid = (darkness(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)) > 70).view(np.uint8)
    straight = cv2.morphologyEx(cv2.dilate(solid, np.ones((3, 3))), cv2.MORPH_OPEN, np.ones((1, 121)))
    straight = cv2.dilate(straight, np.ones((3, 3)))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid * (straight == 0))
    start = stats[:, :2]
    size = stats[:, 2:4]
    end = start + size
    nearly_inside = ((start > edges[:2] - 16) & (end < edges[2:] + 16)).all(1)
    inside = ((start > edges[:2] + 2) & (end < edges[2:] - 2)).all(1)
    small = size[:, 1] < LETTER_HEIGHT
    in_row = (np.abs(end[:, 1:] - end[:, 1]) < 3) & small & (size[:, 1] > 9)
    typed = small & (~inside | ((in_row.sum(1) > 5) & (in_row & ~inside).any(1)))
    written = nearly_inside & ~typed & (~small | (in_row.sum(1) < 4) & (size.max(1) > 12))
    if straight[edges[1] : edges[3] + 10].any():  # what is left of a ragged rule may cling to the strokes
        written &= ~np.isin(np.arange(len(stats)), labels[cv2.dilate(straight, np.ones((3, 3))) > 0])
    written[0] = typed[0] = False
    pen, printed = (cv2.dilate(kind[labels].view(np.uint8), np.ones((3, 3))) * 255 for kind in (written, typed))
    return RealSignature(picture, pen, printed, edges)


def _standing_free(real: RealSignature) -> Grey | None:
    """The signature's own ink, if the rule could label nearly all the ink in its box."""
    dark = darkness(cv2.cvtColor(real.picture, cv2.COLOR_RGB2GRAY))
    left, top, right, bottom = real.edges.clip(0)
    unlabelled = ((dark > 70) & (real.pen == 0) & (real.printed == 0))[top:bottom, left:right].sum()
    own = trimmed(dark & real.pen)
    filled = (own > 70).mean()
    return own if unlabelled < 0.03 * (own > 70).sum() and own.shape[1] > 150 and filled < 0.22 else None


def _print_cuttings(page: Array, boxes: Array, count: int, rng: Generator) -> list[Colour]:
    height, width = 260, 700
    cuttings = []
    for _ in range(4 * count):
        corner = rng.integers([0, 150], [max(page.shape[1] - width, 1), len(page) - height - 100])
        edges = np.r_[corner, corner + np.array([width, height])] / DPI
        near = ((edges[:2] < boxes[:, 2:] + 0.3) & (edges[2:] > boxes[:, :2] - 0.3)).all(1)
        cutting = cut(page, (corner[0], corner[1], width, height))
        if not near.any() and cutting.std() > 25:
            cuttings.append(_as_colour(cutting))
    return cuttings[:count]


def _blank(row: dict[str, str], data: bytes) -> Blank:
    picture = cv2.resize(decoded(data, "RGB"), None, fx=DPI / 300, fy=DPI / 300, interpolation=cv2.INTER_AREA)
    return Blank(picture, np.array(json.loads(row["texts"]), float).reshape(-1, 4) / 300)


def signature_crops() -> list[Grey]:
    crops = []
    for corpus in SIGNATURE_STEPS:
        samples = list(training_samples(corpus))
        crops += [_signature(decoded(data)) for _, data in samples[:: max(len(samples) // CROPS_PER_CORPUS, 1)]]
    return [dark for dark in crops if min(dark.shape) > 20]


def load(rng: Generator) -> Materials:
    """Read and prepare everything; this takes a minute or two."""
    signatures = [_signature(Signer(seed).sign(0, 240)) for seed in range(10_000, 10_300)]
    for corpus, step in SIGNATURE_STEPS.items():
        signatures += [_signature(decoded(data)) for _, data in list(training_samples(corpus))[::step]]
    pages: dict[str, list[RealPage]] = {"tobacco": [], "papers": []}
    real_print: list[Colour] = []
    real_signatures: list[RealSignature] = []
    for corpus, cuttings in (("tobacco", 1), ("papers", 4)):
        for row, data in training_samples(corpus):
            page, boxes = real_page(row, data)
            real_print += _print_cuttings(page, boxes, cuttings, rng)
            real_signatures += [_labelled_by_rule(page, box) for box in (boxes * DPI).astype(int)]
            grey = page if page.ndim == 2 else cv2.cvtColor(page, cv2.COLOR_RGB2GRAY)
            pages[corpus].append(RealPage(cv2.imencode(".png", resized(grey, 0.5))[1].tobytes(), boxes))
    # These are the only signatures in an American hand, so each counts several times.
    lifted = [dark for real in real_signatures if (dark := _standing_free(real)) is not None]
    signatures += 2 * lifted + 3 * [thinned(resized(dark, 1.5), 3) for dark in lifted]
    notes = [*list(training_samples("rial"))[::6], *list(training_samples("taka"))[::12]]
    return Materials(
        signatures=[_writing(dark) for dark in signatures if min(dark.shape) > 20],
        crops=signature_crops(),
        hands=_hands(rng),
        figures=[_writing(dark) for dark in hand_lettering(rng, 400, as_figures=True)],
        typefaces=typefaces(rng),
        blanks=[_blank(row, data) for row, data in training_samples("forms")],
        letters=pages["tobacco"],
        papers=pages["papers"],
        real_print=real_print,
        real_signatures=[real for real in real_signatures if real.pen.any()],
        photographs=[decoded(data, "RGB") for _, data in notes],
    )
