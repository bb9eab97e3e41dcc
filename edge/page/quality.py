"""Whether ink is writing at all, and whether the scan shows it well enough to judge."""

import cv2
import numpy as np

from edge.arrays import Grey, Ink
from edge.features.ink import pen_width

LOWEST_DPI = 110
USUAL_LENGTH = 2.2  # inches, of a signature
DARKEST_PAPER = 45  # of 255
SHORTEST = 20  # the pen's path, in its own widths
FEWEST_PIXELS = 70  # across the signature


def is_writing(ink: Ink) -> bool:
    """False for nothing, dust, a blot and a single straight stroke."""
    area = cv2.sumElems(ink)[0]
    if area < 40 or area < SHORTEST * (width := pen_width(ink)) ** 2:
        return False
    outlines = cv2.findContours((ink > 0.3).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines or len(outlines) > area / 15:  # all grain
        return False
    hull = cv2.convexHull(np.vstack(outlines))
    longest = max(cv2.arcLength(outline, True) for outline in outlines)
    return area < 0.55 * cv2.contourArea(hull) and longest > 16 * width and min(cv2.minAreaRect(hull)[1]) > 4 * width


def too_coarse(dpi: float | None) -> str:
    """Why a scan of this resolution cannot be searched, or nothing."""
    return f"The scan has only about {dpi:.0f} dpi" if dpi and dpi < LOWEST_DPI else ""


def too_dark(grey: Grey) -> str:
    """Why no writing could be seen on this page, or nothing."""
    step = max(min(grey.shape) // 32, 1)
    return "The scan is too dark" if np.percentile(grey[::step, ::step], 95) < DARKEST_PAPER else ""


def too_poor(grey: Grey, ink: Ink, dpi: float | None, zoom: float = 1) -> str:
    """Why the signature needs a rescan, or nothing. `grey` and `ink` are `zoom` times the scan, which has `dpi`."""
    if reason := too_coarse(dpi):
        return reason
    if max(ink.shape) / zoom < FEWEST_PIXELS:
        return f"The signature is only {max(ink.shape) / zoom:.0f} pixels across"
    strokes = (ink > 0.5).view(np.uint8)
    paper = cv2.mean(grey, 1 - strokes)[0]
    contrast = paper - cv2.mean(grey, strokes)[0]
    if contrast < max(0.14 * paper, 18):
        return "The ink is too faint"
    # How far it takes from paper to ink. A sharp scan needs two or three of its own pixels.
    rims = strokes - cv2.erode(strokes, np.ones((3, 3), np.uint8))
    step = cv2.mean(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), rims)[0]
    dpi = dpi or max(max(ink.shape) / zoom / USUAL_LENGTH, 300)  # a close-up has wide edges, and wide strokes
    if 2 * contrast / max(step, 1) > zoom * max(0.017 * dpi, 3.5):
        return "The scan is blurred"
    return ""
