"""Draw the lines, trapezoids and junctions that were measured."""

import cv2
import numpy as np

from edge.arrays import Colour, Mask
from edge.features.hand_measures import LINE_SHRINK, HandGeometry
from edge.features.ink import cut
from edge.features.trapezoids import outlines
from edge.judges.picture import BLUE, GREY, RED, Panel, fitted

GREEN = (20, 150, 70)
DARK_INK = np.uint8(60)
PALE_INK = np.uint8(200)
PAPER = np.uint8(255)
SUBPIXEL_BITS = 4

# In pixels.
WIDTH = 1000
LINES_HEIGHT = 700
STROKES_HEIGHT = 400
END_RADIUS = 2
JUNCTION_RADIUS = 6


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)


def _draw_lines(mask: Mask, geometry: HandGeometry) -> Colour:
    picture, zoom = fitted(np.where(mask, DARK_INK, PAPER), WIDTH, LINES_HEIGHT)
    for line in geometry.lines:
        ends = np.array([complex(x, line.slope * x + line.intercept) for x in (line.left, line.right)])
        half_letter = 0.5j * line.letter_height
        for offset, colour in ((0, RED), (-half_letter, BLUE), (half_letter, BLUE)):
            start, end = (ends + offset) * LINE_SHRINK * zoom
            cv2.line(picture, _pixel(start), _pixel(end), colour, 1, cv2.LINE_AA)
    cv2.rectangle(picture, [round(side * zoom) for side in geometry.excerpt], GREY)
    return picture


def _draw_strokes(mask: Mask, geometry: HandGeometry) -> Colour:
    excerpt = cut(mask, geometry.excerpt)
    strokes = geometry.strokes
    picture, zoom = fitted(np.where(excerpt, PALE_INK, PAPER), WIDTH, STROKES_HEIGHT)
    corners = (outlines(strokes.ends, strokes.bases) * zoom * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(picture, list(corners), True, BLUE, 1, cv2.LINE_AA, SUBPIXEL_BITS)
    for node, rays in zip(strokes.nodes, strokes.rays, strict=True):
        if rays == 1:
            cv2.circle(picture, _pixel(node * zoom), END_RADIUS, GREEN, 1, cv2.LINE_AA)
        elif rays >= 3:
            cv2.circle(picture, _pixel(node * zoom), JUNCTION_RADIUS, RED, 1, cv2.LINE_AA)
    return picture


def draw_geometry(mask: Mask, geometry: HandGeometry) -> list[Panel]:
    """Return a panel of the whole writing with its lines, and one of the excerpt with its strokes."""
    return [
        ("Lines (red), letter height (blue)", _draw_lines(mask, geometry)),
        ("Trapezoids (blue), junctions (red), stroke ends (green)", _draw_strokes(mask, geometry)),
    ]
