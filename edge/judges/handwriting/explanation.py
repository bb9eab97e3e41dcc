"""Draw the lines, trapezoids and junctions that were measured."""

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features.hand_measures import EXCERPT, LINE_SHRINK, HandGeometry
from edge.features.trapezoids import outlines
from edge.judges.picture import BLUE, GREY, RED, Panel, fitted

WIDTH = 1000
GREEN = (20, 150, 70)


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)


def _lines(mask: Mask, found: HandGeometry) -> Array:
    picture, zoom = fitted(np.where(mask, np.uint8(60), np.uint8(255)), WIDTH, 700)
    for line in found.lines:
        ends = np.array([x + 1j * (line.slope * x + line.intercept) for x in (line.left, line.right)])
        for offset, colour in ((0, RED), (-0.5j, BLUE), (0.5j, BLUE)):
            start, end = (ends + offset * line.letter_height) * LINE_SHRINK * zoom
            cv2.line(picture, _pixel(start), _pixel(end), colour, 1, cv2.LINE_AA)
    cv2.rectangle(picture, (*_pixel(found.corner * zoom), *_pixel(complex(*EXCERPT[::-1]) * zoom)), GREY)
    return picture


def _strokes(mask: Mask, found: HandGeometry) -> Array:
    left, top = _pixel(found.corner)
    excerpt, strokes = mask[top:, left:][: EXCERPT[0], : EXCERPT[1]], found.strokes
    picture, zoom = fitted(np.where(excerpt, np.uint8(200), np.uint8(255)), WIDTH, 400)
    corners = (outlines(strokes.ends, strokes.bases) * zoom * 16).astype(np.int32)
    cv2.polylines(picture, list(corners), True, BLUE, 1, cv2.LINE_AA, 4)
    for node, rays in zip(strokes.nodes, strokes.rays, strict=True):
        if rays == 1 or rays >= 3:
            cv2.circle(picture, _pixel(node * zoom), 2 if rays == 1 else 6, GREEN if rays == 1 else RED, 1, cv2.LINE_AA)
    return picture


def panels(mask: Mask, found: HandGeometry) -> list[Panel]:
    return [
        ("Lines (red), letter height (blue)", _lines(mask, found)),
        ("Trapezoids (blue), junctions (red), stroke ends (green)", _strokes(mask, found)),
    ]
