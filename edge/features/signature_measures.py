"""What lines, trapezoids and junctions say of a signature, as one vector that ignores its size and the pen."""

import math

import numpy as np

from edge.arrays import Array, Ink
from edge.features.canvas import Frame
from edge.features.junctions import junction_histogram, junction_shapes
from edge.features.lines import find_lines
from edge.features.resize import resized
from edge.features.trapezoids import Strokes

DIRECTIONS = 12
THIRDS = np.array([-1.1, 0, 1.1])  # the middles of a signature's three parts, in standard deviations along its line
THIRD_WIDTH = 0.6  # twice the variance with which a stroke counts for a part
DIRECTION_SHARPNESS = 8
JUNCTION_CLUSTERS = 12
GROUPS = {
    "lines": 7,
    "trapezoid directions": DIRECTIONS * len(THIRDS),
    "trapezoid shapes": 8,
    "junctions": JUNCTION_CLUSTERS,
}
"""How many measures each group has."""
CROSSINGS = -JUNCTION_CLUSTERS - 1
"""The index of the log of their count."""
INK_LENGTH = GROUPS["lines"] + GROUPS["trapezoid directions"]
"""The index of the log of the strokes' length, relative to the signature's size."""

LINES_SIDE = 200  # pixels: the longer side at which lines are sought
THINNEST_STROKE = 1.5  # pixels; thinner ones are darkened to count as much
PRIOR_NODES = 3  # added to each count before its log is taken


def _lines(ink: Ink, frame: Frame, pen: float) -> list[float]:
    """The slope, proportions and gaps of the heaviest line of writing."""
    zoom = min(LINES_SIDE / max(ink.shape), 1)
    darkening = max(THINNEST_STROKE / (pen * zoom), 1)
    lines = find_lines(resized(ink, zoom) * np.float32(darkening))
    if not lines:
        return [0] * GROUPS["lines"]
    main = max(lines, key=lambda line: line.mass)
    length = main.right - main.left
    return [
        math.atan(main.slope),
        math.log(frame.along / frame.across),
        math.log(main.letter_height / (frame.along * zoom)),
        main.wobble / (frame.across * zoom),
        main.mass / sum(line.mass for line in lines),
        main.gaps.sum() / length,
        main.gaps.max(initial=0) / length,
    ]


def _directions(strokes: Strokes, frame: Frame) -> Array:
    """How much stroke runs each way, relative to the line, in the left, middle and right of the signature."""
    from_centre = strokes.ends.mean(1) - complex(frame.x, frame.y)
    place = (from_centre * np.exp(-1j * frame.angle)).real / frame.along
    in_part = np.exp(-((place[:, None] - THIRDS) ** 2) / THIRD_WIDTH)
    turn = 2 * (strokes.directions - frame.angle)[:, None] - np.arange(DIRECTIONS) * (2 * np.pi / DIRECTIONS)
    in_direction = np.exp(DIRECTION_SHARPNESS * (np.cos(turn) - 1))
    counts = (in_part * strokes.heights[:, None]).T @ in_direction + 1e-3
    return np.asarray(np.sqrt(counts / counts.sum()).ravel())


def _shapes(strokes: Strokes, frame: Frame, ink_length: float) -> list[float]:
    """How long, tapered and even the trapezoids are, and how many nodes of each kind lie between them."""
    if not len(strokes.ends):
        return [0] * GROUPS["trapezoid shapes"]
    size = math.hypot(frame.along, frame.across)
    heights = strokes.heights
    share = heights / heights.sum()
    widths = strokes.bases.mean(1)
    relative_widths = widths / (share @ widths)
    taper = np.abs(strokes.bases[:, 1] - strokes.bases[:, 0]) / widths
    return [
        math.log(ink_length / size),
        share @ np.log(heights / size),
        share @ taper,
        share @ (relative_widths * np.cos(2 * (strokes.directions - frame.angle))),
        share @ np.abs(relative_widths - 1),
        math.log((strokes.rays <= 1).sum() + PRIOR_NODES),
        math.log(len(strokes.sharp_bends()) + PRIOR_NODES),
        math.log((strokes.rays >= 3).sum() + PRIOR_NODES),
    ]


def measure(ink: Ink, frame: Frame, pen: float, strokes: Strokes, codebook: Array) -> Array:
    """The GROUPS, one after the other. `codebook` holds the clusters of junctions."""
    junctions = np.sqrt(junction_histogram(junction_shapes(strokes, frame.angle), codebook))
    shapes = _shapes(strokes, frame, max(float(ink.sum()) / pen, 1))
    return np.concatenate([_lines(ink, frame, pen), _directions(strokes, frame), shapes, junctions], dtype=np.float32)
