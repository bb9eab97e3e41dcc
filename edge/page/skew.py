"""Measure how far askew the printed lines of a page lie."""

import cv2
import numpy as np

from edge.arrays import Array, Grey

MAX_SKEW = 20.0  # degrees
ANGLES = np.linspace(-MAX_SKEW, MAX_SKEW, 161, dtype=np.float32)  # a quarter of a degree apart
STRIPS = 32
# The frequencies that lines of print give, in radians for each pixel: periods of about 40 to 5 pixels.
LOWEST_FREQUENCY = 0.15
HIGHEST_FREQUENCY = 1.2
CLEAR_PEAK = 1.5  # times the median sharpness of all angles


def skew_of(dark: Grey, sideways: bool) -> float:
    """Return the slope along which the lines of print add up most sharply, in degrees anticlockwise; 0 if none does.

    The page is cut into upright strips. For each angle, their profiles are shifted against each other and added up,
    which takes one multiplication for each frequency. `sideways` says that the lines run down the picture.
    """
    if sideways:
        dark = cv2.transpose(dark)
    strip_width = dark.shape[1] // STRIPS
    if not strip_width:
        return 0
    padded_length = 1 << len(dark).bit_length()
    spectra = np.fft.rfft(_strip_profiles(dark, strip_width), padded_length)
    frequencies = np.linspace(0, np.pi, spectra.shape[1], dtype=np.float32)
    used = (frequencies > LOWEST_FREQUENCY) & (frequencies < HIGHEST_FREQUENCY)

    phase = strip_width * np.outer(np.tan(np.radians(ANGLES)), frequencies[used])
    shift_by_one_strip = np.cos(phase) - 1j * np.sin(phase)
    total = np.zeros_like(shift_by_one_strip)
    for spectrum in spectra[::-1, used]:
        total *= shift_by_one_strip
        total += spectrum
    sharpness = (np.abs(total) ** 2).sum(axis=1)
    if sharpness.max() <= CLEAR_PEAK * np.median(sharpness):
        return 0
    degrees = round(float(ANGLES[sharpness.argmax()]), 2)
    return -degrees if sideways else degrees


def _strip_profiles(dark: Grey, strip_width: int) -> Array:
    """(STRIPS, H): the strength of upright edges in each row. Letters have many, and a scanner's black border few."""
    used_width = strip_width * STRIPS
    edges = cv2.absdiff(dark[:, :used_width], np.roll(dark, 1, axis=1)[:, :used_width])
    sums = edges.reshape(-1, strip_width) @ np.ones(strip_width, np.float32)
    return np.asarray(sums.reshape(-1, STRIPS).T)
