"""Tell a photocopy or paste of a signature from the same hand signing again, which never repeats exactly.

The thresholds were chosen on the corpora's `train` writers and on synthetic ones; `benchmarks.copies` measures them.
"""

import math
from typing import Self

import cv2
import numpy as np

from edge.arrays import Array, Ink, to_int8
from edge.features.bending import stray_distance, unbent, worst_difference
from edge.features.canvas import frame_of, placement, project
from edge.judges.copy_search import cosines
from edge.page.reference import from_image

HEIGHT = 128  # pixels of a sketch
WIDTH = 256
KEY_SHRINK = 8
KEY_BLUR = 0.7  # in the key's pixels
STROKE_BLUR = 1.6  # in the sketch's
KEY_BYTES = HEIGHT * WIDTH // KEY_SHRINK**2
SAME_STROKES = 0.8  # copies overlap by 0.9 and more, two signatures of one hand by under 0.7
ALIKE_KEYS = 0.85  # a cosine that copies reach

# A copy that was bent keeps its layout, lies close to its original everywhere, and differs nowhere once it is unbent.
# A very even hand may do as well in one of the three, but hardly in all.
SAME_LAYOUT = 0.97  # a cosine between keys
USUAL_DPI = 300
UNBENDING_DPI = 150  # the lengths below are in pixels at this resolution
SPREADS = (24, 80)  # ink of a smaller or larger standard deviation is scaled to these, whatever its dpi says
MOST_PIXELS = 250_000
MARGIN = 6
BENT_COPY = 0.0003  # the most that the three come to, multiplied
WORTH_UNBENDING = 0.26  # the same for the first two; ripples of 4 pixels at 300 dpi stay under it
STRAY_POWER = 2  # how much more than the layout each of the others counts
REMAINDER_POWER = 1.5


def _blurred(sketch: Ink, shrink: int, sigma: float) -> Ink:
    small = cv2.resize(sketch, (WIDTH // shrink, HEIGHT // shrink), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), sigma)


def _sketch(ink: Ink) -> Ink:
    return project(ink, frame_of(ink), HEIGHT, WIDTH)


def _alignment(target: Ink, sketch: Ink) -> Array | None:
    """The (2, 3) affine map from the target's pixels to the sketch's that fits best. None if they are too unlike."""
    warp = np.eye(2, 3, dtype=np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    for shrink in (4, 2):
        first = _blurred(target, shrink, 1)
        second = _blurred(sketch, shrink, 1)
        try:
            warp = np.asarray(cv2.findTransformECC(first, second, warp, cv2.MOTION_AFFINE, until, None, 1)[1])  # type: ignore[call-overload]
        except cv2.error:  # it did not converge
            return None
        warp[:, 2] *= 2
    return warp


def _coincide(target: Ink, sketch: Ink, alignment: Array) -> bool:
    """Whether the strokes of two sketches lie on each other once they are aligned."""
    aligned = cv2.warpAffine(sketch, alignment, (WIDTH, HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    # A band-pass keeps where the strokes' middles run, and drops how wide they are.
    first, second = (_blurred(one, 1, STROKE_BLUR) - _blurred(one, 1, 2 * STROKE_BLUR) for one in (target, aligned))
    return float(cosines(first.ravel(), second.ravel())) >= SAME_STROKES


def _square(affine: Array) -> Array:
    """A (2, 3) affine map as a (3, 3) matrix, which can be multiplied and inverted."""
    return np.vstack([affine, [0, 0, 1]])


def _drawn(ink: Ink, to_canvas: Array, width: int, height: int) -> Ink:
    """The ink on a canvas, by a (3, 3) map. It is drawn large and averaged down, so that thin strokes stay whole."""
    large = cv2.warpAffine(ink, 2 * to_canvas[:2], (2 * width, 2 * height))
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def same_strokes(one: Ink, other: Ink) -> bool:
    """Whether one is the other, scaled or turned. This also suits shapes as simple as a character."""
    target = _sketch(one)
    sketch = _sketch(other)
    alignment = _alignment(target, sketch)
    return alignment is not None and _coincide(target, sketch, alignment)


class CopyShape:
    """A signature as it is compared with its possible copies. It depends on no model."""

    def __init__(self, ink: Ink, dpi: float | None = None) -> None:
        self._ink = ink
        self._dpi = dpi or USUAL_DPI
        self._frame = frame_of(ink)
        self._sketch = project(ink, self._frame, HEIGHT, WIDTH)
        coarse = np.sqrt(_blurred(self._sketch, KEY_SHRINK, KEY_BLUR)).ravel()
        coarse -= coarse.mean()
        self._coarse = to_int8(coarse)
        self.key: bytes = self._coarse.tobytes()
        """A coarse picture, by which likely copies are found quickly."""

    @classmethod
    def of_file(cls, image: bytes) -> Self:
        """The shape in an image file, as references and accepted signatures are stored."""
        return cls(*from_image(image))

    def has_layout_of(self, other: Self) -> bool:
        """A quick test that nearly all bent copies pass."""
        return float(cosines(self._coarse, other._coarse)) >= SAME_LAYOUT

    def is_copy_of(self, original: Self) -> bool:
        """Whether this is the other signature: as it is, scaled, turned, or bent by a few pixels."""
        alignment = _alignment(self._sketch, original._sketch)
        if alignment is None:
            return False
        if _coincide(self._sketch, original._sketch, alignment):
            return True
        return self.has_layout_of(original) and self._is_bent_copy_of(original, alignment)

    def _is_bent_copy_of(self, original: Self, alignment: Array) -> bool:
        own_ink, original_ink = self._laid_on(original, alignment)
        layout_difference = 1 - float(cosines(self._coarse, original._coarse))
        apart = layout_difference * stray_distance(own_ink, original_ink) ** STRAY_POWER
        if apart > WORTH_UNBENDING:  # this spares nearly all honest signatures the slow part
            return False
        remainder = worst_difference(own_ink, unbent(own_ink, original_ink))
        return bool(apart * remainder**REMAINDER_POWER <= BENT_COPY)

    def _laid_on(self, original: Self, alignment: Array) -> tuple[Ink, Ink]:
        """This signature and the original, aligned, and in finer detail than their sketches have.

        The original sets the scale, since whoever makes a copy can give it any size and dpi.
        """
        spread = math.sqrt(original._frame.along * original._frame.across)
        zoom = float(np.clip(spread * UNBENDING_DPI / original._dpi, *SPREADS)) / spread
        zoom = min(zoom, math.sqrt(MOST_PIXELS / original._ink.size))
        height, width = (math.ceil(side * zoom) + 2 * MARGIN for side in original._ink.shape)
        original_to_canvas = np.array([[zoom, 0, MARGIN], [0, zoom, MARGIN], [0, 0, 1]])
        own_to_sketch = _square(placement(self._frame, HEIGHT, WIDTH))
        sketch_to_original = np.linalg.inv(_square(placement(original._frame, HEIGHT, WIDTH)))
        own_to_canvas = original_to_canvas @ sketch_to_original @ _square(alignment) @ own_to_sketch
        return _drawn(self._ink, own_to_canvas, width, height), _drawn(original._ink, original_to_canvas, width, height)


def copy_key(sample: bytes) -> bytes:
    """The key of the signature in an image file."""
    return CopyShape.of_file(sample).key


def is_copy(sample: bytes, other: bytes) -> bool:
    """Whether the signature in one image file is a copy of that in the other."""
    return CopyShape.of_file(sample).is_copy_of(CopyShape.of_file(other))
