"""Tell pen ink from everything else over a whole page, group it, and say which groups are signatures.

For each cell of 8 x 8 pixels the finder network gives eight numbers: that the cell is in the middle of a signature;
that it is in the middle of any writing; the way to that writing's four sides; that a pen passed; and that other ink
lies there.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.inference import shipped

FINDER_DPI = 80
CELL = 8  # pixels
STRIDE = 32  # the network takes pictures whose sides are multiples of this
RIM = STRIDE // 2  # pixels of paper that it is shown around the ink
FAINTEST_INK = 40  # darkness; margins without any are not looked at

CHANCE_CHANNELS = [0, 1, 6, 7]  # of the network's output: signature, writing, pen and other ink
REACH_CHANNELS = slice(2, 6)  # the logarithms of the pixels to the left, top, right and bottom
LOG_REACH_RANGE = (-2, 6)
LARGEST_LOGIT = 20  # keeps exp() from overflowing

FAINTEST_MIDDLE = 0.15  # the chance from which a cell votes for a group
WRITING_WEIGHT = 0.5  # of a cell's chance of any writing in its vote, beside its chance of a signature
SAME_GROUP = 0.5  # boxes that share this much of their union, or of the smaller one, are of one group
VOTES = 3  # a group's chance is the mean of so many cells: one sure cell alone counts for little
MOST_GROUPS = 250
HANDWRITING = 0.3  # the chance from which a group is handwriting at all


class Group(NamedTuple):
    """One signature, date or phrase."""

    edges: Array
    """Left, top, right and bottom, in inches."""
    signature: float
    """The chance that it is a signature."""
    writing: float
    """The chance that it is handwriting of any kind."""


class Segmentation(NamedTuple):
    """What the finder sees in a picture."""

    groups: list[Group]
    """The likeliest signature first."""
    pen: Array
    """For each cell of the inked part of the picture, the chance that a pen passed."""
    other: Array
    """And the chance that it holds print, a rule, a stamp or a picture."""
    corner: Array
    """Where the first of those cells begins, in inches."""


class Overlaps(NamedTuple):
    """The area that each of some boxes has in common with one other box."""

    of_union: Array
    """As a share of the two together."""
    of_smaller: Array
    """As a share of the smaller of the two."""


def segment(dark: Grey) -> Segmentation:
    """Run the finder on an upright picture of darkness at FINDER_DPI, and group what it sees."""
    x, y, width, height = cv2.boundingRect((dark > FAINTEST_INK).view(np.uint8))
    if not width:
        return Segmentation(groups=[], pen=np.zeros((0, 0)), other=np.zeros((0, 0)), corner=np.zeros(2))
    inked = padded(dark[y : y + height, x : x + width], RIM, STRIDE)
    corner = np.array([x - RIM, y - RIM])
    [[output]] = shipped("page-finder")(inked[None, None] / np.float32(255))
    signature, writing, pen, other = chances_of(output[CHANCE_CHANNELS])

    rows, columns = np.nonzero(np.maximum(signature, writing) > FAINTEST_MIDDLE)
    middles = (np.column_stack([columns, rows]) + 0.5) * CELL + corner
    reaches = np.exp(output[REACH_CHANNELS, rows, columns].T.clip(*LOG_REACH_RANGE))
    boxes = np.hstack([middles - reaches[:, :2], middles + reaches[:, 2:]]) / FINDER_DPI
    groups = _grouped(boxes, signature[rows, columns], writing[rows, columns])
    return Segmentation(groups, pen, other, corner / FINDER_DPI)


def padded(picture: Array, rim: int, stride: int) -> Array:
    """Return the picture within a rim of zeros, with more below and to the right so that `stride` divides its sides."""
    below, right = (rim + -(side + 2 * rim) % stride for side in picture.shape)
    return cv2.copyMakeBorder(picture, rim, below, rim, right, cv2.BORDER_CONSTANT, value=0)


def chances_of(logits: Array) -> Array:
    """Convert a network's logits to chances from 0 to 1."""
    return np.asarray(1 / (1 + np.exp(-logits.clip(-LARGEST_LOGIT, LARGEST_LOGIT))))


def overlaps(boxes: Array, one: Array) -> Overlaps:
    """Measure what each of the boxes (N, 4) shares with `one`. All are given by their edges."""
    common = _area(np.hstack([np.maximum(boxes[:, :2], one[:2]), np.minimum(boxes[:, 2:], one[2:])]))
    areas = _area(boxes)
    own_area = _area(one)
    return Overlaps(of_union=common / (areas + own_area - common), of_smaller=common / np.minimum(areas, own_area))


def _area(edges: Array) -> Array:
    widths = np.maximum(edges[..., 2] - edges[..., 0], 0)
    heights = np.maximum(edges[..., 3] - edges[..., 1], 0)
    return np.asarray(widths * heights)


def _grouped(boxes: Array, signature: Array, writing: Array) -> list[Group]:
    """Each cell has proposed a box. The cells that agree with the surest one vote on it, and then leave."""
    groups: list[Group] = []
    strength = signature + WRITING_WEIGHT * writing
    remaining = np.arange(len(boxes))
    while len(remaining) and len(groups) < MOST_GROUPS:
        surest = remaining[strength[remaining].argmax()]
        shared = overlaps(boxes[remaining], boxes[surest])
        voters = remaining[shared.of_union > SAME_GROUP]
        edges = np.average(boxes[voters], axis=0, weights=strength[voters] ** 2)
        as_signature = _mean_of_best(signature[voters])
        as_writing = _mean_of_best(writing[voters])
        groups.append(Group(edges, as_signature, max(as_writing, as_signature)))
        remaining = remaining[shared.of_smaller < SAME_GROUP]
    return sorted(groups, key=lambda group: -group.signature)


def _mean_of_best(chances: Array) -> float:
    return float(np.sort(chances)[-VOTES:].sum() / VOTES)
