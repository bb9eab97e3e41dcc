"""What lines, trapezoids and junctions say of a signature, as one vector that ignores its size and the pen."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Ink
from edge.features.canvas import Frame
from edge.features.junctions import junction_histogram, junction_shapes
from edge.features.lines import find_lines
from edge.features.trapezoids import Strokes

DIRECTIONS, THIRDS, JUNCTION_CLUSTERS = 12, 3, 12
GROUPS = {
    "lines": 7,
    "trapezoid directions": DIRECTIONS * THIRDS,
    "trapezoid shapes": 8,
    "junctions": JUNCTION_CLUSTERS,
}
CROSSINGS = -JUNCTION_CLUSTERS - 1  # where the log of their count stands
INK_LENGTH = (
    GROUPS["lines"] + GROUPS["trapezoid directions"]
)  # and the log of the strokes' length, relative to the size


def _lines(ink: Ink, frame: Frame, pen: float) -> list[float]:
    zoom = min(200 / max(ink.shape), 1)
    small = cv2.resize(ink, None, fx=zoom, fy=max(zoom, 1 / len(ink)), interpolation=cv2.INTER_AREA)
    lines = find_lines(small * np.float32(max(1.5 / (pen * zoom), 1)))
    if not lines:
        return [0] * GROUPS["lines"]
    main = max(lines, key=lambda line: line.mass)
    length, along, across = main.right - main.left, frame.along * zoom, frame.across * zoom
    return [
        math.atan(main.slope),
        math.log(along / across),
        math.log(main.letter_height / along),
        main.wobble / across,
        main.mass / sum(line.mass for line in lines),
        main.gaps.sum() / length,
        main.gaps.max(initial=0) / length,
    ]


def _directions(strokes: Strokes, frame: Frame) -> Array:
    """How much stroke runs each way, relative to the line, in the left, middle and right of the signature."""
    place = ((strokes.ends.mean(1) - complex(frame.x, frame.y)) * np.exp(-1j * frame.angle)).real / frame.along
    part = np.exp(-((place[:, None] - np.linspace(-1.1, 1.1, THIRDS)) ** 2) / 0.6)
    turn = 2 * (strokes.directions - frame.angle)[:, None] - np.arange(DIRECTIONS) * (2 * np.pi / DIRECTIONS)
    counts = (part * strokes.heights[:, None]).T @ np.exp(8 * (np.cos(turn) - 1)) + 1e-3
    return np.asarray(np.sqrt(counts / counts.sum()).ravel())


def _shapes(strokes: Strokes, frame: Frame, ink_length: float) -> list[float]:
    if not len(strokes.ends):
        return [0] * GROUPS["trapezoid shapes"]
    size, share = math.hypot(frame.along, frame.across), strokes.heights / strokes.heights.sum()
    width = strokes.bases.mean(1) / (share @ strokes.bases.mean(1))
    taper = np.abs(np.diff(strokes.bases))[:, 0] / strokes.bases.mean(1)
    bends = strokes.rays_at(2)[1]
    sharp = ((bends[:, 0] * bends[:, 1].conj()).real > -0.3).sum()
    counts = ((strokes.rays <= 1).sum(), sharp, (strokes.rays >= 3).sum())
    return [
        math.log(ink_length / size),
        share @ np.log(strokes.heights / size),
        share @ taper,
        share @ (width * np.cos(2 * (strokes.directions - frame.angle))),
        share @ np.abs(width - 1),
        *(math.log(count + 3) for count in counts),
    ]


def measure(ink: Ink, frame: Frame, pen: float, strokes: Strokes, codebook: Array) -> Array:
    """The GROUPS, one after the other."""
    junctions = np.sqrt(junction_histogram(junction_shapes(strokes, frame.angle), codebook))
    shapes = _shapes(strokes, frame, max(cv2.sumElems(ink)[0] / pen, 1))
    return np.concatenate([_lines(ink, frame, pen), _directions(strokes, frame), shapes, junctions], dtype=np.float32)
