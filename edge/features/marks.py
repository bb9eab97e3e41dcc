"""Connected marks, and what tells printed letters from handwriting: straight edges, even sizes and one baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from edge.arrays import Array, Mask

NEIGHBOURS, BLOCK = 6, 192


@dataclass(frozen=True)
class Marks:
    curves: Sequence[Array]
    """Outlines and holes."""
    owners: Array
    """For each curve, its mark."""
    boxes: Array
    """(M, 4): left, top, right, bottom."""
    areas: Array
    shapes: Array
    """(M, F)."""

    def erase(self, mask: Mask, chosen: Mask) -> None:
        curves = list(compress(self.curves, chosen[self.owners]))
        if curves:
            cv2.fillPoly(mask.view(np.uint8), curves, 0)


def find_marks(mask: Mask) -> Marks:
    """The mask must hold some ink."""
    curves, nesting = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    parents = nesting[0, :, 3]
    outer = parents < 0
    owners = (np.cumsum(outer) - 1)[np.where(outer, np.arange(len(outer)), parents)]
    sizes = np.array([len(curve) for curve in curves])
    starts, points = np.cumsum(sizes) - sizes, np.concatenate(curves)[:, 0]
    boxes = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts) + 1])[outer]
    x, y = np.ascontiguousarray(points.T)
    following = np.arange(1, len(points) + 1)
    following[starts + sizes - 1] = starts

    def total(values: Array) -> Array:
        return np.bincount(owners, np.add.reduceat(values, starts, dtype=np.int64))

    length = np.bincount(owners, sizes)
    areas = np.abs(total(x * (y[following] - y) + (x[following] - x) * -y)) / 2 + length / 2 + 1
    ahead = following[following]
    ahead = ahead[ahead]
    across, down = x[ahead] - x, y[ahead] - y
    courses = [across == 0, down == 0, np.abs(down) > 2 * np.abs(across), across * down > 3, across * down < -3]
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    sizes = np.log([width, height, length / (width + height), areas / length, np.bincount(owners)])
    return Marks(curves, owners, boxes, areas, np.vstack([sizes, *(total(course) / length for course in courses)]).T)


def neighbours(boxes: Array) -> tuple[Array, Array]:
    """(M, 6) twice: the marks that stand next to each in its line, and how much each is a neighbour, up to 1."""
    left, top, right, bottom = boxes.T.astype(np.float32)
    middle = (top + bottom) / 2
    order = np.argsort(middle)
    found, apart = np.zeros((len(boxes), NEIGHBOURS), int), np.full((len(boxes), NEIGHBOURS), 1e4)
    for start in range(0, len(order), BLOCK):
        ours, theirs = order[start : start + BLOCK, None], order[max(start - BLOCK // 2, 0) : start + 3 * BLOCK // 2]
        gaps = np.maximum(np.maximum(left[theirs] - right[ours], left[ours] - right[theirs]), 0)
        distances = gaps + 3 * np.abs(middle[ours] - middle[theirs]) + np.float32(1e4) * (ours == theirs)
        count = min(NEIGHBOURS, len(theirs))
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        found[ours[:, 0], :count] = theirs[nearest]
        apart[ours[:, 0], :count] = np.take_along_axis(distances, nearest, 1)
    return found, np.exp(-apart / (np.minimum(bottom - top, 60)[:, None] + 25))


def averaged(values: Array, near: Array, weights: Array, own: Array | float = 1) -> Array:
    """`values` (M, F), each mixed with those of its neighbours."""
    own = np.broadcast_to(own, len(values))[:, None]
    summed = own * values + np.einsum("mk,mkf->mf", weights, values[near])
    return np.asarray(summed / (own + weights.sum(1, keepdims=True)))


def regularity(marks: Marks, near: Array, weights: Array) -> Array:
    """(M, F): each mark's shape and how it lines up with its neighbours; then the same for its surroundings."""
    left, top, right, bottom = np.moveaxis(marks.boxes[near] - marks.boxes[:, None], 2, 0)
    slack = 1.2 + np.abs(left) / 40  # a page may lie a little askew
    level, as_tall = np.abs(bottom) <= slack, np.abs(bottom - top) <= 1
    agreeing = [level, np.abs(top) <= slack, level & as_tall, as_tall & (np.abs(right - left) <= 1)]
    heed = np.sqrt(weights) + 1e-3
    lined_up = [(agree * heed).sum(1) / (heed.sum(1) + 0.3) for agree in agreeing]
    own = np.column_stack([marks.shapes, *lined_up, weights.sum(1)])
    size = np.sqrt(marks.areas)
    around = averaged(own, near, heed * size[near], size)
    return np.hstack([own, averaged(around, near, heed * size[near], size)]).astype(np.float32)
