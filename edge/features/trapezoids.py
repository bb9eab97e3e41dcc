"""Code strokes as trapezoids between facing contour segments, and the ink left between them as nodes."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Ink


@dataclass(frozen=True)
class Strokes:
    """T trapezoids and N nodes. Points are complex numbers, x + iy, in the ink's pixels."""

    ends: Array  # (T, 2): the middles of the two bases
    bases: Array  # (T, 2): the stroke's width there
    touches: Array  # (T, 2): the node at each end, or -1
    nodes: Array  # (N,): their centres
    rays: Array  # (N,): trapezoids that touch each node; 0 is a blot, 1 a stroke's end, 2 a bend, more a crossing

    @property
    def heights(self) -> Array:
        return np.abs(self.ends[:, 1] - self.ends[:, 0])

    @property
    def directions(self) -> Array:
        """(T,) in radians from the x axis, from 0 to pi."""
        return np.angle(self.ends[:, 1] - self.ends[:, 0]) % np.pi

    def rays_at(self, count: int) -> tuple[Array, Array]:
        """For the K nodes with `count` rays: where each ray starts, and its unit direction away, both (K, count)."""
        away = (self.ends[:, ::-1] - self.ends).ravel()
        touches = self.touches.ravel()
        touching = np.flatnonzero(np.append(self.rays, -1)[touches] == count)
        chosen = touching[np.argsort(touches[touching], kind="stable")].reshape(-1, count)
        return self.ends.ravel()[chosen], away[chosen] / np.abs(away[chosen])


def _at(image: Array, points: Array) -> Array:
    rows = (points.imag + 0.5).astype(np.intp).clip(0, image.shape[0] - 1)
    return image[rows, (points.real + 0.5).astype(np.intp).clip(0, image.shape[1] - 1)]


def _along(vector: Array, direction: Array) -> Array:
    return np.asarray((vector * direction.conj()).real)


def _facing_segments(mask: Array, pen: float, tolerance: float) -> tuple[Array, Array]:
    """Pairs of contour segments with a stroke between them: two (P, 2) arrays of start and end points."""
    contours = [c for c in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0] if len(c) > 2 * pen]
    if not contours:
        return np.empty((0, 2), complex), np.empty((0, 2), complex)
    x, y = np.concatenate(contours)[:, 0].T
    corner_x, corner_y = np.concatenate([cv2.approxPolyDP(c, tolerance, True) for c in contours])[:, 0].T
    owner = np.zeros(mask.shape, np.int32)
    owner[corner_y, corner_x] = 1
    starts, last = owner[y, x] > 0, np.cumsum([len(c) for c in contours]) - 1
    starts[0] = starts[last[:-1] + 1] = True
    first, segment, points = np.flatnonzero(starts), np.cumsum(starts) - 1, x + 1j * y
    following = np.minimum(np.append(first[1:], len(x)), last[np.searchsorted(last, first)])
    segments = np.column_stack([points[first], points[following]])
    heading = np.exp(1j * np.angle(segments[:, 1] - segments[:, 0]))
    owner[y, x] = segment + 1
    # From every few contour points, walk inwards to the far side of the stroke.
    stride = max(int(pen), 2)
    origin = segment[::stride]
    walk = points[::stride, None] - 1j * heading[origin, None] * np.arange(1, 2.2 * pen + 1, 0.7)
    met = _at(owner, walk) - 1
    facing = (met >= 0) & (_along(heading[met], heading[origin, None]) < -0.8)
    facing &= np.logical_and.accumulate(_at(mask, walk) > 0, axis=1)
    found = facing.any(1)
    one, other = origin[found], met[found, facing[found].argmax(1)]
    pairs = np.unique(np.minimum(one, other) * len(segments) + np.maximum(one, other))
    return segments[pairs // len(segments)], segments[pairs % len(segments)][:, ::-1]


def _tallest(one: Array, other: Array, pen: float) -> tuple[Array, Array]:
    """The trapezoid of greatest height between each pair: the middles of its bases, and their widths."""
    axis = np.exp(1j * np.angle(sum(np.exp(1j * np.angle(np.diff(side))) for side in (one, other))))
    spans = [_along(side, axis) for side in (one, other)]
    shared = np.column_stack([np.maximum(*spans)[:, 0], np.minimum(*spans)[:, 1]])
    tall = shared[:, 1] - shared[:, 0] > max(0.7 * pen, 3)
    # A pixel less at each end leaves a node between trapezoids that follow each other.
    shared = shared[tall] + [1, -1]
    sides = [
        side[tall, :1] + np.diff(side[tall]) * (shared - span[tall, :1]) / np.diff(span[tall])
        for side, span in zip((one, other), spans, strict=True)
    ]
    ends, bases = (sides[0] + sides[1]) / 2, np.abs(sides[0] - sides[1]) + 1
    narrow = bases.max(1) < 2.6 * pen + 1
    return ends[narrow], bases[narrow]


def outlines(ends: Array, bases: Array) -> Array:
    """(T, 4, 2) corner points."""
    across = 1j * np.exp(1j * np.angle(np.diff(ends))) * bases / 2
    corners = np.hstack([ends + across, (ends - across)[:, ::-1]])
    return np.stack([corners.real, corners.imag], axis=2)


def code_strokes(ink: Ink, pen: float) -> Strokes:
    """`pen` is the stroke width, to which every tolerance is relative. It works best from 3 pixels up."""
    mask, tolerance = (ink > 0.5).view(np.uint8), max(0.3 * pen, 1.1)
    ends, bases = _tallest(*_facing_segments(mask, pen, tolerance), pen)
    order = np.argsort(np.abs(ends[:, 1] - ends[:, 0]))
    ends, bases = ends[order], bases[order]
    # Taller trapezoids are painted last; one whose middle is painted over overlaps a better one.
    painted = np.zeros(mask.shape, np.int32)
    for index, corners in enumerate((outlines(ends, bases + 2 * tolerance + 1) * 8).round().astype(np.int32), 1):
        cv2.fillConvexPoly(painted, corners, index, shift=3)
    kept = _at(painted, ends.mean(1)) == np.arange(1, len(ends) + 1)
    ends, bases, inked = ends[kept], bases[kept], np.flatnonzero(mask)
    left = inked[~np.append(False, kept)[painted.ravel()[inked]]]
    between = np.zeros(mask.shape, np.uint8)
    between.ravel()[left] = 1
    count, labels = cv2.connectedComponents(between)
    beyond = np.exp(1j * np.angle(ends - ends[:, ::-1]))
    probes = _at(labels, ends[..., None] + beyond[..., None] * np.array([1, 1.7, 1.2 + 1j, 1.2 - 1j, 2.5]))
    touches = np.take_along_axis(probes, (probes > 0).argmax(2)[..., None], 2)[..., 0] - 1
    node = labels.ravel()[left] - 1
    area, x, y = (np.bincount(node, weights, count - 1) for weights in (None, *np.divmod(left, mask.shape[1])[::-1]))
    rays = np.bincount(touches[touches >= 0], minlength=count - 1)
    real = (rays > 0) | (area > pen * pen / 2)
    touches = np.append(np.cumsum(real) - 1, -1)[touches]
    return Strokes(ends, bases, touches, ((x + 1j * y) / area)[real], rays[real])
