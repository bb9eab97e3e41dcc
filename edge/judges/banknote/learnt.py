"""Keep what a desk has learnt from its banknotes, and learn again whenever the references change."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.keypoint_index import KeypointIndex, learn_vocabulary, words_of
from edge.features.keypoints import DESCRIPTOR_BITS
from edge.inference import Network
from edge.judges.banknote.album import Album
from edge.judges.banknote.learning import learn_decision
from edge.judges.banknote.note import TEMPLATE_VERSION, Note, keypoints_of
from edge.judges.base import Progress
from edge.runtime.worker import still_working
from edge.store.banknotes import BanknoteCache, StoredLearning
from edge.store.gallery import Gallery

RECIPE = f"{TEMPLATE_VERSION}+anfis-1"
"""Change it with the evidence or the way of learning, and every desk learns again."""

# Shares of the progress bar. The fit takes the rest.
INDEXING_SHARE = 0.05
PRACTICE_SHARE = 0.9


@dataclass(frozen=True)
class LearntNotes:
    """All that is needed to name a note's value."""

    album: Album
    anfis: Network


class _NoteReferences(NamedTuple):
    """The banknote references at one revision of the store, by position."""

    revision: int
    ids: list[int]
    values: list[str]
    keypoints: list[Array]


class NoteLearner:
    """Gives what was learnt from the present references: from memory, from the store's cache, or learnt anew."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._cache = BanknoteCache(gallery.database)
        self._loaded_revision: int | None = None
        self._learnt: LearntNotes | None = None

    def current(
        self, progress: Progress = lambda _: still_working(), patience_s: float = math.inf
    ) -> LearntNotes | None:
        """Return what is learnt, learning first if that is due, or None while no note is enrolled.

        Practice is cut short after `patience_s` seconds.
        """
        if self._loaded_revision == self._revision():
            return self._learnt
        deadline = time.monotonic() + patience_s
        self._loaded_revision = None
        self._learnt = None
        with self._cache.locked():
            references = self._references()
            stored = self._cache.get(RECIPE, references.revision)
            if references.ids and not stored:
                stored = self._learn(references, progress, deadline)
                self._cache.put(RECIPE, references.revision, stored)
        if stored:
            album = self._album(references, stored.vocabulary, stored.words)
            self._learnt = LearntNotes(album, Network(stored.anfis))
        self._loaded_revision = references.revision
        return self._learnt

    def _revision(self) -> int:
        return self._gallery.people.revision("banknote")

    def _references(self) -> _NoteReferences:
        """Read all references, and again if another process changed them meanwhile."""
        while True:
            references = _NoteReferences(self._revision(), ids=[], values=[], keypoints=[])
            for value in self._gallery.names():
                for reference_id, template in self._gallery.templates(value).items():
                    references.ids.append(reference_id)
                    references.values.append(value)
                    references.keypoints.append(keypoints_of(template))
            if references.revision == self._revision():
                return references

    def _album(self, references: _NoteReferences, vocabulary: bytes, words: bytes) -> Album:
        def load_note(position: int) -> Note:
            image = self._gallery.image(references.ids[position])
            return Note.from_file(image or b"")  # it may have been removed since

        centres = np.frombuffer(vocabulary, "<f4").reshape(-1, DESCRIPTOR_BITS)
        index = KeypointIndex(references.keypoints, centres, np.frombuffer(words, "<u2"))
        return Album(np.array(references.values), references.keypoints, index, load_note)

    def _learn(self, references: _NoteReferences, progress: Progress, deadline: float) -> StoredLearning:
        centres = learn_vocabulary(references.keypoints, np.random.default_rng(0))
        vocabulary = centres.astype("<f4").tobytes()
        words = b"".join(words_of(keypoints, centres).astype("<u2").tobytes() for keypoints in references.keypoints)
        album = self._album(references, vocabulary, words)
        anfis = learn_decision(album, lambda done: progress(INDEXING_SHARE + PRACTICE_SHARE * done), deadline)
        return StoredLearning(vocabulary, words, anfis.to_onnx())
