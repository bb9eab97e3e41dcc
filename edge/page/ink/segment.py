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
FAINTEST_MIDDLE = 0.15  # the chance from which a cell votes for a group
SAME_GROUP = 0.5  # boxes that share this much of their union, or of the smaller one, are of one group
VOTES = 3  # a group's chance is the mean of so many cells: one sure cell alone counts for little
MOST_GROUPS = 250


class Group(NamedTuple):
    """One signature, date or phrase."""

    edges: Array
    """Left, top, right and bottom, in inches."""
    signature: float
    """The chance that it is a signature."""
    writing: float
    """The chance that it is handwriting of any kind."""


class Segmentation(NamedTuple):
    groups: list[Group]
    """The likeliest signature first."""
    pen: Array
    """For each cell of the inked part of the picture, the chance that a pen passed."""
    other: Array
    """And the chance that it holds print, a rule, a stamp or a picture."""
    corner: Array
    """Where the first of those cells begins, in inches."""


def _area(edges: Array) -> Array:
    return np.asarray(np.maximum(edges[..., 2] - edges[..., 0], 0) * np.maximum(edges[..., 3] - edges[..., 1], 0))


def overlaps(boxes: Array, one: Array) -> tuple[Array, Array]:
    """What each box shares with `one`: as a share of the two together, and of the smaller."""
    common = _area(np.hstack([np.maximum(boxes[:, :2], one[:2]), np.minimum(boxes[:, 2:], one[2:])]))
    areas, own = _area(boxes), _area(one)
    return common / (areas + own - common), common / np.minimum(areas, own)


def _grouped(boxes: Array, signature: Array, writing: Array) -> list[Group]:
    """Each cell has proposed a box. The cells that agree with the surest one vote on it, and then leave."""
    groups: list[Group] = []
    strength = signature + 0.5 * writing
    while len(boxes) and len(groups) < MOST_GROUPS:
        alike, nested = overlaps(boxes, boxes[strength.argmax()])
        voters = alike > SAME_GROUP
        edges = np.average(boxes[voters], axis=0, weights=strength[voters] ** 2)
        as_signature = float(np.sort(signature[voters])[-VOTES:].sum() / VOTES)
        as_writing = float(np.sort(writing[voters])[-VOTES:].sum() / VOTES)
        groups.append(Group(edges, as_signature, max(as_writing, as_signature)))
        left = nested < SAME_GROUP
        boxes, signature, writing, strength = boxes[left], signature[left], writing[left], strength[left]
    return sorted(groups, key=lambda group: -group.signature)


def segment(dark: Grey) -> Segmentation:
    """Look at an upright picture of darkness at FINDER_DPI."""
    x, y, width, height = cv2.boundingRect((dark > 40).view(np.uint8))
    if not width:
        return Segmentation([], np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(2))
    # Blank margins need no looking at, but the ink gets some paper around it.
    inked = dark[y : y + height, x : x + width]
    rim = STRIDE // 2
    inked = np.pad(inked, ((rim, rim + -height % STRIDE), (rim, rim + -width % STRIDE)))
    logits = shipped("page-finder")(inked[None, None] / np.float32(255))[0][0]
    signature, writing, pen, other = 1 / (1 + np.exp(-logits[[0, 1, 6, 7]].clip(-20, 20)))
    rows, columns = np.nonzero(np.maximum(signature, writing) > FAINTEST_MIDDLE)
    middles = (np.c_[columns, rows] + 0.5) * CELL + [x - rim, y - rim]
    reaches = np.exp(logits[2:6, rows, columns].T.clip(-2, 6))
    boxes = (np.tile(middles, 2) + reaches * [-1, -1, 1, 1]) / FINDER_DPI
    groups = _grouped(boxes, signature[rows, columns], writing[rows, columns])
    return Segmentation(groups, pen, other, np.array([x - rim, y - rim]) / FINDER_DPI)
