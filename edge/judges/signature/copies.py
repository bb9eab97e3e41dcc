"""Tell a photocopy or paste of a signature from the same hand signing again, which never repeats exactly."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.features.canvas import frame_of, project
from edge.page.reference import from_image

HEIGHT, WIDTH = 128, 256
SAME_STROKES = 0.8  # copies overlap by 0.9 and more, two signatures of one hand by under 0.7
ALIKE_KEYS = 0.85  # a cosine that copies reach
MOST_ALIGNED = 3  # how many of the likeliest originals are compared stroke by stroke


def _sketch(ink: Ink) -> Ink:
    return project(ink, frame_of(ink), HEIGHT, WIDTH)


def _blurred(sketch: Ink, shrink: int, sigma: float) -> Ink:
    small = cv2.resize(sketch, (WIDTH // shrink, HEIGHT // shrink), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), sigma)


def key_of(ink: Ink) -> Array:
    """A coarse int8 picture that does not depend on any model."""
    coarse = np.sqrt(_blurred(_sketch(ink), 8, 0.7)).ravel()
    coarse -= coarse.mean()
    return np.asarray((coarse * (127 / max(np.abs(coarse).max(), 1e-6))).round().astype(np.int8))


def cosines(keys: Array, key: Array) -> Array:
    keys, key = keys.astype(np.float32), key.astype(np.float32)
    return np.asarray(keys @ key / (np.linalg.norm(keys, axis=-1) * np.linalg.norm(key) + 1e-6))


def likely_copies(key: bytes, keys: Sequence[bytes], least: float = ALIKE_KEYS) -> list[int]:
    """The indices of the few keys that are most like this one, best first. They are worth comparing by strokes."""
    if not keys:
        return []
    likeness = cosines(np.frombuffer(b"".join(keys), np.int8).reshape(len(keys), -1), np.frombuffer(key, np.int8))
    return [int(index) for index in np.argsort(-likeness)[:MOST_ALIGNED] if likeness[index] > least]


def overlap(one: Ink, other: Ink) -> float:
    """How well the strokes coincide after the best affine alignment, up to 1. The pens' widths hardly matter."""
    sketches, warp = [_sketch(one), _sketch(other)], np.eye(2, 3, dtype=np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    for shrink in (4, 2):
        first, second = (_blurred(sketch, shrink, 1) for sketch in sketches)
        try:
            warp = np.asarray(cv2.findTransformECC(first, second, warp, cv2.MOTION_AFFINE, until, None, 1)[1])  # type: ignore[call-overload]
        except cv2.error:  # they are too unlike to converge
            return 0
        warp[:, 2] *= 2
    sketches[1] = cv2.warpAffine(sketches[1], warp, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    # A band-pass keeps where the strokes' middles run, and drops how wide they are.
    first, second = (_blurred(sketch, 1, 1.6) - _blurred(sketch, 1, 3.2) for sketch in sketches)
    return float(cosines(first.ravel(), second.ravel()))


def same_strokes(one: Ink, other: Ink) -> bool:
    return overlap(one, other) >= SAME_STROKES


def copy_key(sample: bytes) -> bytes:
    """`key_of` for a sample's image file."""
    return key_of(from_image(sample)[0]).tobytes()


def is_copy(sample: bytes, other: bytes) -> bool:
    return same_strokes(from_image(sample)[0], from_image(other)[0])
