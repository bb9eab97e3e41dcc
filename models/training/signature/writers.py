"""The training writers, as trimmed ink, and which of them are kept back for the decision network."""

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

SIGNATURE_CORPORA = ("bengali", "hindi", "utsig", "dutch2009")
MOST_PIXELS = 110_000


@dataclass
class Writer:
    """Samples are relative darkness, as uint8."""

    genuine: list[Grey] = field(default_factory=list)
    forged: list[Grey] = field(default_factory=list)


def kept_back(corpus: str, writer: str) -> bool:
    """One writer in five never reaches the descriptor network."""
    return corpus in SIGNATURE_CORPORA and zlib.crc32(f"{corpus}/{writer}".encode()) % 5 == 0


def _trimmed(data: bytes, zoom: float) -> Grey | None:
    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    darkness = despeckle(relative_darkness(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)))
    darkness = cut(darkness, bounds(darkness, 4))
    if darkness.size < 300:
        return None
    shrink = min(math.sqrt(MOST_PIXELS / darkness.size), 1)
    return cv2.convertScaleAbs(
        cv2.resize(darkness, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA), alpha=255
    )


def load(cache: Path) -> dict[str, dict[str, Writer]]:
    """Writers by corpus. In `hanzi` each character of a writer stands alone, named `writer/glyph`."""
    if not cache.exists():
        corpora = {}
        for corpus in (*SIGNATURE_CORPORA, "cedar-and", "hanzi"):
            writers: dict[str, Writer] = defaultdict(Writer)
            for row, data in training_samples(corpus):
                name = f"{row['writer']}/{row['glyph']}" if corpus == "hanzi" else row["writer"]
                sample = _trimmed(data, 3 if corpus == "hanzi" else 1)
                if sample is not None and not kept_back(corpus, name):
                    (writers[name].forged if row.get("kind") == "skilled" else writers[name].genuine).append(sample)
            corpora[corpus] = {name: own for name, own in writers.items() if len(own.genuine) >= 5}
        cache.write_bytes(pickle.dumps(corpora))
    loaded: dict[str, dict[str, Writer]] = pickle.loads(cache.read_bytes())
    return loaded
