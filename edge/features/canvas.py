"""Put a signature on a fixed canvas: centred, levelled and scaled by its ink moments."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Ink

HEIGHT, WIDTH = 96, 192
SPAN_ALONG, SPAN_ACROSS = 4.5, 5.6  # the canvas's sides, in standard deviations of the ink


class Frame(NamedTuple):
    """Where the ink lies, in its own pixels."""

    x: float
    y: float
    angle: float  # of the least-squares line through the ink, in radians
    along: float  # standard deviation along that line
    across: float


def frame_of(ink: Ink) -> Frame:
    moments = cv2.moments(ink)
    mass = max(moments["m00"], 1e-6)
    xx, xy, yy = (moments[key] / mass for key in ("mu20", "mu11", "mu02"))
    # The share of yy keeps the angle steady for round and tall signatures.
    angle = math.atan2(xy, xx + 0.3 * yy + 1e-6)
    cos, sin = math.cos(angle), math.sin(angle)
    along = math.sqrt(max(xx * cos * cos + 2 * xy * sin * cos + yy * sin * sin, 1))
    across = math.sqrt(max(xx * sin * sin - 2 * xy * sin * cos + yy * cos * cos, 1))
    return Frame(moments["m10"] / mass, moments["m01"] / mass, angle, max(along, across / 3), max(across, along / 12))


def placement(frame: Frame, height: int = HEIGHT, width: int = WIDTH) -> Array:
    """The (2, 3) affine map from ink pixels to canvas pixels."""
    cos, sin = math.cos(frame.angle), math.sin(frame.angle)
    zoom = np.array([[width / (SPAN_ALONG * frame.along)], [height / (SPAN_ACROSS * frame.across)]])
    linear = zoom * [[cos, sin], [-sin, cos]]
    return np.c_[linear, [(width - 1) / 2, (height - 1) / 2] - linear @ [frame.x, frame.y]]


def project(ink: Ink, frame: Frame, height: int = HEIGHT, width: int = WIDTH) -> Ink:
    """The ink's coverage of each canvas pixel."""
    # Drawn large and then averaged down, so that no thin stroke falls between the samples.
    factor = min(max(math.ceil(max(SPAN_ALONG * frame.along / width, SPAN_ACROSS * frame.across / height) / 1.6), 2), 6)
    large = cv2.warpAffine(ink, placement(frame, height * factor, width * factor), (width * factor, height * factor))
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def draw(ink: Ink, frame: Frame, pen: float) -> Ink:
    """The (96, 192) network input. Each stroke gets the same total darkness, whatever the pen's width."""
    zoom = math.sqrt(WIDTH * HEIGHT / (SPAN_ALONG * frame.along * SPAN_ACROSS * frame.across))
    canvas = cv2.GaussianBlur(project(ink, frame), (3, 3), 0.5)
    return (canvas * np.float32(1.6 / max(pen * zoom, 0.05))).clip(0, 1.5)
