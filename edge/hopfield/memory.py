"""A Hopfield network by the pseudo-inverse rule, W = U (U'U)^-1 U'.

It is kept in that factored form, since W itself would have one entry for each pair of neurons.
"""

import numpy as np

from edge.arrays import Array, Mask

PATTERNS = 20  # in a memory that is built for one query, as in Tu and Yan's paper
MOST_STEPS = 8  # updates before a network that has not come to rest is stopped


def bipolar(mask: Mask) -> Array:
    """Return a mask as neuron states: +1 for ink and -1 for paper."""
    return np.where(mask, np.float32(1), np.float32(-1))


def hamming(one: Array, other: Array) -> Array:
    """Return the share of neurons that differ between two states, along the last axis."""
    return np.asarray(((one > 0) != (other > 0)).mean(axis=-1))


def passes_self_check(settled: Array, given: Array, limit: Array | float) -> Mask:
    """Tell whether at most the share `limit` of the neurons changed.

    A network that moved further has fallen into a wrong or an inverted pattern.
    """
    return hamming(settled, given) <= limit


class Memory:
    """An associative memory of P patterns with N neurons each.

    Patterns are (..., P, N) of +1 and -1, and states (..., N). Leading axes hold independent networks.
    """

    def __init__(self, patterns: Array) -> None:
        self.patterns = patterns
        overlaps = (patterns @ patterns.swapaxes(-1, -2)).astype(np.float64)
        # The pseudo-inverse, because patterns can be nearly alike.
        self._inverse_overlaps = np.linalg.pinv(overlaps, rcond=1e-6, hermitian=True).astype(np.float32)

    def mixture(self, state: Array) -> Array:
        """Return how much of each pattern the state holds, (..., P)."""
        overlaps_with_state = self.patterns @ state[..., None]
        return np.asarray(self._inverse_overlaps @ overlaps_with_state)[..., 0]

    def field(self, state: Array) -> Array:
        """Return each neuron's input, W times the state, (..., N)."""
        return np.asarray(self.mixture(state)[..., None, :] @ self.patterns)[..., 0, :]

    def settle(
        self, state: Array, free: Mask | bool = True, thresholds: Array | float = 0, steps: int = MOST_STEPS
    ) -> Array:
        """Update the `free` neurons, all at once, until nothing changes, and return the final state.

        Neurons whose state is unknown should start near 0.
        """
        for _ in range(steps):
            previous = state
            state = np.where(free, bipolar(self.field(previous) > thresholds), previous)
            if np.array_equal(state, previous):
                break
        return state


def pack(mask: Mask) -> Array:
    """Pack patterns (..., N) into 64-bit words. N must be a multiple of 64."""
    return np.packbits(mask, axis=-1).view(np.uint64)


def unpack(words: Array) -> Array:
    """Turn packed patterns into states of +1 and -1."""
    return np.unpackbits(words.view(np.uint8), axis=-1) * np.float32(2) - 1


def nearest_packed(patterns: Array, state: Array, known: Array | None = None, *, count: int) -> Array:
    """Return the indices of the `count` patterns that differ least from the state, nearest first.

    All arrays are packed. If `known` is given, only the neurons that are set in it are compared.
    """
    if known is None:
        distances = np.einsum("ij->i", np.bitwise_count(patterns ^ state), dtype=np.int32)
    else:
        # Few words hold known neurons. This loop is quickest on patterns in column order.
        distances = np.zeros(len(patterns), np.int32)
        for word in np.flatnonzero(known):
            distances += np.bitwise_count((patterns[:, word] ^ state[word]) & known[word])
    # The index is made part of the sort key to break ties, so that every processor picks the same.
    sort_keys = distances * len(patterns) + np.arange(len(patterns), dtype=np.int32)
    smallest_keys = np.sort(np.partition(sort_keys, count)[:count])
    return np.asarray(smallest_keys % len(patterns))
