"""What trapezoids and junctions say of each cell of the canvas, so that they can be compared place by place."""

import math

import numpy as np

from edge.arrays import Array
from edge.features.canvas import Frame, placement
from edge.features.elastic import COLUMNS, ROWS
from edge.features.junctions import junction_shapes
from edge.features.trapezoids import Strokes

# How many of a cell's numbers each group has. All numbers lie between -1 and 1.
LOCAL_GROUPS = {"trapezoid directions": 4, "trapezoid shapes": 2, "nodes": 3, "junctions": 6}
POINTS = np.array([1, 3, 5]) / 6  # along a trapezoid, that stand for it
STROKE_REACH = 0.7  # cells: the standard deviation with which a stroke counts for the cells around it
NODE_REACH = 1.0  # a node's place is less steady
LITTLE_STROKE = 0.02  # a share of the signature's size; cells with less stroke near them say little
FEW_JUNCTIONS = 0.3  # the same for junctions
USUAL_LENGTH = 0.25  # of a trapezoid, as a share of the signature's size
LENGTH_RANGE = 1.5  # of the log of a length, over which its number goes from 0 most of the way to 1
WIDTH_RANGE = 0.5  # the same for a width
FARTHEST_EXPONENT = -30  # smaller shares would be denormal numbers, which are slow

_COLUMNS = np.arange(COLUMNS, dtype=np.float32)[:, None]
_ROWS = np.arange(ROWS, dtype=np.float32)[:, None]


def _bell(offsets: Array, reach: float) -> Array:
    return np.exp(np.maximum(offsets**2 / np.float32(-2 * reach**2), FARTHEST_EXPONENT))


def _nearness(points: Array, frame: Frame, places: Array, reach: float) -> Array:
    """(cells, points): how much each point, given as x + iy in the ink's pixels, counts for each cell."""
    to_cells = placement(frame, ROWS, COLUMNS)
    x, y = (to_cells @ np.array([points.real, points.imag, np.ones(len(points))])).astype(np.float32)
    rows, columns = np.divmod(places, COLUMNS)
    return np.asarray(_bell(_ROWS - y, reach)[rows] * _bell(_COLUMNS - x, reach)[columns])


def _trapezoids(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """Which ways the strokes near each cell run, how broad they are for this pen, and how straight."""
    lengths = strokes.heights / math.hypot(frame.along, frame.across)
    widths = strokes.bases.mean(1)
    usual_width = lengths @ widths / max(lengths.sum(), 1e-6)
    turn = strokes.directions - frame.angle
    values = np.column_stack(
        [
            np.cos(2 * turn),
            np.sin(2 * turn),
            np.cos(4 * turn),
            np.sin(4 * turn),
            np.tanh(np.log(widths / usual_width) / WIDTH_RANGE),
            np.tanh(np.log(lengths / USUAL_LENGTH) / LENGTH_RANGE),
            np.ones(len(turn)),
        ]
    )
    points = strokes.ends[:, 0] + POINTS[:, None] * (strokes.ends[:, 1] - strokes.ends[:, 0])
    at_points = np.tile(values * lengths[:, None] / len(POINTS), (len(POINTS), 1)).astype(np.float32)
    sums = _nearness(points.ravel(), frame, places, STROKE_REACH) @ at_points
    return np.asarray(sums[:, :-1] / (sums[:, -1:] + LITTLE_STROKE))


def _nodes(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """How many strokes end, turn sharply and cross near each cell."""
    kinds = strokes.nodes[strokes.rays <= 1], strokes.sharp_bends(), strokes.nodes[strokes.rays >= 3]
    is_of_kind = np.repeat(np.eye(len(kinds), dtype=np.float32), [len(nodes) for nodes in kinds], axis=0)
    return np.tanh(_nearness(np.concatenate(kinds), frame, places, NODE_REACH) @ is_of_kind)


def _junctions(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """The mean shape of the three-ray junctions near each cell."""
    shares = _nearness(strokes.rays_at(3).starts.mean(1), frame, places, NODE_REACH)
    return np.tanh(shares @ junction_shapes(strokes, frame.angle) / (shares.sum(1, keepdims=True) + FEW_JUNCTIONS))


def local_strokes(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """(cells, numbers): the LOCAL_GROUPS for each of these places of the canvas."""
    parts = [describe(strokes, frame, places) for describe in (_trapezoids, _nodes, _junctions)]
    return np.hstack(parts, dtype=np.float32)
