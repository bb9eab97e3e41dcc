"""One character or word: its 64 x 64 pattern, and its moment, direction-index and Wigner features."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Array, Mask
from edge.features.contours import Outline, direction_planes
from edge.features.vlad import unit

SIDE = 64
SPAN = 4.4  # the pattern's side, in standard deviations of the ink
MOMENTS, DIRECTIONS, WIGNER = 12, 8 * 8 * 12, 16 * 15
_POWERS = np.array([(1, 1), (3, 0), (2, 1), (1, 2), (0, 3), (4, 0), (3, 1), (2, 2), (1, 3), (0, 4)]).T
_ZONES = np.exp(-0.5 * ((np.arange(32) - np.arange(1.5, 32, 4)[:, None]) / 2) ** 2).astype(np.float32)
_LAGS = np.mgrid[-3:4, -3:4].reshape(2, -1)
_FREQUENCIES = np.mgrid[0:3, -2:3].reshape(2, -1).T * np.pi / 3
_WAVES = (np.cos(_FREQUENCIES @ _LAGS) * np.exp(-(_LAGS**2).sum(0) / 10)).astype(np.float32)


class Spread(NamedTuple):
    """The centroid of some points, as x + iy, and their standard deviations."""

    centre: complex
    across: float
    down: float

    @classmethod
    def of(cls, points: Array) -> Spread:
        across, down = float(points.real.std()) + 0.3, float(points.imag.std()) + 0.3
        return cls(complex(points.mean()), max(across, down / 4), max(down, across / 6))

    def standard(self, points: Array) -> Array:
        points = points - self.centre
        return np.asarray(points.real / self.across + 1j * points.imag / self.down, np.complex64)

    def placement(self) -> Array:
        """The (2, 3) map onto the pattern."""
        x, y, middle = SIDE / (SPAN * self.across), SIDE / (SPAN * self.down), (SIDE - 1) / 2
        return np.array([[x, 0, middle - x * self.centre.real], [0, y, middle - y * self.centre.imag]])


def ink_points(mask: Mask) -> Array:
    return np.asarray(cv2.findNonZero(mask.view(np.uint8)).astype(np.float32).view(np.complex64).ravel())


def pattern(mask: Mask, placement: Array) -> Mask:
    """(64, 64). Drawn large and averaged down, so that no stroke falls between the neurons."""
    large = cv2.warpAffine(mask.view(np.uint8) * np.uint8(255), 2 * placement + [0, 0, 0.5], (2 * SIDE, 2 * SIDE))
    return np.asarray(cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA) > 70)


def moments(points: Array) -> Array:
    """The logs of width and height, and the standardised moments up to the fourth order."""
    spread = Spread.of(points)
    standard = spread.standard(points)
    x, y = (np.vander(axis, 5, increasing=True) for axis in (standard.real, standard.imag))
    shape = (x.T @ y)[_POWERS[0], _POWERS[1]] / len(points)
    return np.r_[2 * np.log([spread.across, spread.down]), np.arcsinh(shape)].astype(np.float32)


def direction_index(outline: Outline, standard: Array) -> Array:
    """The outline's share in each of 12 directions and 8 x 8 zones, rooted. Directions keep the writer's slant."""
    planes = direction_planes((standard / SPAN + (0.5 + 0.5j)) * 32, outline.headings, (32, 32), 12)
    return unit(np.sqrt(_ZONES @ (_ZONES @ planes.reshape(32, -1)).reshape(8, 32, 12)).ravel())


def half_turned(indices: Array) -> Array:
    """The direction indices (N, DIRECTIONS) that the same characters have upside down."""
    return np.roll(indices.reshape(-1, 64, 12)[:, ::-1], 6, axis=2).reshape(-1, DIRECTIONS)


def wigner(image: Mask) -> Array:
    """The pseudo Wigner distribution of a pattern at 15 spatial frequencies, summed in 4 x 4 zones."""
    small = cv2.GaussianBlur(cv2.resize(image.astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA), (3, 3), 0.7)
    shifted = sliding_window_view(cv2.copyMakeBorder(small, 3, 3, 3, 3, cv2.BORDER_CONSTANT), (32, 32)).reshape(
        49, 32, 32
    )
    zones = _ZONES.reshape(4, 2, 32).sum(1)
    # The product of the picture at x + lag and x - lag, transformed over the lag.
    spectra = _WAVES @ (zones @ (shifted * shifted[::-1]) @ zones.T).reshape(49, 16)
    return unit((np.sign(spectra) * np.sqrt(np.abs(spectra))).ravel())
