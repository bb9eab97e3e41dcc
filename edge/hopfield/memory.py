"""A Hopfield network by the pseudo-inverse rule, W = U (U'U)^-1 U', kept in that factored form."""

import numpy as np

from edge.arrays import Array, Mask

PATTERNS = 20  # the size of a memory that is built for one query


def bipolar(mask: Mask) -> Array:
    return np.where(mask, np.float32(1), np.float32(-1))


def hamming(one: Array, other: Array) -> Array:
    """The share of neurons that differ, along the last axis."""
    return np.asarray(((one > 0) != (other > 0)).mean(-1))


def passes_self_check(settled: Array, given: Array, limit: float) -> Mask:
    """False where the network moved so far that it has fallen into a wrong or inverted memory."""
    return hamming(settled, given) <= limit


class Memory:
    """Patterns are (..., P, N) of +1 and -1, and states (..., N). Leading axes hold independent networks."""

    def __init__(self, patterns: Array) -> None:
        self.patterns = patterns
        overlaps = (patterns @ patterns.swapaxes(-1, -2)).astype(np.float64)
        # pinv, because references can be nearly alike.
        self._inverse = np.linalg.pinv(overlaps, rcond=1e-6, hermitian=True).astype(np.float32)

    def mixture(self, state: Array) -> Array:
        """(..., P): how much of each pattern the state holds."""
        return np.asarray(self._inverse @ (self.patterns @ state[..., None]))[..., 0]

    def field(self, state: Array) -> Array:
        return np.asarray(self.mixture(state)[..., None, :] @ self.patterns)[..., 0, :]

    def energy(self, state: Array, thresholds: Array | float = 0) -> Array:
        return np.asarray(((thresholds - self.field(state) / 2) * state).sum(-1))

    def settle(self, state: Array, free: Mask | bool = True, thresholds: Array | float = 0, steps: int = 8) -> Array:
        """Update the `free` neurons, all at once, until nothing changes. Unknown neurons start near 0."""
        for _ in range(steps):
            state, before = np.where(free, bipolar(self.field(state) > thresholds), state), state
            if np.array_equal(state, before):
                break
        return state


def pack(mask: Mask) -> Array:
    """Patterns (..., N) as 64-bit words; N is a multiple of 64."""
    return np.packbits(mask, axis=-1).view(np.uint64)


def unpack(words: Array) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=-1) * np.float32(2) - 1


def nearest_packed(patterns: Array, state: Array, known: Array | None = None, *, count: int) -> Array:
    """Which `count` packed patterns differ least from the state, counting only `known` neurons; nearest first."""
    if known is None:
        distance = np.einsum("ij->i", np.bitwise_count(patterns ^ state), dtype=np.int32)
    else:  # few words hold known neurons; quickest on patterns in column order
        distance = np.zeros(len(patterns), np.int32)
        for word in np.flatnonzero(known):
            distance += np.bitwise_count((patterns[:, word] ^ state[word]) & known[word])
    # The index breaks ties, so that every processor picks the same.
    order = distance * len(patterns) + np.arange(len(patterns), dtype=np.int32)
    return np.asarray(np.sort(np.partition(order, count)[:count]) % len(patterns))
