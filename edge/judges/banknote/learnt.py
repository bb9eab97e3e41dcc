"""Learn to tell the enrolled banknotes apart, again whenever the references change."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.keypoint_index import KeypointIndex, learn_vocabulary, words_of
from edge.inference import Network
from edge.judges.banknote.evidence import Album
from edge.judges.banknote.learning import learn_decision
from edge.judges.banknote.note import TEMPLATE_VERSION, Note, keypoints_of
from edge.judges.base import Progress
from edge.runtime.worker import still_working
from edge.store.banknotes import BanknoteCache, StoredLearning
from edge.store.gallery import Gallery

RECIPE = f"{TEMPLATE_VERSION}+anfis-1"
"""Change it with the evidence or the way of learning, and every desk learns again."""


@dataclass(frozen=True)
class LearntNotes:
    album: Album
    anfis: Network


class _References(NamedTuple):
    revision: int
    ids: list[int]
    values: list[str]
    keypoints: list[Array]


class LearntStore:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._cache = BanknoteCache(gallery.database)
        self._revision = -1
        self._learnt: LearntNotes | None = None

    def current(
        self, progress: Progress = lambda _: still_working(), patience_s: float = math.inf
    ) -> LearntNotes | None:
        """Loaded, or learnt first if that is due; None while no note is enrolled."""
        if self._revision != self.gallery.people.revision("banknote"):
            deadline, self._revision, self._learnt = time.monotonic() + patience_s, -1, None
            with self._cache.locked():
                references = self._references()
                parts = self._cache.get(RECIPE, references.revision)
                if references.ids and not parts:
                    parts = self._learn(references, progress, deadline)
            if parts:
                vocabulary, words, anfis = parts
                self._learnt = LearntNotes(self._album(references, vocabulary, words), Network(anfis))
            self._revision = references.revision
        return self._learnt

    def _references(self) -> _References:
        while True:
            found = _References(self.gallery.people.revision("banknote"), [], [], [])
            for value in self.gallery.names():
                for id_, template in self.gallery.templates(value).items():
                    found.ids.append(id_)
                    found.values.append(value)
                    found.keypoints.append(keypoints_of(template))
            if found.revision == self.gallery.people.revision("banknote"):
                return found

    def _album(self, references: _References, vocabulary: bytes, words: bytes) -> Album:
        centres = np.frombuffer(vocabulary, "<f4").reshape(-1, 256)
        return Album(
            np.array(references.values),
            references.keypoints,
            KeypointIndex(references.keypoints, centres, np.frombuffer(words, "<u2")),
            lambda position: Note.from_file(self.gallery.image(references.ids[position]) or b""),
        )

    def _learn(self, references: _References, progress: Progress, deadline: float) -> StoredLearning:
        centres = learn_vocabulary(references.keypoints, np.random.default_rng(0))
        vocabulary = centres.astype("<f4").tobytes()
        words = b"".join(words_of(own, centres).astype("<u2").tobytes() for own in references.keypoints)
        album = self._album(references, vocabulary, words)
        anfis = learn_decision(album, lambda done: progress(0.05 + 0.9 * done), deadline).to_onnx()
        learning = StoredLearning(vocabulary, words, anfis)
        self._cache.put(RECIPE, references.revision, learning)
        return learning
