"""Where people signed on filled-in copies of one page."""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Array
from edge.document.judging.candidates import likely_lifted
from edge.page.sheet import Page, Zone
from edge.page.signatures import survey

SIGNED_SHARE = 0.5  # of the copies, for a place to be proposed
SIDE_MARGIN = 0.015  # of the page's width
SAME_LINE_OVERLAP = 0.5  # of the lower box's height
# A field reaches as far as most signatures do, not as far as the widest.
LEFT_PERCENTILE = 15
RIGHT_PERCENTILE = 85
DECIMALS = 4  # of a share of the page
LINE_DECIMALS = 2  # places whose bottoms agree to these are on one line

LEFT, TOP, RIGHT, BOTTOM = range(4)  # the columns of an array of boxes


def signed_places(copies: Sequence[Page]) -> list[Zone]:
    """A box for each place that is signed on half of the copies or more, from the top down. They must be aligned."""
    boxes = np.reshape([box for copy in copies for box in _signatures_on(copy)], (-1, 4))
    zones = []
    while len(boxes):
        together = max((_in_one_place(boxes, box) for box in boxes), key=np.count_nonzero)
        if together.sum() < SIGNED_SHARE * len(copies):
            break
        zones.append(_zone_around(boxes[together]))
        boxes = boxes[~together]
    return sorted(zones, key=_reading_order)


def _signatures_on(copy: Page) -> list[list[float]]:
    """Their left, top, right and bottom, in shares of the page."""
    page_height, page_width = copy.grey.shape
    boxes = []
    for signature in likely_lifted(survey(copy).writings):
        x, y, width, height = signature.lifted.box
        boxes.append([x / page_width, y / page_height, (x + width) / page_width, (y + height) / page_height])
    return boxes


def _in_one_place(boxes: Array, one: Array) -> Array:
    """Which of the (N, 4) boxes stand on the same line as `one`, and overlap it."""
    shared_width = np.minimum(boxes[:, RIGHT], one[RIGHT]) - np.maximum(boxes[:, LEFT], one[LEFT])
    shared_height = np.minimum(boxes[:, BOTTOM], one[BOTTOM]) - np.maximum(boxes[:, TOP], one[TOP])
    lower_height = np.minimum(boxes[:, BOTTOM] - boxes[:, TOP], one[BOTTOM] - one[TOP])
    return np.asarray((shared_width > 0) & (shared_height > SAME_LINE_OVERLAP * lower_height))


def _zone_around(boxes: Array) -> Zone:
    left = max(float(np.percentile(boxes[:, LEFT], LEFT_PERCENTILE)) - SIDE_MARGIN, 0)
    right = min(float(np.percentile(boxes[:, RIGHT], RIGHT_PERCENTILE)) + SIDE_MARGIN, 1)
    top = float(np.median(boxes[:, TOP]))
    bottom = float(np.median(boxes[:, BOTTOM]))
    return round(left, DECIMALS), round(top, DECIMALS), round(right - left, DECIMALS), round(bottom - top, DECIMALS)


def _reading_order(zone: Zone) -> tuple[float, float]:
    x, y, _, height = zone
    return round(y + height, LINE_DECIMALS), x
