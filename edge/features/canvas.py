"""Put a signature on a fixed canvas: centred, levelled and scaled by its ink moments."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Ink

HEIGHT = 96  # pixels
WIDTH = 192
SPAN_ALONG = 4.5  # the canvas's sides, in standard deviations of the ink
SPAN_ACROSS = 5.6
ANGLE_DAMPING = 0.3  # keeps the angle steady for round and tall signatures
TALLEST = 3  # ratios of the two deviations beyond which the ink is not stretched further
FLATTEST = 12
LARGEST_SAMPLING_STEP = 1.6  # in the ink's pixels; with a larger one, a thin stroke falls between the samples
LEAST_OVERSAMPLING = 2
MOST_OVERSAMPLING = 6
STROKE_DARKNESS = 1.6  # summed across a stroke on the canvas
DARKEST = 1.5


class Frame(NamedTuple):
    """Where the ink lies, in its own pixels."""

    x: float
    y: float
    angle: float  # of the least-squares line through the ink, in radians
    along: float  # standard deviation along that line
    across: float


def frame_of(ink: Ink) -> Frame:
    """The centre, slope and spread of the ink."""
    moments = cv2.moments(ink)
    mass = max(moments["m00"], 1e-6)
    xx = moments["mu20"] / mass
    xy = moments["mu11"] / mass
    yy = moments["mu02"] / mass
    angle = math.atan2(xy, xx + ANGLE_DAMPING * yy + 1e-6)
    cos = math.cos(angle)
    sin = math.sin(angle)
    along = math.sqrt(max(xx * cos * cos + 2 * xy * sin * cos + yy * sin * sin, 1))
    across = math.sqrt(max(xx * sin * sin - 2 * xy * sin * cos + yy * cos * cos, 1))
    return Frame(
        x=moments["m10"] / mass,
        y=moments["m01"] / mass,
        angle=angle,
        along=max(along, across / TALLEST),
        across=max(across, along / FLATTEST),
    )


def placement(frame: Frame, height: int = HEIGHT, width: int = WIDTH) -> Array:
    """The (2, 3) affine map from ink pixels to canvas pixels."""
    cos = math.cos(frame.angle)
    sin = math.sin(frame.angle)
    zoom_x = width / (SPAN_ALONG * frame.along)
    zoom_y = height / (SPAN_ACROSS * frame.across)
    shift_x = (width - 1) / 2 - zoom_x * (cos * frame.x + sin * frame.y)
    shift_y = (height - 1) / 2 - zoom_y * (cos * frame.y - sin * frame.x)
    return np.array([[zoom_x * cos, zoom_x * sin, shift_x], [-zoom_y * sin, zoom_y * cos, shift_y]])


def project(ink: Ink, frame: Frame, height: int = HEIGHT, width: int = WIDTH) -> Ink:
    """The ink's coverage of each canvas pixel. It is drawn large, and then averaged down."""
    step = max(SPAN_ALONG * frame.along / width, SPAN_ACROSS * frame.across / height)
    factor = min(max(math.ceil(step / LARGEST_SAMPLING_STEP), LEAST_OVERSAMPLING), MOST_OVERSAMPLING)
    large = cv2.warpAffine(ink, placement(frame, height * factor, width * factor), (width * factor, height * factor))
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)


def draw(ink: Ink, frame: Frame, pen: float) -> Ink:
    """The (HEIGHT, WIDTH) network input. Each stroke gets the same total darkness, whatever the pen's width."""
    zoom = math.sqrt(WIDTH * HEIGHT / (SPAN_ALONG * frame.along * SPAN_ACROSS * frame.across))
    canvas = cv2.GaussianBlur(project(ink, frame), (3, 3), 0.5)
    stroke_width = max(pen * zoom, 0.05)
    return (canvas * np.float32(STROKE_DARKNESS / stroke_width)).clip(0, DARKEST)
