"""Find the pictures that share keypoints with a questioned one, without comparing it with each."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.features.keypoints import descriptor_bytes

_KEYPOINTS_PER_WORD = 300
_MOST_WORDS = 512
_MOST_ENTRIES = 100_000
_TURNS = 12
_NEAR = 56  # of 256 bits


def _unpacked(keypoints: Array) -> Array:
    return np.unpackbits(descriptor_bytes(keypoints), axis=1).astype(np.float32)


def _closeness(bits: Array, vocabulary: Array) -> Array:
    closeness: Array = bits @ vocabulary.T
    closeness -= 0.5 * np.einsum("ij,ij->i", vocabulary, vocabulary)
    return closeness


def _places(keypoints: Array) -> Array:
    """int8 (N, 2): where each lies among the others, from -50 to 50 across and down."""
    places = keypoints["xy"].astype(np.float32)
    if len(places):
        places -= places.min(axis=0)
        places = 100 * places / (places.max(axis=0) + 1) - 50
    return places.astype(np.int8)


def learn_vocabulary(pictures: Sequence[Array], rng: np.random.Generator) -> Array:
    """float32 (words, 256): k-means centres of the pictures' descriptors."""
    keypoints = np.concatenate(pictures)
    count = min(len(keypoints) // _KEYPOINTS_PER_WORD + 1, _MOST_WORDS)
    if count == 1:
        return np.zeros((1, 256), np.float32)
    vocabulary, seen = _unpacked(keypoints[rng.choice(len(keypoints), count, replace=False)]), np.ones((count, 1))
    for _ in range(count // 16 + 8):  # in small batches, to spare a desk's memory
        batch = _unpacked(keypoints[rng.integers(len(keypoints), size=1024)])
        members = (_closeness(batch, vocabulary).argmax(axis=1) == np.arange(count)[:, None]).astype(np.float32)
        sizes = members.sum(axis=1, keepdims=True)
        seen += sizes
        vocabulary += (members @ batch - sizes * vocabulary) / seen
    return vocabulary


def words_of(keypoints: Array, vocabulary: Array) -> Array:
    """uint16 (N,): the nearest centre for each keypoint."""
    words: Array = _closeness(_unpacked(keypoints), vocabulary).argmax(axis=1).astype(np.uint16)
    return words


class KeypointIndex:
    """An inverted file: a keypoint is compared only with those that have the same word."""

    def __init__(self, pictures: Sequence[Array], vocabulary: Array, words: Array) -> None:
        """`words` holds `words_of` each picture, end to end."""
        order = np.argsort(words, kind="stable")
        self._vocabulary, self._pictures = vocabulary, len(pictures)
        self._starts = np.r_[0, np.bincount(words, minlength=len(vocabulary)).cumsum()]
        self._owner = np.repeat(np.arange(len(pictures), dtype=np.int32), [len(own) for own in pictures])[order]
        self._angle = np.concatenate([own["angle"] for own in pictures])[order]
        self._places = np.concatenate([_places(own) for own in pictures])[order]
        self._bits = [np.concatenate([own["bits"][:, part] for own in pictures])[order] for part in range(4)]

    def votes(self, keypoints: Array, probes: int = 1) -> Array:
        """For each picture, the weight of the like keypoints that agree on how far it is turned.

        Each keypoint is looked up under its `probes` nearest words.
        """
        if not len(keypoints):
            return np.zeros(self._pictures)
        probes = min(probes, len(self._vocabulary))
        closeness = _closeness(_unpacked(keypoints), self._vocabulary)
        words = closeness.argmax(axis=1) if probes == 1 else np.argpartition(-closeness, probes - 1)[:, :probes].ravel()
        lengths = self._starts[words + 1] - self._starts[words]
        asker = np.repeat(np.arange(len(keypoints), dtype=np.int16), probes)
        # The commonest words cost most and say least. Leaving them out keeps the time level as pictures are added.
        rarest = np.argsort(lengths, kind="stable")
        rarest = rarest[: np.searchsorted(lengths[rarest].cumsum(), _MOST_ENTRIES * probes**2) + 1]
        words, lengths, asker = words[rarest], lengths[rarest], asker[rarest]
        entries = np.repeat(self._starts[words] - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        # The first quarter of the bits already rules out most.
        first = np.bitwise_count(self._bits[0][entries] ^ np.repeat(keypoints["bits"][asker, 0], lengths))
        hopeful = np.flatnonzero(first < _NEAR // 4)
        asker, entries, distance = (
            np.repeat(asker, lengths)[hopeful],
            entries[hopeful],
            first[hopeful].astype(np.uint16),
        )
        for part in (1, 2, 3):
            distance += np.bitwise_count(self._bits[part][entries] ^ keypoints["bits"][:, part][asker])
        near = np.flatnonzero(distance < _NEAR)
        asker, entries = asker[near], entries[near]
        weight = np.exp(-np.square(distance[near] / (0.6 * _NEAR)))
        # A keypoint that is like many, such as one on a portrait that all values share, says little.
        weight /= np.sqrt(np.bincount(asker, weight)[asker] + 1)
        turn = (keypoints["angle"][asker] - self._angle[entries]).astype(np.int32) * _TURNS // 256
        # Both pictures are usually cut alike, upright or upside down. That lets a worn print stand out from chance.
        ours = _places(keypoints)[asker] * np.where(np.abs(turn - _TURNS // 2) < _TURNS // 4, -1, 1)[:, None]
        across, down = np.abs(ours - self._places[entries]).T
        weight[(across < 10) & (down < 15)] *= 4
        tally = np.bincount(self._owner[entries] * _TURNS + turn, weight, self._pictures * _TURNS).reshape(-1, _TURNS)
        votes: Array = (tally + np.roll(tally, 1, axis=1)).max(axis=1)
        return votes
