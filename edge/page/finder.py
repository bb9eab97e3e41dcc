"""Where on the upright page the signatures are."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array
from edge.inference import shipped
from edge.page.layout import VIEW_DPI, Layout

FINDER_DPI = 64
STRIDE = 8
FAINTEST_CELL = 0.15
MOST = 24  # signatures on one page


class Place(NamedTuple):
    edges: Array
    """Left, top, right and bottom, in inches on the upright page."""
    score: float


def _area(edges: Array) -> Array:
    return np.asarray((edges[..., 2:] - edges[..., :2]).clip(0).prod(-1))


def places(layout: Layout) -> list[Place]:
    """Everything that may be a signature, the likeliest first."""
    size = np.ceil(layout.size * FINDER_DPI / 32).astype(int) * 32
    matrix = layout.to_pixels(FINDER_DPI, np.zeros(2), VIEW_DPI / layout.dpi)
    dark = cv2.warpAffine(layout.view, matrix, tuple(size))
    if dark.max() < 60:
        return []
    out = shipped("page-finder")(dark[None, None] / np.float32(255))[0][0]
    heat = 1 / (1 + np.exp(-out[0].clip(-30)))
    rows, columns = np.nonzero(heat > FAINTEST_CELL)
    scores, centres = heat[rows, columns], (np.c_[columns, rows] + 0.5) * STRIDE
    boxes = (np.tile(centres, 2) + np.exp(out[1:, rows, columns].T.clip(max=6)) * [-1, -1, 1, 1]) / FINDER_DPI
    found: list[Place] = []
    while len(scores) and len(found) < MOST:
        best, areas = boxes[scores.argmax()], _area(boxes)
        common = _area(np.c_[np.maximum(boxes[:, :2], best[:2]), np.minimum(boxes[:, 2:], best[2:])])
        agree = common > 0.5 * (areas + _area(best) - common)
        # The cells that agree vote on the box. One hot cell alone counts for little.
        edges = np.average(boxes[agree], axis=0, weights=scores[agree] ** 2)
        found.append(Place(edges, float(np.sort(scores[agree])[-4:].sum() / 4)))
        rest = common < 0.5 * np.minimum(areas, _area(best))
        boxes, scores = boxes[rest], scores[rest]
    return sorted(found, key=lambda place: -place.score)
