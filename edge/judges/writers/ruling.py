"""Take ruled lines and boxes out of handwriting, and leave the straight strokes that a hand made."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Mask
from edge.page.rules import erased, level_rules

# In pixels at 300 dpi.
SHORTEST_RULE = 330
SHORTEST_BOX_SIDE = 72
CORNER_GAP = 9  # two lines that come this close are taken to meet
BAND_MARGIN = 8  # rows on each side of a rule that show which strokes cross it

PROBES = 24  # columns that the quick test looks at along the shortest rule
THREE_SIDES = 2.55  # an outline over (width + height): a corner gives 2, and three sides of a square give 3


class Unruled(NamedTuple):
    """Ink without its ruled lines. Where there were none, only `mask` is set."""

    mask: Mask
    hidden: Mask | None = None
    """Where the lines may have hidden ink."""
    upright_lines: Mask | None = None


def _transposed(mask: Mask) -> Mask:
    return cv2.transpose(mask.view(np.uint8)).view(bool)


def _may_have_level_rule(mask: Mask, shortest: int) -> bool:
    """Tell quickly, from a few columns, whether the full search is needed. Most pages have no rule."""
    columns = np.ascontiguousarray(mask[:, :: max(shortest // PROBES, 1)]).view(np.uint8)
    room_for_slope = np.ones((3 + shortest // PROBES, 1), np.uint8)
    thickened = cv2.dilate(columns, room_for_slope)
    unbroken = cv2.erode(thickened, np.ones((1, PROBES - 1), np.uint8), borderValue=0)
    return bool(unbroken.any())


def _box_areas(lines: Mask) -> Mask:
    """Return where straight lines are boxes: where they enclose something, have three sides or include a long one."""
    joined = cv2.dilate(lines.view(np.uint8), np.ones((CORNER_GAP, CORNER_GAP), np.uint8))
    curves, hierarchy = cv2.findContours(joined, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.zeros(lines.shape, np.uint8)
    for index, curve in enumerate(curves):
        _, _, first_hole, parent = hierarchy[0, index]
        if parent >= 0:  # it is a hole itself
            continue
        _, _, width, height = cv2.boundingRect(curve)
        is_large = min(width, height) > SHORTEST_BOX_SIDE
        has_three_sides = is_large and cv2.arcLength(curve, True) > THREE_SIDES * (width + height)
        if first_hole >= 0 or has_three_sides or max(width, height) >= SHORTEST_RULE:
            cv2.fillPoly(areas, [curve], 1)
    return areas.view(bool)


def _erase_level_rules(mask: Mask, rules: Mask) -> Mask:
    """Erase the rules from `mask` in place, and return where they may have hidden ink."""
    hidden = np.zeros_like(mask)
    near_rule = np.convolve(rules.any(1), np.ones(2 * BAND_MARGIN + 1))[BAND_MARGIN:-BAND_MARGIN] > 0
    bands = np.flatnonzero(np.diff(near_rule, prepend=False, append=False)).reshape(-1, 2)
    for top, bottom in bands:
        ink, hidden_in_band = erased(mask[top:bottom].view(np.uint8), rules[top:bottom])
        mask[top:bottom] = ink > 0
        hidden[top:bottom] = hidden_in_band
    return hidden


def unruled(mask: Mask, boxed: bool) -> Unruled:
    """Remove level and upright lines from the ink. With `boxed`, remove the short sides of boxes too."""
    shortest = SHORTEST_BOX_SIDE if boxed else SHORTEST_RULE
    may_be_level = _may_have_level_rule(mask, shortest)
    may_be_upright = _may_have_level_rule(mask.T, shortest)
    if not may_be_level and not may_be_upright:
        return Unruled(mask)

    level = np.zeros_like(mask)
    if may_be_level:
        level = level_rules(mask.view(np.uint8), shortest)
    upright = np.zeros_like(mask)
    if may_be_upright:
        upright = _transposed(level_rules(_transposed(mask).view(np.uint8), shortest))
    if boxed:
        boxes = _box_areas(level | upright)
        level = level & boxes
        upright = upright & boxes
    if not level.any() and not upright.any():
        return Unruled(mask)

    # Upright lines are set aside while the level ones go: each kind would pass for a stroke that crosses the other.
    set_aside = mask & upright & ~level
    mask = mask & ~upright
    hidden = _erase_level_rules(mask, level)
    on_its_side = _transposed(mask | set_aside)
    hidden |= _transposed(_erase_level_rules(on_its_side, _transposed(upright)))
    return Unruled(_transposed(on_its_side), hidden, upright)
