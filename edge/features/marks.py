"""Connected marks, and what tells printed letters from handwriting: straight edges, even sizes and one baseline.

Lengths are in pixels at 300 dpi.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask

NEIGHBOURS = 6  # for each mark
BLOCK = 192  # marks whose neighbours are sought at once, among twice as many at a like height
OFF_LINE_COST = 3  # a pixel up or down parts two marks as much as this many along the line
FAR_AWAY = 1e4  # the distance of what is no neighbour
# A neighbour's weight falls to 1/e at the mark's own height, counted up to TALLEST_LETTER, plus NEIGHBOUR_REACH.
TALLEST_LETTER = 60
NEIGHBOUR_REACH = 25

# How far two marks may be out of line: some pixels, and one more for each stretch of a page that lies askew.
LINE_SLACK = 1.2
ASKEW_STRETCH = 40
SIZE_SLACK = 1
LONELINESS = 0.3  # the weight of an imagined neighbour that does not line up


@dataclass(frozen=True)
class Marks:
    """The M connected pieces of ink in a mask."""

    curves: Sequence[Array]
    """OpenCV's contours, of outlines and of holes."""
    owners: Array
    """For each curve, the index of its mark."""
    boxes: Array
    """(M, 4): left, top, right, bottom."""
    areas: Array
    """(M,), in pixels."""
    shapes: Array
    """(M, 10): the logs of five sizes, and the shares of the outline that run in each of five ways."""

    def erase(self, mask: Mask, chosen: Mask) -> None:
        """Clear the `chosen` marks (M,) in the mask that they were found in. What lies in their holes stays."""
        curves = list(compress(self.curves, chosen[self.owners]))
        if curves:
            cv2.fillPoly(mask.view(np.uint8), curves, 0)

    def only(self, chosen: Mask) -> Marks:
        """Return the `chosen` marks (M,), numbered anew."""
        kept_curves = chosen[self.owners]
        new_numbers = np.cumsum(chosen) - 1
        return Marks(
            curves=list(compress(self.curves, kept_curves)),
            owners=new_numbers[self.owners[kept_curves]],
            boxes=self.boxes[chosen],
            areas=self.areas[chosen],
            shapes=self.shapes[chosen],
        )


class Neighbours(NamedTuple):
    """The marks that stand next to each mark in its line."""

    indices: Array
    """(M, NEIGHBOURS)."""
    weights: Array
    """(M, NEIGHBOURS): near 1 for a mark that touches, and near 0 for one far away."""


def find_marks(mask: Mask) -> Marks:
    """Find and measure the marks. The mask must hold some ink."""
    curves, hierarchy = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    parents = hierarchy[0, :, 3]
    is_outer = parents < 0
    outer_curves = np.where(is_outer, np.arange(len(curves)), parents)
    owners = (np.cumsum(is_outer) - 1)[outer_curves]

    curve_sizes = np.array([len(curve) for curve in curves])
    starts = np.cumsum(curve_sizes) - curve_sizes
    points = np.concatenate(curves)[:, 0]
    boxes = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts) + 1])[is_outer]
    x, y = np.ascontiguousarray(points.T)
    following = np.arange(1, len(points) + 1)
    following[starts + curve_sizes - 1] = starts

    def sum_by_mark(of_points: Array) -> Array:
        return np.bincount(owners, np.add.reduceat(of_points, starts, dtype=np.int64))

    perimeters = np.bincount(owners, curve_sizes)
    # The shoelace formula, and Pick's theorem for the pixels that the outline itself runs through.
    enclosed = np.abs(sum_by_mark(x * (y[following] - y) - y * (x[following] - x))) / 2
    areas = enclosed + perimeters / 2 + 1

    two_ahead = following[following]
    four_ahead = two_ahead[two_ahead]
    across = x[four_ahead] - x
    down = y[four_ahead] - y
    courses = [
        across == 0,  # upright
        down == 0,  # level
        np.abs(down) > 2 * np.abs(across),  # steep
        across * down > 3,  # falling
        across * down < -3,  # rising
    ]
    course_shares = [sum_by_mark(course) / perimeters for course in courses]

    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    windings = perimeters / (widths + heights)
    thicknesses = areas / perimeters
    curve_counts = np.bincount(owners)
    log_sizes = np.log([widths, heights, windings, thicknesses, curve_counts])
    return Marks(curves, owners, boxes, areas, shapes=np.vstack([log_sizes, *course_shares]).T)


