"""Find printed lines by their straightness, which no hand reaches, and take them out of the ink."""

import cv2
import numpy as np

from edge.arrays import Ink, Mask

RUN = 31  # pixels; a thin line has level runs this long up to about 5 degrees of skew


def _line_in(blot: Mask, solid: Mask) -> Mask | None:
    """The band that a ruled line covers, if the long, flat `blot` is one."""
    inked, rows = blot & solid, np.arange(len(blot))[:, None]
    thickness, x = inked.sum(0), np.arange(blot.shape[1])
    middle, usual = (inked * rows).sum(0) / np.maximum(thickness, 1), np.sort(thickness)[len(x) // 3]
    bare = (thickness > 0) & (thickness <= usual + 1)
    fitting = bare
    for tolerance in (3, 1.5, 0.75):
        if fitting.mean() < 0.4:
            return None
        line = np.polyval(np.polyfit(x[fitting], middle[fitting], 1), x)
        fitting = bare & (np.abs(middle - line) <= tolerance)
    band: Mask = np.abs(rows - line) <= usual / 2 + 1.2
    straight = fitting.sum() > 0.9 * bare.sum() and (band & solid).any(0).mean() > 0.97
    return band if straight and usual < len(x) / 30 else None


def level_rules(ink: Ink, shortest: int) -> Mask:
    """Where nearly level ruled lines of at least this many pixels lie."""
    solid, rules = (ink > 0.3).view(np.uint8), np.zeros(ink.shape, bool)
    flat = cv2.morphologyEx(cv2.dilate(solid, np.ones((3, 1))), cv2.MORPH_OPEN, np.ones((1, RUN)))
    for outline in cv2.findContours(flat, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if width >= shortest:
            top = max(y - 1, 0)
            window = np.s_[top : y + height + 1, x : x + width]
            blot = cv2.fillPoly(np.zeros_like(solid[window]), [outline], 1, offset=(-x, -top))
            if (band := _line_in(blot.view(bool), solid[window].view(bool))) is not None:
                rules[window] |= band
    return rules


def erased(ink: Ink, rules: Mask) -> tuple[Ink, Mask]:
    """The ink without these level rules, but with the strokes that cross them; and what the rules hid."""
    strokes = ((ink > 0.3) & ~rules).view(np.uint8)
    crossed = np.zeros_like(rules)
    for slant in (np.ones((13, 1), np.uint8), np.eye(13, dtype=np.uint8), np.eye(13, dtype=np.uint8)[::-1].copy()):
        crossed |= cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, slant).view(bool)
    lost = rules & ~crossed
    return ink * ~lost, lost


def without_rules(ink: Ink, shortest: int) -> tuple[Ink, Mask]:
    """The ink without level and upright ruled lines of at least `shortest` pixels, and what they hid."""
    ink, lost = erased(ink, level_rules(ink, shortest))
    turned = cv2.transpose(ink)
    turned, more = erased(turned, level_rules(turned, shortest))
    return cv2.transpose(turned), lost | more.T
