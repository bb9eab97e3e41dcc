"""The training writers as trimmed ink, and which of them are kept back for the decision network."""

import math
import pickle
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from edge.arrays import Grey
from edge.features.ink import bounds, cut, despeckle, relative_darkness
from models.training.corpora import training_samples

SIGNATURE_CORPORA = ("bengali", "hindi", "utsig", "dutch2009", "svc")  # those with skilled forgeries
# In these, many hands write the same texts. The column names the text, where there are several.
TEXT_COLUMNS = {"media": "name", "hanzi": "glyph", "cedar-and": ""}
ZOOMS = {"hanzi": 3}  # its characters are 64 pixels across
KEPT_BACK_ONE_IN = 5
MOST_PIXELS = 110_000
FEWEST_PIXELS = 300
FEWEST_SAMPLES = 4


@dataclass
class Writer:
    """One hand writing one text. Samples are relative darkness, as uint8."""

    text: str = ""
    genuine: list[Grey] = field(default_factory=list)
    sittings: list[str] = field(default_factory=list)
    """The day or medium of each genuine sample; empty strings where the corpus does not tell."""
    forged: list[Grey] = field(default_factory=list)


Corpora = dict[str, list[Writer]]


def kept_back(corpus: str, writer: str) -> bool:
    """Whether this writer is one of those who never reach the descriptor network."""
    return corpus in SIGNATURE_CORPORA and zlib.crc32(f"{corpus}/{writer}".encode()) % KEPT_BACK_ONE_IN == 0


def _trimmed(data: bytes, zoom: float) -> Grey | None:
    """An image file's writing without its margins, or None if it holds next to nothing."""
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    darkness = despeckle(relative_darkness(grey))
    darkness = cut(darkness, bounds(darkness, 4))
    if darkness.size < FEWEST_PIXELS:
        return None
    shrink = min(math.sqrt(MOST_PIXELS / darkness.size), 1)
    darkness = cv2.resize(darkness, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(darkness, alpha=255)


def read(corpus: str, unseen: bool = False) -> list[Writer]:
    """The writers that the descriptor network is trained on or, with `unseen`, those that are kept back."""
    writers: dict[tuple[str, str], Writer] = defaultdict(Writer)
    for row, data in training_samples(corpus):
        if kept_back(corpus, row["writer"]) != unseen:
            continue
        sample = _trimmed(data, ZOOMS.get(corpus, 1))
        if sample is None:
            continue
        text = row.get(TEXT_COLUMNS.get(corpus, ""), "")
        writer = writers[row["writer"], text]
        writer.text = text
        if row.get("kind") == "skilled":
            writer.forged.append(sample)
        else:
            writer.genuine.append(sample)
            writer.sittings.append(row.get("sitting") or row.get("medium") or "")
    return [writer for writer in writers.values() if len(writer.genuine) >= FEWEST_SAMPLES]


def load(cache: Path) -> Corpora:
    """The writers of each corpus. They are read once, and then come from the file `cache`."""
    if not cache.exists():
        cache.write_bytes(pickle.dumps({corpus: read(corpus) for corpus in (*SIGNATURE_CORPORA, *TEXT_COLUMNS)}))
    loaded: Corpora = pickle.loads(cache.read_bytes())
    return loaded
