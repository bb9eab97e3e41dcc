"""Find printed lines by their straightness, which no hand reaches, and take them out of the ink."""

import cv2
import numpy as np

from edge.arrays import Ink, Mask
from edge.page.quality import SOLID

LEVEL_RUN = 31  # pixels; a thin line has level runs this long up to about 5 degrees of skew
FIT_TOLERANCES = (3, 1.5, 0.75)  # pixels off the line, in successive fits
BAND_MARGIN = 1.2  # pixels beside a rule that its blurred rim takes
LEAST_FITTING = 0.4  # the share of the columns that must show the bare rule
LEAST_STRAIGHT = 0.9  # the share of those that must lie on the line
LEAST_UNBROKEN = 0.97  # the share of the columns that must have ink on the line
LEAST_SLENDERNESS = 30  # length over thickness
CROSSING_REACH = 13  # pixels over which the two ends of a crossing stroke are joined
CROSSING_DIRECTIONS = (
    np.ones((CROSSING_REACH, 1), np.uint8),
    np.eye(CROSSING_REACH, dtype=np.uint8),
    np.eye(CROSSING_REACH, dtype=np.uint8)[::-1].copy(),
)


def level_rules(ink: Ink, shortest: int) -> Mask:
    """Return where nearly level ruled lines of at least this many pixels lie."""
    solid = (ink > SOLID).view(np.uint8)
    thickened = cv2.dilate(solid, np.ones((3, 1), np.uint8))
    level_runs = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, np.ones((1, LEVEL_RUN), np.uint8))
    outlines, _ = cv2.findContours(level_runs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rules = np.zeros(ink.shape, bool)
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        if width < shortest:
            continue
        top = max(y - 1, 0)
        window = np.s_[top : y + height + 1, x : x + width]
        blot = cv2.fillPoly(np.zeros_like(solid[window]), [outline], 1, offset=(-x, -top))
        band = _ruled_band(blot.view(bool), solid[window].view(bool))
        if band is not None:
            rules[window] |= band
    return rules


def erased(ink: Ink, rules: Mask) -> tuple[Ink, Mask]:
    """Return the ink without these level rules, but with the strokes that cross them; and what the rules hid."""
    strokes = ((ink > SOLID) & ~rules).view(np.uint8)
    crossed = np.zeros_like(rules)
    for direction in CROSSING_DIRECTIONS:
        crossed |= cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, direction).view(bool)
    lost = rules & ~crossed
    return ink * ~lost, lost


def _ruled_band(blot: Mask, solid: Mask) -> Mask | None:
    """The band that a ruled line covers, if the long, flat `blot` is one."""
    height, width = blot.shape
    rows = np.arange(height)[:, None]
    columns = np.arange(width)
    inked = blot & solid
    thickness = inked.sum(axis=0)
    middle = (inked * rows).sum(axis=0) / np.maximum(thickness, 1)
    # Writing only adds to the thickness, so the rule's own is among the thinner ones.
    rule_thickness = np.sort(thickness)[width // 3]
    is_bare = (thickness > 0) & (thickness <= rule_thickness + 1)

    fitting = is_bare
    for tolerance in FIT_TOLERANCES:
        if fitting.mean() < LEAST_FITTING:
            return None
        line = np.polyval(np.polyfit(columns[fitting], middle[fitting], deg=1), columns)
        fitting = is_bare & (np.abs(middle - line) <= tolerance)

    band: Mask = np.abs(rows - line) <= rule_thickness / 2 + BAND_MARGIN
    is_straight = fitting.sum() > LEAST_STRAIGHT * is_bare.sum()
    is_unbroken = (band & solid).any(axis=0).mean() > LEAST_UNBROKEN
    is_slender = rule_thickness < width / LEAST_SLENDERNESS
    return band if is_straight and is_unbroken and is_slender else None
