"""One page of handwriting as the judge holds it: the ink, and all that was measured of it."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Array, Mask
from edge.features.hand_measures import HandGeometry
from edge.judges.handwriting.hand import (
    PlacedShapes,
    hand_without_styles,
    key_of,
    measure_page,
    raw_styles,
    with_styles,
)
from edge.judges.writers.lifting import LiftedText, to_reference
from edge.judges.writers.tables import shipped_tables

LARGEST_REFERENCE = 22_000  # bytes
FEWEST_ROWS = 100  # of pixels; a reference is never cut shorter
CUT_SEARCH = 130  # rows of pixels in which a blank between two lines is sought


@dataclass(frozen=True)
class HandwritingSample:
    """A page of handwriting, measured."""

    writing: LiftedText
    hand: Array
    """A HAND record."""
    shapes: PlacedShapes
    geometry: HandGeometry
    raw_hinges: Array
    """The hinge histogram before whitening, which can still be turned."""

    @property
    def key(self) -> Array:
        """An int8 vector for the quick search."""
        return key_of(self.hand)

    def image(self) -> bytes:
        """Return as many lines from the top as fit a small PNG file."""
        mask = self.writing.mask
        while True:
            image = to_reference(mask, self.writing.true_size)
            if len(image) <= LARGEST_REFERENCE or len(mask) <= FEWEST_ROWS:
                return image
            mask = mask[: _row_between_lines(mask, LARGEST_REFERENCE / len(image))]


def _row_between_lines(mask: Mask, share: float) -> int:
    """Return the emptiest row shortly before `share` of the ink has passed."""
    ink_by_row = np.count_nonzero(mask, axis=1)
    share_passed = np.searchsorted(ink_by_row.cumsum(), share * ink_by_row.sum())
    lowest = int(np.clip(share_passed, FEWEST_ROWS, len(mask) - 1))
    highest = max(lowest - CUT_SEARCH, lowest // 2)
    return lowest - int(ink_by_row[lowest:highest:-1].argmin())


def sample_of(writing: LiftedText) -> HandwritingSample | None:
    """Measure lifted writing with the shipped tables. Return None if there is next to no ink."""
    page = measure_page(writing.mask)
    if not page:
        return None
    tables = shipped_tables("handwriting")
    styles = raw_styles(page, tables)
    hand = hand_without_styles(page, styles.shapes, tables, writing.true_size)
    hand = with_styles(hand, styles.vectors, tables)
    return HandwritingSample(writing, hand, styles.shapes, page.geometry, styles.vectors["hinges"])
