"""Code strokes as trapezoids between facing contour segments, and the ink left between them as nodes.

Points are complex numbers, x + iy, in the ink's pixels. Lengths "in pens" are multiples of the stroke width.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey, Ink

TOLERANCE = 0.3  # in pens: how far a contour may stray from its straight segments
LEAST_TOLERANCE = 1.1  # pixels
SHORTEST_CONTOUR = 2  # in pens
FARTHEST_SIDE = 2.2  # in pens: how far the other side of a stroke is sought
WALKING_STEP = 0.7  # pixels
FACING = -0.8  # the cosine below which two segments run opposite ways, as the two sides of a stroke do
LEAST_HEIGHT = 0.7  # in pens
LEAST_HEIGHT_PIXELS = 3
WIDEST_BASE = 2.6  # in pens
SMALLEST_BLOT = 0.5  # in square pens
# Where the node at a trapezoid's end is sought, in turn: so many pixels ahead (real) and aside (imaginary).
NODE_PROBES = np.array([1, 1.7, 1.2 + 1j, 1.2 - 1j, 2.5])
SHARP_BEND = -0.3  # the cosine between a bend's two rays above which it is sharp
FRACTION_BITS = 3  # of the coordinates that OpenCV draws


class Rays(NamedTuple):
    """The rays of K nodes that each have the same number of them."""

    starts: Array  # (K, count)
    directions: Array  # (K, count), of unit length, away from the node


@dataclass(frozen=True)
class Strokes:
    """T trapezoids and N nodes."""

    ends: Array  # (T, 2): the middles of the two bases
    bases: Array  # (T, 2): the stroke's width there
    touches: Array  # (T, 2): the node at each end, or -1
    nodes: Array  # (N,): their centres
    rays: Array  # (N,): trapezoids that touch each node; 0 is a blot, 1 a stroke's end, 2 a bend, more a crossing

    @property
    def heights(self) -> Array:
        """(T,): the length of each trapezoid along its stroke."""
        return np.abs(self.ends[:, 1] - self.ends[:, 0])

    @property
    def directions(self) -> Array:
        """(T,) in radians from the x axis, from 0 to pi."""
        return np.angle(self.ends[:, 1] - self.ends[:, 0]) % np.pi

    def rays_at(self, count: int) -> Rays:
        """The rays of the nodes that have `count` of them."""
        touches = self.touches.ravel()
        rays_of_node = np.append(self.rays, -1)[touches]
        touching = np.flatnonzero(rays_of_node == count)
        by_node = touching[np.argsort(touches[touching], kind="stable")].reshape(-1, count)
        starts = self.ends.ravel()[by_node]
        away = self.ends[:, ::-1].ravel()[by_node] - starts
        return Rays(starts, away / np.abs(away))

    def sharp_bends(self) -> Array:
        """The places where a stroke turns sharply."""
        bends = self.rays_at(2)
        is_sharp = _along(bends.directions[:, 0], bends.directions[:, 1]) > SHARP_BEND
        return np.asarray(bends.starts[is_sharp].mean(1))


class _Outline(NamedTuple):
    """All contours, cut into straight segments."""

    points: Array  # (P,)
    segment_of: Array  # (P,): the segment that each point lies on
    segments: Array  # (S, 2): start and end
    segment_map: Array  # a picture with each contour pixel's segment, counted from 1


def _pixel_index(shape: tuple[int, ...], points: Array) -> Array:
    """The index into a flattened picture of the pixel nearest to each point."""
    rows = (points.imag + 0.5).astype(np.intp).clip(0, shape[0] - 1)
    columns = (points.real + 0.5).astype(np.intp).clip(0, shape[1] - 1)
    return np.asarray(rows * shape[1] + columns)


def _at(image: Array, points: Array) -> Array:
    return image.take(_pixel_index(image.shape, points))


def _along(vector: Array, direction: Array) -> Array:
    return np.asarray((vector * direction.conj()).real)


def _unit(vector: Array) -> Array:
    return np.exp(1j * np.angle(vector))


def _outline_of(contours: list[Array], shape: tuple[int, ...], tolerance: float) -> _Outline:
    x, y = np.concatenate(contours)[:, 0].T
    corners = np.concatenate([cv2.approxPolyDP(contour, tolerance, True) for contour in contours])[:, 0]
    segment_map = np.zeros(shape, np.int32)
    segment_map[corners[:, 1], corners[:, 0]] = 1
    contour_ends = np.cumsum([len(contour) for contour in contours]) - 1
    is_start = segment_map[y, x] > 0
    is_start[0] = True
    is_start[contour_ends[:-1] + 1] = True

    starts = np.flatnonzero(is_start)
    next_starts = np.append(starts[1:], len(x))
    ends = np.minimum(next_starts, contour_ends[np.searchsorted(contour_ends, starts)])
    segment_of = np.cumsum(is_start) - 1
    segment_map[y, x] = segment_of + 1
    points = x + 1j * y
    return _Outline(points, segment_of, np.column_stack([points[starts], points[ends]]), segment_map)


def _facing_segments(mask: Grey, pen: float, tolerance: float) -> tuple[Array, Array]:
    """Pairs of contour segments with a stroke between them: two (P, 2) arrays of start and end points."""
    found = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    contours = [contour for contour in found if len(contour) > SHORTEST_CONTOUR * pen]
    if not contours:
        return np.empty((0, 2), complex), np.empty((0, 2), complex)
    outline = _outline_of(contours, mask.shape, tolerance)
    segments = outline.segments
    headings = _unit(segments[:, 1] - segments[:, 0])

    # From every few contour points, walk inwards to the far side of the stroke.
    stride = max(int(pen), 2)
    origins = outline.segment_of[::stride]
    steps = np.arange(1, FARTHEST_SIDE * pen + 1, WALKING_STEP)
    walks = _pixel_index(mask.shape, outline.points[::stride, None] - 1j * headings[origins, None] * steps)
    met = outline.segment_map.take(walks) - 1
    is_facing = (met >= 0) & (_along(headings[met], headings[origins, None]) < FACING)
    is_facing &= np.logical_and.accumulate(mask.take(walks) > 0, axis=1)

    has_arrived = is_facing.any(1)
    one = origins[has_arrived]
    other = met[has_arrived, is_facing[has_arrived].argmax(1)]
    pair_codes = np.unique(np.minimum(one, other) * len(segments) + np.maximum(one, other))
    first, second = np.divmod(pair_codes, len(segments))
    return segments[first], segments[second][:, ::-1]


def _points_at(side: Array, span: Array, wanted: Array) -> Array:
    """The points on segments that lie at `wanted` along an axis on which the segments' ends lie at `span`."""
    return np.asarray(side[:, :1] + np.diff(side) * (wanted - span[:, :1]) / np.diff(span))


