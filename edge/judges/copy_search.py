"""Find the original of a copy among earlier writing. Desks and the console both search this way.

Each piece of writing has a key: a short vector of 8-bit numbers, which is nearly the same for a copy. The keys pick a
few likely originals quickly, and only those are compared stroke by stroke.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from edge.arrays import Array
from edge.store.seen import KeyBlock

MOST_COMPARED = 3  # how many of the likeliest originals are compared stroke by stroke
ANY_LIKENESS = -1.0  # the lowest cosine
_TINY = 1e-6  # keeps a key of zeros from dividing by zero


def cosines(keys: Array, key: Array) -> Array:
    """The cosine between `key` (length,) and each of `keys`, which is (count, length) or one such vector."""
    keys = keys.astype(np.float32)
    key = key.astype(np.float32)
    lengths = np.linalg.norm(keys, axis=-1) * np.linalg.norm(key)
    return np.asarray(keys @ key / (lengths + _TINY))


def numbered(keys: Sequence[bytes]) -> list[KeyBlock]:
    """Keys of one length, in the shape that `find_original` takes. Their ids are their indices."""
    if not keys:
        return []
    return [KeyBlock(ids=list(range(len(keys))), keys=b"".join(keys))]


def find_original(
    key: bytes, earlier: Iterable[KeyBlock], is_copy_of: Callable[[int], bool], least_likeness: float = ANY_LIKENESS
) -> int | None:
    """The id of the earlier writing that the writing with this key is a copy of, or None.

    `is_copy_of` is given an id and compares strokes. It is called for the few whose keys are most alike, best first,
    and never for one whose key has a cosine of `least_likeness` or less.
    """
    own_vector = np.frombuffer(key, np.int8)
    likeness_by_id: dict[int, float] = {}
    for block in earlier:
        vectors = np.frombuffer(block.keys, np.int8).reshape(len(block.ids), -1)
        likeness = cosines(vectors, own_vector)
        for index in np.argsort(-likeness)[:MOST_COMPARED]:
            likeness_by_id[block.ids[index]] = float(likeness[index])
    likeliest = sorted(likeness_by_id, key=lambda candidate: -likeness_by_id[candidate])
    for candidate in likeliest[:MOST_COMPARED]:
        if likeness_by_id[candidate] > least_likeness and is_copy_of(candidate):
            return candidate
    return None