def find_neighbours(boxes: Array) -> Neighbours:
    """Find the nearest marks along each mark's line, from the `boxes` of `Marks`."""
    left, top, right, bottom = boxes.T.astype(np.float32)
    middle = (top + bottom) / 2
    from_top = np.argsort(middle)
    indices = np.zeros((len(boxes), NEIGHBOURS), int)
    distances = np.full((len(boxes), NEIGHBOURS), FAR_AWAY)
    for start in range(0, len(from_top), BLOCK):
        block = from_top[start : start + BLOCK]
        others = from_top[max(start - BLOCK // 2, 0) : start + 3 * BLOCK // 2]
        own = block[:, None]
        gaps = np.maximum(np.maximum(left[others] - right[own], left[own] - right[others]), 0)
        off_line = np.abs(middle[own] - middle[others])
        all_distances = gaps + OFF_LINE_COST * off_line + np.float32(FAR_AWAY) * (own == others)
        count = min(NEIGHBOURS, len(others))
        nearest = np.argpartition(all_distances, count - 1, axis=1)[:, :count]
        indices[block, :count] = others[nearest]
        distances[block, :count] = np.take_along_axis(all_distances, nearest, 1)
    reach = np.minimum(bottom - top, TALLEST_LETTER)[:, None] + NEIGHBOUR_REACH
    return Neighbours(indices, np.exp(-distances / reach))


def mixed_with_neighbours(values: Array, marks: Marks, neighbours: Neighbours) -> Array:
    """Return the `values` (M, F) of each mark averaged with its neighbours'. Larger marks count more."""
    sizes = np.sqrt(marks.areas)
    own_weights = sizes[:, None]
    weights = neighbours.weights * sizes[neighbours.indices]
    total = own_weights * values + np.einsum("mk,mkf->mf", weights, values[neighbours.indices])
    return np.asarray(total / (own_weights + weights.sum(1, keepdims=True)))


def regularity(marks: Marks, neighbours: Neighbours) -> Array:
    """Return (M, 30): each mark's shape and how it lines up with its neighbours, then the same for those around it."""
    # How far each side of a neighbour's box lies from the same side of the mark's own.
    left, top, right, bottom = np.moveaxis(marks.boxes[neighbours.indices] - marks.boxes[:, None], 2, 0)
    slack = LINE_SLACK + np.abs(left) / ASKEW_STRETCH
    same_baseline = np.abs(bottom) <= slack
    same_top = np.abs(top) <= slack
    as_tall = np.abs(bottom - top) <= SIZE_SLACK
    as_wide = np.abs(right - left) <= SIZE_SLACK
    agreements = [same_baseline, same_top, same_baseline & as_tall, as_tall & as_wide]

    # Letters line up over longer distances than the neighbours' own weights allow for.
    weights = np.sqrt(neighbours.weights) + 1e-3
    shares_in_line = [(agrees * weights).sum(1) / (weights.sum(1) + LONELINESS) for agrees in agreements]
    own = np.column_stack([marks.shapes, *shares_in_line, neighbours.weights.sum(1)])

    wider = Neighbours(neighbours.indices, weights)
    around = mixed_with_neighbours(own, marks, wider)
    further_around = mixed_with_neighbours(around, marks, wider)
    return np.hstack([own, further_around]).astype(np.float32)