def _tallest(one: Array, other: Array, pen: float) -> tuple[Array, Array]:
    """The trapezoid of greatest height between each pair: the middles of its bases, and their widths."""
    axis = _unit(_unit(np.diff(one)) + _unit(np.diff(other)))
    one_span = _along(one, axis)
    other_span = _along(other, axis)
    start = np.maximum(one_span[:, 0], other_span[:, 0])
    end = np.minimum(one_span[:, 1], other_span[:, 1])
    is_tall = end - start > max(LEAST_HEIGHT * pen, LEAST_HEIGHT_PIXELS)

    # A pixel less at each end leaves a node between trapezoids that follow each other.
    shared = np.column_stack([start + 1, end - 1])[is_tall]
    one_side = _points_at(one[is_tall], one_span[is_tall], shared)
    other_side = _points_at(other[is_tall], other_span[is_tall], shared)
    ends = (one_side + other_side) / 2
    bases = np.abs(one_side - other_side) + 1
    is_narrow = bases.max(1) < WIDEST_BASE * pen + 1
    return ends[is_narrow], bases[is_narrow]


def outlines(ends: Array, bases: Array) -> Array:
    """The corner points of trapezoids, as (T, 4, 2)."""
    across = 1j * _unit(np.diff(ends)) * bases / 2
    corners = np.hstack([ends + across, (ends - across)[:, ::-1]])
    return np.stack([corners.real, corners.imag], axis=2)


def _painted(ends: Array, bases: Array, shape: tuple[int, ...]) -> Array:
    """A picture of the trapezoids, each painted in its number from 1, one over the other."""
    picture = np.zeros(shape, np.int32)
    corners = (outlines(ends, bases) * 2**FRACTION_BITS).round().astype(np.int32)
    for number, polygon in enumerate(corners, 1):
        cv2.fillConvexPoly(picture, polygon, number, shift=FRACTION_BITS)
    return picture


def _with_nodes(ends: Array, bases: Array, left_over: Array, shape: tuple[int, ...], pen: float) -> Strokes:
    """The trapezoids, and the nodes that the `left_over` pixels (flat indices) form between them."""
    between = np.zeros(shape, np.uint8)
    between.put(left_over, 1)
    label_count, labels = cv2.connectedComponents(between)
    node_count = label_count - 1

    outwards = _unit(ends - ends[:, ::-1])
    probed = _at(labels, ends[..., None] + outwards[..., None] * NODE_PROBES)
    first_hit = (probed > 0).argmax(2)
    touches = np.take_along_axis(probed, first_hit[..., None], 2)[..., 0] - 1
    rays = np.bincount(touches[touches >= 0], minlength=node_count)

    node_of: Array = labels.take(left_over) - 1
    y, x = np.divmod(left_over, shape[1])
    areas = np.bincount(node_of, minlength=node_count)
    centres = (np.bincount(node_of, x, node_count) + 1j * np.bincount(node_of, y, node_count)) / areas
    is_real = (rays > 0) | (areas > SMALLEST_BLOT * pen * pen)
    renumbered = np.append(np.cumsum(is_real) - 1, -1)
    return Strokes(ends, bases, renumbered[touches], centres[is_real], rays[is_real])


def code_strokes(ink: Ink, pen: float) -> Strokes:
    """The trapezoids and nodes of the ink. `pen` is its stroke width, and works best from 3 pixels up."""
    inked = ink > 0.5
    tolerance = max(TOLERANCE * pen, LEAST_TOLERANCE)
    one, other = _facing_segments(inked.view(np.uint8), pen, tolerance)
    ends, bases = _tallest(one, other, pen)

    # Taller trapezoids are painted last; one whose middle is painted over overlaps a better one.
    by_height = np.argsort(np.abs(ends[:, 1] - ends[:, 0]))
    ends = ends[by_height]
    bases = bases[by_height]
    painted = _painted(ends, bases + 2 * tolerance + 1, ink.shape)
    is_kept = _at(painted, ends.mean(1)) == np.arange(1, len(ends) + 1)

    pixels = np.flatnonzero(inked)
    is_covered = np.append(False, is_kept)[painted.take(pixels)]
    return _with_nodes(ends[is_kept], bases[is_kept], pixels[~is_covered], ink.shape, pen)
