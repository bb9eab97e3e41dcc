"""Trace the outlines of strokes as evenly spaced points, take the pen's width out, and describe their shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask

SHORTEST_CURVE = 2.6  # steps; a shorter one would not give three points
PEN_PER_THICKNESS = 2.1  # pen width over (ink area / outline length); 2 for an ideal stroke
DIRECTION_BINS = 8  # of `surroundings`
HINGE_BINS = 16  # directions of each leg of a hinge
FRAGMENT_REACH = 6  # headings on each side of a fragment's middle

# `surroundings` works on a grid of half cells. These are the middles of its four cells along each axis.
_CELL_OFFSETS = np.array([-3, -1, 1, 3])
_GRID_MARGIN = 4
_SURROUNDINGS_LENGTH = len(_CELL_OFFSETS) ** 2 * DIRECTION_BINS


@dataclass(frozen=True)
class Outline:
    """N points along closed curves, as complex numbers x + iy. Ink lies to the left of the way they run."""

    points: Array
    headings: Array
    """The unit tangent at each point."""
    curve_starts: Array
    """For each point, the index of the first point of its curve."""
    curve_sizes: Array
    """For each point, the number of points in its curve."""

    def __len__(self) -> int:
        return len(self.points)

    def turned(self, radians: float) -> Outline:
        """Return the outline rotated about the origin."""
        turn = np.complex64(np.exp(1j * radians))
        return Outline(self.points * turn, self.headings * turn, self.curve_starts, self.curve_sizes)

    def ahead(self, steps: Array | int, chosen: Array) -> Array:
        """Return the indices of the points `steps` further along their curves than the `chosen` ones."""
        starts = self.curve_starts[chosen]
        return np.asarray(starts + (chosen - starts + steps) % self.curve_sizes[chosen])


class TracedInk(NamedTuple):
    """The result of `trace`."""

    outline: Outline
    pen: float
    """The true width of the strokes, in pixels."""


class _Resampled(NamedTuple):
    points: Array
    """Of all curves, end to end, in units of the step."""
    starts: Array
    """For each curve, the index of its first point."""
    sizes: Array
    """For each curve, its number of points."""
    total_length: np.float64
    """In pixels."""


def _resample(curves: Sequence[Array], step: float) -> _Resampled:
    """Place points about `step` pixels apart along OpenCV's contours, all curves at once."""
    corner_counts = np.array([len(curve) for curve in curves])
    ends = np.cumsum(corner_counts)
    corners = np.concatenate(curves).astype(np.float32).view(np.complex64).ravel()
    # Close each curve by repeating its first corner.
    corners = np.insert(corners, ends, corners[ends - corner_counts])
    ends += np.arange(len(ends))

    travelled = np.r_[0, np.cumsum(np.abs(np.diff(corners)), dtype=float)]
    travelled_before = travelled[ends - corner_counts]
    lengths = travelled[ends] - travelled_before
    sizes = np.maximum((lengths / step).round().astype(np.int32), 3)
    starts = np.cumsum(sizes, dtype=np.int32) - sizes

    index = np.arange(sizes.sum(), dtype=np.int32)
    offsets = np.repeat(travelled_before - starts * lengths / sizes, sizes)
    spacings = np.repeat(lengths / sizes, sizes)
    points = np.interp(offsets + index * spacings, travelled, corners / step).astype(np.complex64)
    return _Resampled(points, starts, sizes, lengths.sum())


