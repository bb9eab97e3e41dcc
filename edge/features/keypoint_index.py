"""Find the pictures that share keypoints with a questioned one, without comparing it with each.

Descriptors are clustered into "words". A keypoint is compared only with those that have the same word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.keypoints import DESCRIPTOR_BITS, FULL_TURN, descriptor_bytes

KEYPOINTS_PER_WORD = 300
MOST_WORDS = 512
KMEANS_BATCH = 1024  # keypoints; small batches spare a desk's memory
MOST_COMPARED = 100_000  # pairs of keypoints for one picture, when each is looked up under one word

PARTS = DESCRIPTOR_BITS // 64  # a descriptor is compared 64 bits at a time
LIKE_BITS = 56  # the Hamming distance below which two keypoints vote
VOTE_WIDTH = 0.6 * LIKE_BITS  # the distance at which a vote has fallen to 1/e
TURN_BINS = 12

# Two keypoints in the same place of their pictures, in per cent across and down, vote more strongly.
SAME_PLACE_ACROSS = 10
SAME_PLACE_DOWN = 15
SAME_PLACE_BONUS = 4


def _unpacked_bits(keypoints: Array) -> Array:
    return np.unpackbits(descriptor_bytes(keypoints), axis=1).astype(np.float32)


def _closeness(bits: Array, vocabulary: Array) -> Array:
    """Return (N, words): scores that rank the words for each descriptor as their distances do, nearest highest."""
    closeness: Array = bits @ vocabulary.T
    closeness -= 0.5 * np.einsum("ij,ij->i", vocabulary, vocabulary)
    return closeness


def _nearest_words(closeness: Array, count: int) -> Array:
    """Return the `count` nearest words of each descriptor, end to end."""
    if count == 1:
        return closeness.argmax(axis=1)  # several times quicker
    return np.argpartition(-closeness, count - 1)[:, :count].ravel()


def _relative_places(keypoints: Array) -> Array:
    """Return int8 (N, 2): where each keypoint lies among the others, from -50 to 50 across and down."""
    places = keypoints["xy"].astype(np.float32)
    if len(places):
        places -= places.min(axis=0)
        places = 100 * places / (places.max(axis=0) + 1) - 50
    return places.astype(np.int8)


def learn_vocabulary(pictures: Sequence[Array], rng: np.random.Generator) -> Array:
    """Return float32 (words, 256): centres of the descriptors in the pictures' keypoints, by mini-batch k-means."""
    keypoints = np.concatenate(pictures)
    count = min(len(keypoints) // KEYPOINTS_PER_WORD + 1, MOST_WORDS)
    if count == 1:
        return np.zeros((1, DESCRIPTOR_BITS), np.float32)
    vocabulary = _unpacked_bits(keypoints[rng.choice(len(keypoints), count, replace=False)])
    members_so_far = np.ones((count, 1))
    batches = 8 + count // 16
    for _ in range(batches):
        batch = _unpacked_bits(keypoints[rng.integers(len(keypoints), size=KMEANS_BATCH)])
        nearest_words = _closeness(batch, vocabulary).argmax(axis=1)
        membership = (nearest_words == np.arange(count)[:, None]).astype(np.float32)
        new_members = membership.sum(axis=1, keepdims=True)
        members_so_far += new_members
        vocabulary += (membership @ batch - new_members * vocabulary) / members_so_far
    return vocabulary


def words_of(keypoints: Array, vocabulary: Array) -> Array:
    """Return uint16 (N,): the nearest word for each keypoint."""
    return np.asarray(_closeness(_unpacked_bits(keypoints), vocabulary).argmax(axis=1), np.uint16)


class _LikePairs(NamedTuple):
    questioned: Array
    """Indices of the questioned picture's keypoints."""
    entries: Array
    """Indices into the index's arrays."""
    distances: Array
    """In bits."""


class KeypointIndex:
    """An inverted file of the keypoints of many pictures. Its entries are sorted by their words."""

    def __init__(self, pictures: Sequence[Array], vocabulary: Array, words: Array) -> None:
        """Index the KEYPOINT records of each picture. `words` holds `words_of` each picture, end to end."""
        self._vocabulary = vocabulary
        self._picture_count = len(pictures)
        self._word_starts = np.r_[0, np.bincount(words, minlength=len(vocabulary)).cumsum()]
        order = np.argsort(words, kind="stable")
        sizes = [len(keypoints) for keypoints in pictures]
        self._pictures = np.repeat(np.arange(len(pictures), dtype=np.int32), sizes)[order]
        self._angles = np.concatenate([keypoints["angle"] for keypoints in pictures])[order]
        self._places = np.concatenate([_relative_places(keypoints) for keypoints in pictures])[order]
        self._bits = [
            np.concatenate([keypoints["bits"][:, part] for keypoints in pictures])[order] for part in range(PARTS)
        ]

    def _like_pairs(self, keypoints: Array, probes: int) -> _LikePairs:
        """Pair each keypoint with the like entries under its `probes` nearest words."""
        closeness = _closeness(_unpacked_bits(keypoints), self._vocabulary)
        words = _nearest_words(closeness, probes)
        questioned = np.repeat(np.arange(len(keypoints), dtype=np.int16), probes)
        sizes = self._word_starts[words + 1] - self._word_starts[words]

        # The commonest words cost most and say least. Leaving them out keeps the time level as pictures are added.
        rarest_first = np.argsort(sizes, kind="stable")
        affordable = np.searchsorted(sizes[rarest_first].cumsum(), MOST_COMPARED * probes**2) + 1
        kept = rarest_first[:affordable]
        words = words[kept]
        sizes = sizes[kept]
        questioned = questioned[kept]

        # The entries of all these words, end to end.
        offsets = self._word_starts[words] - (sizes.cumsum() - sizes)
        entries = np.repeat(offsets, sizes) + np.arange(sizes.sum())

        # The first part of the bits already rules out most pairs.
        first_bits = np.repeat(keypoints["bits"][questioned, 0], sizes)
        first_distances = np.bitwise_count(self._bits[0][entries] ^ first_bits)
        hopeful = np.flatnonzero(first_distances < LIKE_BITS // PARTS)
        questioned = np.repeat(questioned, sizes)[hopeful]
        entries = entries[hopeful]
        distances = first_distances[hopeful].astype(np.uint16)
        for part in range(1, PARTS):
            distances += np.bitwise_count(self._bits[part][entries] ^ keypoints["bits"][:, part][questioned])
        like = np.flatnonzero(distances < LIKE_BITS)
        return _LikePairs(questioned[like], entries[like], distances[like])

    def votes(self, keypoints: Array, probes: int = 1) -> Array:
        """Return for each picture the weight of the like keypoints that agree on how far it is turned.

        Each keypoint is looked up under its `probes` nearest words.
        """
        if not len(keypoints):
            return np.zeros(self._picture_count)
        questioned, entries, distances = self._like_pairs(keypoints, min(probes, len(self._vocabulary)))
        weights = np.exp(-np.square(distances / VOTE_WIDTH))
        # A keypoint that is like many, such as one on a portrait that all values share, says little.
        weights /= np.sqrt(np.bincount(questioned, weights)[questioned] + 1)
        turns = (keypoints["angle"][questioned] - self._angles[entries]).astype(np.int32) * TURN_BINS // FULL_TURN

        # Both pictures are usually cut alike, upright or upside down. That lets a worn print stand out from chance.
        upside_down = np.abs(turns - TURN_BINS // 2) < TURN_BINS // 4
        places = _relative_places(keypoints)[questioned] * np.where(upside_down, -1, 1)[:, None]
        across, down = np.abs(places - self._places[entries]).T
        weights[(across < SAME_PLACE_ACROSS) & (down < SAME_PLACE_DOWN)] *= SAME_PLACE_BONUS

        bins = self._pictures[entries] * TURN_BINS + turns
        tally = np.bincount(bins, weights, self._picture_count * TURN_BINS).reshape(-1, TURN_BINS)
        # The true turn may lie on the border between two bins.
        return np.asarray((tally + np.roll(tally, 1, axis=1)).max(axis=1))
