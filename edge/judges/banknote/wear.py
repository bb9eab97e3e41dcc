"""Simulate what use does to a note, and notes that share part of an enrolled one's print.

Each pair of numbers is the range of a uniform draw.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Colour

MOST_CRUMPLING = 1 / 200  # a typical shift, as a share of the note's width
BLUR = (0.3, 1.1)  # sigma, in pixels of a note that is 300 wide
FADING = (0, 0.4)  # share of the way to the paper's colour
MOST_CREASES = 7
CREASE_LIGHT = (-0.25, 0.15)  # change in brightness
BROAD_SHADING = 0.06  # standard deviation of the brightness
FINE_SHADING = 0.015
BRIGHTNESS = (0.7, 1.1)
TINT = (0.87, 1.13)  # for each channel
TAPE_FADING = (0.3, 0.9)
SMALLEST_TEAR = (0.1, 0.3)  # shares of the width and of the height
LARGEST_TEAR = (0.35, 0.9)
SCANNER_LID = (245, 245, 245)
TAPED_CHANCE = 0.3
TORN_CHANCE = 0.3
GREY_CHANCE = 0.15
OTHER_PRINT = (0.4, 0.65)  # share of a sibling's area


def _waves(picture: Array, cells: int, rng: Generator) -> Array:
    """Return smooth noise (H, W) of about unit size, with `cells` bumps from top to bottom."""
    coarse = rng.standard_normal((cells, 2 * cells), np.float32)
    return cv2.resize(coarse, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _crumpled(note: Colour, rng: Generator) -> Colour:
    shifts = np.dstack([_waves(note, 3, rng), _waves(note, 3, rng)])
    shifts *= np.float32(rng.uniform(0, note.shape[1] * MOST_CRUMPLING))
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(note, shifts, None, flags, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def _lighting(note: Colour, rng: Generator) -> Array:
    """Return factors (H, W, 3) for creases, uneven light and another lamp."""
    height, width = note.shape[:2]
    creases = np.zeros((height, width), np.float32)
    thickness = max(width // 200, 1)
    for _ in range(rng.integers(MOST_CREASES + 1)):
        middle = rng.integers(width)
        x_at_top, x_at_bottom = (middle + rng.integers(-width // 8, width // 8, 2)).tolist()
        cv2.line(creases, (x_at_top, 0), (x_at_bottom, height), rng.uniform(*CREASE_LIGHT), thickness)
    light = 1 + cv2.blur(creases, (3, 3))
    light += BROAD_SHADING * _waves(note, 2, rng)
    light += FINE_SHADING * _waves(note, 24, rng)
    lamp = rng.uniform(*BRIGHTNESS) * rng.uniform(*TINT, size=3)
    return light[..., None] * lamp.astype(np.float32)


def _fade(picture: Array, paper: Array, share: float) -> None:
    picture += (paper - picture) * np.float32(share)


def _tear_off_corner(picture: Array, rng: Generator) -> None:
    size = picture.shape[1::-1]
    corner = rng.integers(2, size=2) * size
    inwards = np.where(corner, -1, 1)
    across, down = rng.uniform(SMALLEST_TEAR, LARGEST_TEAR) * size * inwards
    triangle = corner + np.array([[0, 0], [across, 0], [0, down]])
    cv2.fillConvexPoly(picture, triangle.astype(np.int32), SCANNER_LID)


def worn(note: Colour, rng: Generator) -> Colour:
    """Return the note crumpled, creased, faded and under another lamp; at times taped, torn or scanned in grey."""
    width = note.shape[1]
    crumpled = _crumpled(note, rng)
    picture = cv2.GaussianBlur(crumpled, (0, 0), rng.uniform(*BLUR) * width / 300).astype(np.float32)
    paper = np.percentile(picture[::8, ::8], 75, axis=(0, 1)).astype(np.float32)
    _fade(picture, paper, rng.uniform(*FADING))
    picture *= _lighting(note, rng)
    if rng.random() < TAPED_CHANCE:
        left = rng.integers(width)
        under_tape = picture[:, left : left + width // 9]
        _fade(under_tape, paper, rng.uniform(*TAPE_FADING))
    if rng.random() < TORN_CHANCE:
        _tear_off_corner(picture, rng)
    colour = cv2.convertScaleAbs(np.maximum(picture, 0))
    if rng.random() < GREY_CHANCE:
        return cv2.cvtColor(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return colour


def sibling(note: Colour, rng: Generator) -> Colour:
    """Make up a value of the same series that nobody enrolled: part of the print is kept, and the rest mirrored."""
    noise = _waves(note, 3, rng)
    kept = noise > np.quantile(noise[::4, ::4], rng.uniform(*OTHER_PRINT))
    return np.where(kept[..., None], note, note[::-1])
