"""The outlines of strokes as evenly spaced points, from which the pen's width is taken out."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Mask


@dataclass(frozen=True)
class Outline:
    """N points along closed curves, as complex numbers x + iy. Ink lies to the left of the way they run."""

    points: Array
    headings: Array  # unit tangents
    first: Array  # for each point, where its curve starts
    count: Array  # and how many points that has

    def __len__(self) -> int:
        return len(self.points)

    def turned(self, radians: float) -> Outline:
        turn = np.complex64(np.exp(1j * radians))
        return Outline(self.points * turn, self.headings * turn, self.first, self.count)

    def ahead(self, steps: Array | int, chosen: Array) -> Array:
        """The indices of the points `steps` further along the curve than the `chosen` ones."""
        first = self.first[chosen]
        return np.asarray(first + (chosen - first + steps) % self.count[chosen])


def trace(mask: Mask, step: float, stroke: float) -> tuple[Outline, float]:
    """The outline in units of `step` pixels, redrawn for a pen `stroke` units wide, and the true pen in pixels."""
    found = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    curves = [curve for curve in found if cv2.arcLength(curve, True) > 2.6 * step]
    if not curves:
        return Outline(np.empty(0, np.complex64), np.empty(0, np.complex64), np.empty(0, int), np.empty(0, int)), 0
    sizes = np.array([len(curve) for curve in curves])
    ends = np.cumsum(sizes)
    pixels = np.concatenate(curves).astype(np.float32).view(np.complex64).ravel()
    pixels = np.insert(pixels, ends, pixels[ends - sizes])
    ends += np.arange(len(ends))
    travelled = np.r_[0, np.cumsum(np.abs(np.diff(pixels)), dtype=float)]
    start, length = travelled[ends - sizes], travelled[ends] - travelled[ends - sizes]
    count = np.maximum((length / step).round().astype(np.int32), 3)
    first = np.cumsum(count, dtype=np.int32) - count
    last, index = first + count - 1, np.arange(count.sum(), dtype=np.int32)
    along = np.repeat(start - first * length / count, count) + index * np.repeat(length / count, count)
    points = np.interp(along, travelled, pixels / step).astype(np.complex64)
    before, after = index - 1, index + 1
    before[first], after[last] = last, first
    points = (points.take(before) + 2 * points + points.take(after)) * np.float32(0.25)
    headings = points[after] - points[before]
    headings *= 1 / (np.abs(headings) + 1e-6)
    pen = 2.1 * np.count_nonzero(mask) / length.sum()
    # Curves run through the middle of the outermost pixels, half a pixel inside the stroke.
    points -= 1j * headings * np.float32(((pen - 1) / step - stroke) / 2)
    return Outline(points, headings, np.repeat(first, count), np.repeat(count, count)), float(pen)


def direction_planes(places: Array, headings: Array, shape: tuple[int, int], bins: int = 8) -> Array:
    """(H, W, bins): how much of the outline runs through each cell, in each direction."""
    turn = np.angle(headings) * np.float32(bins / (2 * np.pi)) + bins
    lower = turn.astype(np.int32)
    rows = places.imag.astype(np.int32).clip(0, shape[0] - 1)
    cells = (rows * shape[1] + places.real.astype(np.int32).clip(0, shape[1] - 1)) * bins
    planes, upper_share = np.zeros(shape[0] * shape[1] * bins, np.float32), (turn - lower).astype(np.float32)
    np.add.at(planes, cells + lower % bins, 1 - upper_share)
    np.add.at(planes, cells + (lower + 1) % bins, upper_share)
    return planes.reshape(*shape, bins)


def surroundings(outline: Outline, chosen: Array, cell: float) -> Array:
    """(n, 128): the outline's directions in 4 x 4 cells of `cell` units around each chosen point, upright."""
    places: Array = outline.points * np.float32(2 / cell)
    places = places - complex(places.real.min() - 4, places.imag.min() - 4)
    shape = int(places.imag.max()) + 5, int(places.real.max()) + 5
    kernel = np.array([1, 2, 1], np.float32)
    planes = direction_planes(places, outline.headings, shape)
    planes = cv2.sepFilter2D(planes, -1, kernel, kernel, planes).reshape(-1, 8)
    offsets = np.array([-3, -1, 1, 3])
    centres = places.imag[chosen].astype(np.int32) * shape[1] + places.real[chosen].astype(np.int32)
    around = planes.take(centres[:, None] + (offsets[:, None] * shape[1] + offsets).ravel(), axis=0).reshape(-1, 128)
    around *= 1 / (around @ np.ones((128, 1), np.float32) + 1e-6)
    return np.asarray(np.sqrt(around, out=around))


def fragments(outline: Outline, chosen: Array, reach: int) -> Array:
    """(n, 26): the headings at 13 places along the curve, `reach` points apart, around each chosen point."""
    return outline.headings[outline.ahead(np.arange(-6, 7) * reach, chosen[:, None])].view(np.float32)


def hinges(outline: Outline, chosen: Array, leg: int, bins: int = 16) -> Array:
    """(bins * bins,): the root of how often two legs from a point along its curve take each pair of directions."""
    legs = outline.points[outline.ahead(np.array([-leg, leg]), chosen[:, None])] - outline.points[chosen, None]
    back, forth = (np.angle(legs) * (bins / np.pi) + 2 * bins).astype(np.int32).T % (2 * bins)
    fine = np.bincount(back * 2 * bins + forth, minlength=4 * bins * bins).reshape(2 * bins, -1).astype(np.float32)
    counts = cv2.pyrDown(np.pad(fine, 2, "wrap"))[1:-1, 1:-1].ravel()
    return np.asarray(np.sqrt(counts / max(counts.sum(), 1e-6)))
