"""What trapezoids and junctions say of each cell of the canvas, so that they can be compared place by place."""

import math

import numpy as np

from edge.arrays import Array
from edge.features.canvas import Frame, placement
from edge.features.elastic import COLUMNS, PLACES, ROWS
from edge.features.junctions import junction_shapes
from edge.features.trapezoids import Strokes

# How many of a cell's numbers each group has. All numbers lie between -1 and 1.
LOCAL_GROUPS = {"trapezoid directions": 4, "trapezoid shapes": 2, "nodes": 3, "junctions": 6}
POINTS = np.array([1, 3, 5]) / 6  # along a trapezoid, that stand for it
STROKE_REACH = 0.7  # cells: the standard deviation with which a stroke counts for the cells around it
NODE_REACH = 1.0  # a node's place is less steady
LITTLE_STROKE = 0.02  # a share of the signature's size; cells with less stroke near them say little


def _nearness(points: Array, frame: Frame, places: Array, reach: float) -> Array:
    """(cells, points): how much each point, given as x + iy in the ink's pixels, counts for each cell."""
    to_cells = placement(frame, ROWS, COLUMNS)
    x, y = (to_cells @ np.vstack([points.real, points.imag, np.ones(len(points))])).astype(np.float32)
    across = np.exp((np.arange(COLUMNS, dtype=np.float32)[:, None] - x) ** 2 / np.float32(-2 * reach**2))
    down = np.exp((np.arange(ROWS, dtype=np.float32)[:, None] - y) ** 2 / np.float32(-2 * reach**2))
    rows, columns = PLACES[places].astype(np.intp).T
    return np.asarray(down[rows] * across[columns])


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
            np.tanh(2 * np.log(widths / usual_width)),
            np.tanh(np.log(lengths / 0.25) / 1.5),
        ]
    )
    points = strokes.ends[:, :1] + POINTS * np.diff(strokes.ends)
    shares = _nearness(points.ravel(), frame, places, STROKE_REACH).reshape(len(places), -1, len(POINTS)).mean(2)
    shares = shares * lengths
    return np.asarray(shares @ values / (shares.sum(1, keepdims=True) + LITTLE_STROKE))


def _nodes(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """How many strokes end, turn sharply and cross near each cell."""
    bends, rays = strokes.rays_at(2)
    is_sharp = (rays[:, 0] * rays[:, 1].conj()).real > -0.3
    kinds = strokes.nodes[strokes.rays <= 1], bends[is_sharp].mean(1), strokes.nodes[strokes.rays >= 3]
    return np.tanh(np.column_stack([_nearness(nodes, frame, places, NODE_REACH).sum(1) for nodes in kinds]))


def _junctions(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """The mean shape of the three-ray junctions near each cell."""
    shares = _nearness(strokes.rays_at(3)[0].mean(1), frame, places, NODE_REACH)
    return np.tanh(shares @ junction_shapes(strokes, frame.angle) / (shares.sum(1, keepdims=True) + 0.3))


def local_strokes(strokes: Strokes, frame: Frame, places: Array) -> Array:
    """(cells, numbers): the LOCAL_GROUPS for each of these places of the canvas."""
    parts = [describe(strokes, frame, places) for describe in (_trapezoids, _nodes, _junctions)]
    return np.hstack(parts, dtype=np.float32)
