"""Tell a photocopy or paste of a signature from the same hand signing again, which never repeats exactly.

The thresholds were chosen on the corpora's `train` writers and on synthetic ones; `benchmarks.copies` measures them.
"""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.features.canvas import frame_of, project
from edge.page.reference import from_image

HEIGHT, WIDTH = 128, 256
KEY_SHRINK = 8
KEY_BYTES = HEIGHT * WIDTH // KEY_SHRINK**2
SAME_STROKES = 0.8  # copies overlap by 0.9 and more, two signatures of one hand by under 0.7
ALIKE_KEYS = 0.85  # a cosine that copies reach
MOST_ALIGNED = 3  # how many of the likeliest originals are compared stroke by stroke

# A copy that was bent keeps both its coarse layout and its fine detail. A hand that signs again seldom keeps both.
SAME_LAYOUT = 0.98  # a cosine between keys
BENT_COPY = 0.001  # the most that the differences in layout and in detail come to, multiplied
WORTH_A_SECOND_PASS = 0.002  # the same after the first of two passes of unbending
DETAIL_POWER = 1.5  # how much more the detail counts
DETAIL_SIGMA = 0.6  # pixels of the sketch
BEND_WINDOW = 6  # pixels at half the sketch's size, over which a bend is taken to be even
_PLACES = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)  # (HEIGHT, WIDTH, x and y)


def _blurred(sketch: Ink, shrink: int, sigma: float) -> Ink:
    small = cv2.resize(sketch, (WIDTH // shrink, HEIGHT // shrink), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), sigma)


def _sketch(ink: Ink) -> Ink:
    return project(ink, frame_of(ink), HEIGHT, WIDTH)


def cosines(keys: Array, key: Array) -> Array:
    keys, key = keys.astype(np.float32), key.astype(np.float32)
    return np.asarray(keys @ key / (np.linalg.norm(keys, axis=-1) * np.linalg.norm(key) + 1e-6))


def likely_copies(key: bytes, keys: Sequence[bytes], least: float = ALIKE_KEYS) -> list[int]:
    """The indices of the few keys that are most like this one, best first. They are worth comparing by strokes."""
    if not keys:
        return []
    likeness = cosines(np.frombuffer(b"".join(keys), np.int8).reshape(len(keys), -1), np.frombuffer(key, np.int8))
    return [int(index) for index in np.argsort(-likeness)[:MOST_ALIGNED] if likeness[index] > least]


def _aligned(target: Ink, sketch: Ink) -> Ink | None:
    """The sketch after the affine map that lays it best on the target. None if they are too unlike."""
    warp = np.eye(2, 3, dtype=np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    for shrink in (4, 2):
        first, second = _blurred(target, shrink, 1), _blurred(sketch, shrink, 1)
        try:
            warp = np.asarray(cv2.findTransformECC(first, second, warp, cv2.MOTION_AFFINE, until, None, 1)[1])  # type: ignore[call-overload]
        except cv2.error:  # it did not converge
            return None
        warp[:, 2] *= 2
    return cv2.warpAffine(sketch, warp, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _unbent(target: Ink, sketch: Ink) -> Ink:
    """The sketch after the smooth, local shifts that lay it best on the target."""
    halves = [_blurred(picture, 2, 0.7) for picture in (target, sketch)]
    first, second = (half * (255 / max(float(half.max()), 1e-6)) for half in halves)
    flow = np.zeros((*first.shape, 2), np.float32)
    cv2.calcOpticalFlowFarneback(
        first, second, flow, 0.5, levels=1, winsize=BEND_WINDOW, iterations=3, poly_n=5, poly_sigma=1.1, flags=0
    )
    places = _PLACES + cv2.resize(2 * flow, (WIDTH, HEIGHT))
    return cv2.remap(sketch, places, None, cv2.INTER_LINEAR)  # type: ignore[call-overload, no-any-return]


def _overlap(one: Ink, other: Ink, sigma: float = 1.6) -> float:
    """How well the strokes of two aligned sketches coincide, up to 1."""
    # A band-pass keeps where the strokes' middles run, and drops how wide they are.
    first, second = (_blurred(sketch, 1, sigma) - _blurred(sketch, 1, 2 * sigma) for sketch in (one, other))
    return float(cosines(first.ravel(), second.ravel()))


def same_strokes(one: Ink, other: Ink) -> bool:
    """Whether one is the other, scaled or turned. Unlike `Strokes`, this also suits shapes as simple as a character."""
    target = _sketch(one)
    aligned = _aligned(target, _sketch(other))
    return aligned is not None and _overlap(target, aligned) >= SAME_STROKES


class Strokes:
    """A signature as it is compared with its possible copies. It depends on no model."""

    def __init__(self, ink: Ink) -> None:
        self._sketch = _sketch(ink)
        coarse = np.sqrt(_blurred(self._sketch, KEY_SHRINK, 0.7)).ravel()
        coarse -= coarse.mean()
        self._coarse = (coarse * (127 / max(np.abs(coarse).max(), 1e-6))).round().astype(np.int8)
        self.key: bytes = self._coarse.tobytes()
        """A coarse picture, by which likely copies are found quickly."""

    @classmethod
    def of_file(cls, image: bytes) -> Self:
        return cls(from_image(image)[0])

    def has_layout_of(self, other: Self) -> bool:
        """A quick test that nearly all bent copies pass."""
        return float(cosines(self._coarse, other._coarse)) >= SAME_LAYOUT

    def is_copy_of(self, other: Self) -> bool:
        """Whether this is the other signature: as it is, scaled, turned, or bent by a few pixels."""
        aligned = _aligned(self._sketch, other._sketch)
        if aligned is not None and _overlap(self._sketch, aligned) >= SAME_STROKES:
            return True
        if not self.has_layout_of(other):
            return False
        layout_difference = 1 - float(cosines(self._coarse, other._coarse))
        unbent = other._sketch if aligned is None else aligned
        for limit in (WORTH_A_SECOND_PASS, BENT_COPY):
            unbent = _unbent(self._sketch, unbent)
            detail_difference = max(1 - _overlap(self._sketch, unbent, DETAIL_SIGMA), 0)
            if layout_difference * detail_difference**DETAIL_POWER > limit:
                return False
        return True


def copy_key(sample: bytes) -> bytes:
    return Strokes.of_file(sample).key


def is_copy(sample: bytes, other: bytes) -> bool:
    return Strokes.of_file(sample).is_copy_of(Strokes.of_file(other))
