"""Where people signed on filled-in copies of one page."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.document.judging.candidates import LIKELY, lifted_among, worth_a_look
from edge.document.judging.free_ink import MOST_LIFTED
from edge.page.sheet import Page, Zone
from edge.page.signatures import survey

SIGNED_SHARE = 0.5  # of the copies, for a place to be proposed
SIDE_MARGIN = 0.015  # of the page's width


def _signatures_on(copy: Page) -> list[Array]:
    """Their left, top, right and bottom, in shares of the page."""
    candidates = lifted_among(worth_a_look(survey(copy).writings, MOST_LIFTED))
    boxes = [np.array(candidate.lifted.box) for candidate in candidates if candidate.chance >= LIKELY]
    return [np.r_[box[:2], box[:2] + box[2:]] / np.tile(copy.grey.shape[::-1], 2) for box in boxes]


def _in_one_place(boxes: Array, one: Array) -> Array:
    """Which of the boxes stand on the same line as `one`, and overlap it."""
    shared = np.minimum(boxes[:, 2:], one[2:]) - np.maximum(boxes[:, :2], one[:2])
    lower = np.minimum(boxes[:, 3] - boxes[:, 1], one[3] - one[1])
    return np.asarray((shared[:, 0] > 0) & (shared[:, 1] > 0.5 * lower))


def signed_places(copies: Sequence[Page]) -> list[Zone]:
    """A box for each place that is signed on half of the copies or more, from the top down. They must be aligned."""
    boxes = np.reshape([box for copy in copies for box in _signatures_on(copy)], (-1, 4))
    zones = []
    while len(boxes):
        together = max((_in_one_place(boxes, box) for box in boxes), key=np.count_nonzero)
        if together.sum() < SIGNED_SHARE * len(copies):
            break
        place = boxes[together]
        left = max(float(np.percentile(place[:, 0], 15)) - SIDE_MARGIN, 0)
        right = min(float(np.percentile(place[:, 2], 85)) + SIDE_MARGIN, 1)
        _, top, _, bottom = np.median(place, axis=0).tolist()
        zones.append((round(left, 4), round(top, 4), round(right - left, 4), round(bottom - top, 4)))
        boxes = boxes[~together]
    return sorted(zones, key=lambda zone: (round(zone[1] + zone[3], 2), zone[0]))