def trace(mask: Mask, step: float, standard_pen: float) -> TracedInk:
    """Trace the ink's outline in units of `step` pixels, redrawn for a pen `standard_pen` such units wide."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    curves = [curve for curve in contours if cv2.arcLength(curve, True) > SHORTEST_CURVE * step]
    if not curves:
        no_points = np.empty(0, np.complex64)
        no_indices = np.empty(0, int)
        return TracedInk(Outline(no_points, no_points, no_indices, no_indices), pen=0)
    points, starts, sizes, total_length = _resample(curves, step)

    index = np.arange(len(points), dtype=np.int32)
    lasts = starts + sizes - 1
    before = index - 1
    before[starts] = lasts
    after = index + 1
    after[lasts] = starts
    points = (points.take(before) + 2 * points + points.take(after)) * np.float32(0.25)  # smooths the pixels' steps
    headings = points[after] - points[before]
    headings *= 1 / (np.abs(headings) + 1e-6)

    pen = PEN_PER_THICKNESS * np.count_nonzero(mask) / total_length
    # Curves run through the middle of the outermost pixels, half a pixel inside the stroke on each side.
    excess_width = (pen - 1) / step - standard_pen
    points -= 1j * headings * np.float32(excess_width / 2)
    return TracedInk(Outline(points, headings, np.repeat(starts, sizes), np.repeat(sizes, sizes)), float(pen))


def direction_planes(places: Array, headings: Array, shape: tuple[int, int], bins: int) -> Array:
    """Return (H, W, bins): how much of the outline runs through each cell of a grid, in each direction.

    `places` are in cells. A heading between two bins is shared between them.
    """
    height, width = shape
    exact_bins = np.angle(headings) * np.float32(bins / (2 * np.pi)) + bins
    lower_bins = exact_bins.astype(np.int32)
    upper_shares = (exact_bins - lower_bins).astype(np.float32)
    rows = places.imag.astype(np.int32).clip(0, height - 1)
    columns = places.real.astype(np.int32).clip(0, width - 1)
    cell_starts = (rows * width + columns) * bins

    planes = np.zeros(height * width * bins, np.float32)
    np.add.at(planes, cell_starts + lower_bins % bins, 1 - upper_shares)
    np.add.at(planes, cell_starts + (lower_bins + 1) % bins, upper_shares)
    return planes.reshape(height, width, bins)


def surroundings(outline: Outline, chosen: Array, cell: float) -> Array:
    """Return (n, 128): the outline's directions in an upright grid of 4 x 4 cells around each chosen point.

    `cell` is a cell's side in the outline's units. Each descriptor is the root of a histogram that sums to 1.
    """
    places: Array = outline.points * np.float32(2 / cell)
    places = places - complex(places.real.min() - _GRID_MARGIN, places.imag.min() - _GRID_MARGIN)
    height = int(places.imag.max()) + _GRID_MARGIN + 1
    width = int(places.real.max()) + _GRID_MARGIN + 1
    planes = direction_planes(places, outline.headings, (height, width), DIRECTION_BINS)
    smoothing = np.array([1, 2, 1], np.float32)
    planes = cv2.sepFilter2D(planes, -1, smoothing, smoothing, planes).reshape(-1, DIRECTION_BINS)

    centres = places.imag[chosen].astype(np.int32) * width + places.real[chosen].astype(np.int32)
    offsets = (_CELL_OFFSETS[:, None] * width + _CELL_OFFSETS).ravel()
    histograms = planes.take(centres[:, None] + offsets, axis=0).reshape(-1, _SURROUNDINGS_LENGTH)
    totals = histograms @ np.ones((_SURROUNDINGS_LENGTH, 1), np.float32)
    histograms *= 1 / (totals + 1e-6)
    return np.asarray(np.sqrt(histograms, out=histograms))


def fragments(outline: Outline, chosen: Array, spacing: int) -> Array:
    """Return (n, 26): the headings, as x and y, at 13 places `spacing` points apart around each chosen point."""
    steps = np.arange(-FRAGMENT_REACH, FRAGMENT_REACH + 1) * spacing
    return outline.headings[outline.ahead(steps, chosen[:, None])].view(np.float32)


def hinges(outline: Outline, chosen: Array, leg: int) -> Array:
    """Return the hinge histogram, (HINGE_BINS ** 2,), as the roots of shares.

    A hinge is the pair of directions from a chosen point to the points `leg` steps back and ahead along its curve.
    """
    leg_ends = outline.points[outline.ahead(np.array([-leg, leg]), chosen[:, None])]
    legs = leg_ends - outline.points[chosen, None]
    # Counting in twice as many bins and then halving smooths the histogram.
    fine_bins = 2 * HINGE_BINS
    back, ahead = (np.angle(legs) * (HINGE_BINS / np.pi) + fine_bins).astype(np.int32).T % fine_bins
    fine_counts = np.bincount(back * fine_bins + ahead, minlength=fine_bins**2)
    wrapped = np.pad(fine_counts.reshape(fine_bins, fine_bins).astype(np.float32), 2, "wrap")
    counts = cv2.pyrDown(wrapped)[1:-1, 1:-1].ravel()
    return np.asarray(np.sqrt(counts / max(counts.sum(), 1e-6)))
