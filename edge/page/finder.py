"""Where on the upright page the signatures are."""

import json
from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.inference import Network, shipped
from edge.page.context import context
from edge.page.layout import VIEW_DPI, Layout

FINDER_DPI = 64
STRIDE = 8
FAINTEST_CELL = 0.1
SURE = 0.55  # the chance from which a place counts
USUAL_WIDTH = 2.0  # inches
MOST = 24  # signatures on one page


class Place(NamedTuple):
    edges: Array
    """Left, top, right and bottom, in inches on the upright page."""
    score: float
    """The chance that it is a signature."""


def _area(edges: Array) -> Array:
    return np.asarray((edges[..., 2:] - edges[..., :2]).clip(0).prod(-1))


def overlaps(boxes: Array, one: Array) -> tuple[Array, Array]:
    """What each box shares with `one`: of the two together, and of the smaller."""
    common = _area(np.c_[np.maximum(boxes[:, :2], one[:2]), np.minimum(boxes[:, 2:], one[2:])])
    return common / (_area(boxes) + _area(one) - common), common / np.minimum(_area(boxes), _area(one))


def candidates(dark: Grey, network: Network) -> tuple[Array, Array]:
    """Edges (N, 4) in inches and scores (N), for a page at FINDER_DPI whose sides are multiples of 32."""
    x, y, width, height = cv2.boundingRect((dark > 50).view(np.uint8))
    if not width:
        return np.zeros((0, 4)), np.zeros(0)
    # Blank margins need no looking at.
    left, top = (max(edge - 16, 0) // 32 * 32 for edge in (x, y))
    dark = dark[top : (y + height + 47) // 32 * 32, left : (x + width + 47) // 32 * 32]
    out = network(dark[None, None] / np.float32(255))[0][0]
    heat = 1 / (1 + np.exp(-out[0].clip(-30)))
    rows, columns = np.nonzero(heat > FAINTEST_CELL)
    scores, centres = heat[rows, columns], (np.c_[columns, rows] + 0.5) * STRIDE + [left, top]
    boxes = (np.tile(centres, 2) + np.exp(out[1:, rows, columns].T.clip(-2, 6)) * [-1, -1, 1, 1]) / FINDER_DPI
    edges: list[Array] = []
    strengths = []
    while len(scores) and len(edges) < MOST:
        alike, nested = overlaps(boxes, boxes[scores.argmax()])
        # The cells that agree vote on the box. One hot cell alone counts for little.
        edges.append(np.average(boxes[alike > 0.5], axis=0, weights=scores[alike > 0.5] ** 2))
        strengths.append(np.sort(scores[alike > 0.5])[-4:].sum() / 4)
        boxes, scores = boxes[nested < 0.5], scores[nested < 0.5]
    return np.reshape(edges, (-1, 4)), np.array(strengths)


def _look(layout: Layout, dpi: float) -> list[Place]:
    size = np.ceil(layout.size * dpi / 32).astype(int) * 32
    dark = cv2.warpAffine(layout.view, layout.to_pixels(dpi, np.zeros(2), VIEW_DPI / layout.dpi), tuple(size))
    network = shipped("page-finder")
    edges, scores = candidates(dark, network)
    if not len(scores):
        return []
    edges = edges * FINDER_DPI / dpi
    odds = context(dark, dpi, edges, scores) @ json.loads(network.metadata["context"])
    return [Place(edges[index], float(1 / (1 + np.exp(-odds[index])))) for index in np.argsort(-odds)]


def places(layout: Layout) -> list[Place]:
    """Everything that may be a signature, the likeliest first."""
    found = _look(layout, FINDER_DPI)
    if not found or not 0.05 < found[0].score <= SURE:
        return found
    # Very small and very large signatures are the hardest, so a doubtful one is looked at again nearer the usual size.
    best = found[0].edges
    again = _look(layout, FINDER_DPI * (1.25 if best[2] - best[0] < USUAL_WIDTH else 0.8))
    return again if again and again[0].score > SURE and overlaps(best[None], again[0].edges)[0][0] > 0.4 else found
