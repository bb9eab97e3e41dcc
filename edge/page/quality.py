"""Whether ink is writing at all, and whether the scan shows it well enough to judge."""

import cv2
import numpy as np

from edge.arrays import Grey, Ink
from edge.features.ink import pen_width
from edge.page.geometry import square
from edge.page.level import percentile

SOLID = 0.3  # the coverage from which a pixel belongs to a stroke's outline
CORE = 0.5  # and from which it shows the ink's own grey level

# What writing has at the least.
LEAST_INK = 40  # pixels
INK_PER_OUTLINE = 15  # pixels; with less, it is all grain
SHORTEST_PATH = 20  # of the pen in all, in its own widths
SHORTEST_OUTLINE = 16  # of the largest mark, in pen widths
THINNEST_HULL = 4  # pen widths; a single straight stroke is thinner
MOST_HULL_FILL = 0.55  # a blot fills more of its convex hull

LOWEST_DPI = 110
FEWEST_PIXELS = 70  # across the signature
DARKEST_PAPER = 45  # of 255
PAPER_PERCENTILE = 95
PAPER_SAMPLES = 32  # along the page's shorter side
LEAST_CONTRAST = 18  # grey levels between paper and ink,
LEAST_RELATIVE_CONTRAST = 0.14  # and as a share of the paper's brightness
# How far it may take from paper to ink, by whichever is more. A sharp scan needs two or three of its own pixels.
WIDEST_EDGE_PIXELS = 3.5
WIDEST_EDGE_INCHES = 0.017
# Assumed where the resolution is unknown.
USUAL_LENGTH = 2.2  # inches, of a signature
USUAL_DPI = 300


def is_writing(ink: Ink) -> bool:
    """Return False for nothing, dust, a blot and a single straight stroke."""
    area = cv2.sumElems(ink)[0]
    if area < LEAST_INK:
        return False
    width = pen_width(ink)
    if area < SHORTEST_PATH * width**2:
        return False
    outlines, _ = cv2.findContours((ink > SOLID).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines or len(outlines) > area / INK_PER_OUTLINE:
        return False
    hull = cv2.convexHull(np.concatenate(outlines))
    _, hull_sides, _ = cv2.minAreaRect(hull)
    longest_outline = max(cv2.arcLength(outline, closed=True) for outline in outlines)
    return (
        area < MOST_HULL_FILL * cv2.contourArea(hull)
        and longest_outline > SHORTEST_OUTLINE * width
        and min(hull_sides) > THINNEST_HULL * width
    )


def too_coarse(dpi: float | None) -> str:
    """Return why a scan of this resolution cannot be searched, or an empty string if it can."""
    return f"The scan has only about {dpi:.0f} dpi" if dpi and dpi < LOWEST_DPI else ""


def too_dark(grey: Grey) -> str:
    """Return why no writing could be seen on this page, or an empty string if it is light enough."""
    step = max(min(grey.shape) // PAPER_SAMPLES, 1)
    paper = percentile(grey[::step, ::step], PAPER_PERCENTILE)
    return "The scan is too dark" if paper < DARKEST_PAPER else ""


def too_poor(grey: Grey, ink: Ink, dpi: float | None, zoom: float = 1) -> str:
    """Return why a signature needs a rescan, or an empty string if it can be judged.

    `grey` and `ink` show the signature alone, at `zoom` times the size of the scan, which has `dpi`.
    """
    if reason := too_coarse(dpi):
        return reason
    length = max(ink.shape) / zoom
    if length < FEWEST_PIXELS:
        return f"The signature is only {length:.0f} pixels across"

    strokes = (ink > CORE).view(np.uint8)
    paper = cv2.mean(grey, 1 - strokes)[0]
    contrast = paper - cv2.mean(grey, strokes)[0]
    if contrast < max(LEAST_RELATIVE_CONTRAST * paper, LEAST_CONTRAST):
        return "The ink is too faint"

    rims = strokes - cv2.erode(strokes, square(3))
    rise_over_two_pixels = cv2.mean(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(3)), rims)[0]
    edge_width = 2 * contrast / max(rise_over_two_pixels, 1)
    dpi = dpi or max(length / USUAL_LENGTH, USUAL_DPI)  # a close-up has wide edges, and wide strokes
    if edge_width > zoom * max(WIDEST_EDGE_INCHES * dpi, WIDEST_EDGE_PIXELS):
        return "The scan is blurred"
    return ""
