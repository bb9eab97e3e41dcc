"""Real blank forms, filled in with real handwriting and signed with real signatures. Needs INKGATE_CORPORA."""

import json
from collections import defaultdict
from functools import cache

import cv2
import numpy as np

from edge.page.decode import read_pages
from edge.page.forms.form import Field
from models.training.corpora import samples
from tests.support.paper import buckled, put
from tests.support.scans import encoded, scaled, turned


def _grey(data):
    return next(read_pages(data)).grey


@cache
def real_blanks():
    """For each name: the blank's file, its signature field, and its manifest row."""
    blanks = {}
    for row, data in samples("forms", "dev"):
        size = np.tile(_grey(data).shape[::-1], 2)
        blanks[row["file"]] = data, Field("applicant", tuple((json.loads(row["field"]) / size).tolist())), row
    return blanks


@cache
def real_signers():
    """For each writer, the files of their `genuine` and `skilled` signatures."""
    signers = defaultdict(lambda: defaultdict(list))
    for row, data in samples("cedar", "dev"):
        signers[row["writer"]][row["kind"]].append(data)
    return signers


@cache
def _words():
    words = []
    for _, data in list(samples("iam", "dev"))[::40]:
        page = _grey(data)
        blots = cv2.dilate((page < 128).view(np.uint8), np.ones((5, 25), np.uint8))
        boxes = cv2.connectedComponentsWithStats(blots)[2]
        words += [scaled(page[y : y + h, x : x + w], 0.7) for x, y, w, h, _ in boxes if 120 < w < 400 and 50 < h < 120]
    return words


def fitted_ink(signature, name):
    """A signature's file as it is written in this form's field: smaller, but not confined to it."""
    _, _, width, height = json.loads(real_blanks()[name][2]["field"])
    grey = _grey(signature)
    x, y, across, down = cv2.boundingRect((cv2.blur(grey, (3, 3)) < 200).view(np.uint8))
    zoom = float(np.clip(min(1.7 * height / down, 0.95 * width / across), 0.65, 1))
    ink = 255 - scaled(grey[y : y + down, x : x + across], zoom)
    return 255 - cv2.convertScaleAbs(ink, alpha=1.5)


def filled_in(name, ink, rng):
    """The grey sheet with a date and some entries by hand, and with `ink`, if any, in the signature field."""
    data, _, row = real_blanks()[name]
    sheet = _grey(data).copy()
    entries = [box for box in json.loads(row["texts"]) if box[2] > 280]
    for x, y, _, height in [json.loads(row["date"]), *rng.permutation(entries)[:6]]:
        word = _words()[rng.integers(len(_words()))]
        put(sheet, word, x + 15, y + height - len(word) + 8)
    if ink is not None:
        x, y, width, height = json.loads(row["field"])
        put(
            sheet, ink, x + int(rng.uniform(0.05, 0.4) * max(width - ink.shape[1], 0)), y + height - int(0.8 * len(ink))
        )
    return sheet


def as_scanned(sheet, rng):
    """A JPEG file: buckled, askew, and now and then upside down."""
    sheet = turned(buckled(sheet, 2, int(rng.integers(99))), rng.uniform(-2, 2) + rng.choice([0, 0, 180]))
    return encoded(cv2.convertScaleAbs(cv2.GaussianBlur(sheet, (3, 3), 0.6), alpha=0.9, beta=12), "JPEG", quality=80)
