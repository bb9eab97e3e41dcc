"""Describe one character or word: its 64 x 64 pattern, and its moment, direction-index and Wigner features."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Array, Mask
from edge.features.contours import Outline, direction_planes
from edge.features.vlad import unit

SIDE = 64  # of a pattern, in neurons
SPAN = 4.4  # the same side, in standard deviations of the ink
INKED_NEURON = 70  # of 255: the cover from which a neuron counts as ink
LEAST_SPREAD = 0.3  # added to a standard deviation, so that a straight stroke has one
# A character is stretched to fill the pattern, but only so far.
MOST_WIDENING = 4
MOST_HEIGHTENING = 6

GRID = 32  # the side of the grid on which directions and the Wigner distribution are taken
ZONES = 8  # along each side, for the direction index
DIRECTION_BINS = 12
WIGNER_ZONES = 4  # along each side
WIGNER_BLUR = 0.7  # sigma, in cells of the grid
LONGEST_LAG = 3  # in cells of the grid

# The powers of x and of y in each moment, from the second order to the fourth. The variances are 1 by design.
_X_POWERS = [1, 3, 2, 1, 0, 4, 3, 2, 1, 0]
_Y_POWERS = [1, 0, 1, 2, 3, 0, 1, 2, 3, 4]
SIZE_MOMENTS = 2  # the moments begin with the log variances across and down


def _zone_weights() -> Array:
    """Return (ZONES, GRID): a Gaussian window over the grid's cells for each zone along one side."""
    zone_side = GRID // ZONES
    centres = np.arange((zone_side - 1) / 2, GRID, zone_side)
    sigma = zone_side / 2
    return np.exp(-0.5 * ((np.arange(GRID) - centres[:, None]) / sigma) ** 2).astype(np.float32)


def _windowed_waves() -> Array:
    """Return (15, 49): a cosine over all lags for each spatial frequency, under a Gaussian window."""
    lags = np.mgrid[-LONGEST_LAG : LONGEST_LAG + 1, -LONGEST_LAG : LONGEST_LAG + 1].reshape(2, -1)
    frequencies = np.mgrid[0:3, -2:3].reshape(2, -1).T * np.pi / 3  # half the plane: the other half mirrors it
    window = np.exp(-(lags**2).sum(0) / 10)
    return (np.cos(frequencies @ lags) * window).astype(np.float32)


_ZONE_WEIGHTS = _zone_weights()
_WAVES = _windowed_waves()

MOMENTS_LENGTH = SIZE_MOMENTS + len(_X_POWERS)
DIRECTIONS_LENGTH = ZONES**2 * DIRECTION_BINS
WIGNER_LENGTH = WIGNER_ZONES**2 * len(_WAVES)


class Spread(NamedTuple):
    """The centroid of some points, as x + iy, and their standard deviations."""

    centre: complex
    across: float
    down: float

    @classmethod
    def of(cls, points: Array) -> Spread:
        """Measure complex points. Neither deviation is left far smaller than the other."""
        across = float(points.real.std()) + LEAST_SPREAD
        down = float(points.imag.std()) + LEAST_SPREAD
        return cls(complex(points.mean()), max(across, down / MOST_WIDENING), max(down, across / MOST_HEIGHTENING))

    def standardise(self, points: Array) -> Array:
        """Return complex points in standard deviations from the centroid."""
        centred = points - self.centre
        return np.asarray(centred.real / self.across + 1j * centred.imag / self.down, np.complex64)


def ink_points(mask: Mask) -> Array:
    """Return the places of all ink as complex numbers x + iy. The mask must hold some."""
    places = cv2.findNonZero(mask.view(np.uint8)).astype(np.float32)
    return np.asarray(places.view(np.complex64).ravel())


def placement_of(mask: Mask) -> Array:
    """Return the affine map (2, 3) that centres the ink on a pattern and spreads it over SPAN deviations."""
    spread = Spread.of(ink_points(mask))
    zoom_x = SIDE / (SPAN * spread.across)
    zoom_y = SIDE / (SPAN * spread.down)
    middle = (SIDE - 1) / 2
    shift_x = middle - zoom_x * spread.centre.real
    shift_y = middle - zoom_y * spread.centre.imag
    return np.array([[zoom_x, 0, shift_x], [0, zoom_y, shift_y]])


def pattern(mask: Mask, placement: Array) -> Mask:
    """Return the ink as a pattern (SIDE, SIDE), under the affine map `placement`."""
    # Drawn at twice the size and averaged down, so that no stroke falls between the neurons.
    doubled_placement = 2 * placement + [0, 0, 0.5]
    large = cv2.warpAffine(mask.view(np.uint8) * np.uint8(255), doubled_placement, (2 * SIDE, 2 * SIDE))
    return np.asarray(cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA) > INKED_NEURON)


def moments(points: Array) -> Array:
    """Return the log variances of complex points, and their standardised moments up to the fourth order."""
    spread = Spread.of(points)
    standard = spread.standardise(points)
    powers_of_x = np.vander(standard.real, 5, increasing=True)
    powers_of_y = np.vander(standard.imag, 5, increasing=True)
    shape = (powers_of_x.T @ powers_of_y)[_X_POWERS, _Y_POWERS] / len(points)
    log_variances = 2 * np.log([spread.across, spread.down])
    return np.r_[log_variances, np.arcsinh(shape)].astype(np.float32)


def direction_index(outline: Outline, standard_points: Array) -> Array:
    """Return the roots of the outline's share in each zone and direction, as a unit vector.

    The zones go by `standard_points`, from `Spread.standardise`. The directions keep the writer's slant.
    """
    places = (standard_points / SPAN + (0.5 + 0.5j)) * GRID
    planes = direction_planes(places, outline.headings, (GRID, GRID), DIRECTION_BINS)
    by_zone_row = (_ZONE_WEIGHTS @ planes.reshape(GRID, -1)).reshape(ZONES, GRID, DIRECTION_BINS)
    by_zone = _ZONE_WEIGHTS @ by_zone_row
    return unit(np.sqrt(by_zone).ravel())


def half_turned(indices: Array) -> Array:
    """Return the direction indices (N, DIRECTIONS_LENGTH) that the same characters have upside down."""
    zones_reversed = indices.reshape(-1, ZONES**2, DIRECTION_BINS)[:, ::-1]
    return np.roll(zones_reversed, DIRECTION_BINS // 2, axis=2).reshape(-1, DIRECTIONS_LENGTH)


def wigner(image: Mask) -> Array:
    """Return the pseudo Wigner distribution of a pattern at 15 spatial frequencies in each zone, as a unit vector."""
    small = cv2.resize(image.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (3, 3), WIGNER_BLUR)
    padded = np.pad(small, LONGEST_LAG)
    shifted = sliding_window_view(padded, (GRID, GRID)).reshape(-1, GRID, GRID)
    # The product of the picture at x + lag and at x - lag, summed in each zone and transformed over the lag.
    products = shifted * shifted[::-1]
    zone_weights = _ZONE_WEIGHTS.reshape(WIGNER_ZONES, -1, GRID).sum(1)
    by_zone = (zone_weights @ products @ zone_weights.T).reshape(len(products), -1)
    spectra = _WAVES @ by_zone
    signed_roots = np.sign(spectra) * np.sqrt(np.abs(spectra))
    return unit(signed_roots.ravel())
