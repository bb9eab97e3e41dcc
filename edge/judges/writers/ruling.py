"""Take ruled lines and boxes out of handwriting, and leave the straight strokes that a hand made."""

import cv2
import numpy as np

from edge.arrays import Mask
from edge.page.rules import erased, level_rules

LONG, BOX_SIDE = 330, 72  # pixels at 300 dpi
_CORNER = np.ones((9, 9), np.uint8)


def _turned(mask: Mask) -> Mask:
    return cv2.transpose(mask.view(np.uint8)).view(bool)


def _may_be_ruled(mask: Mask, shortest: int) -> bool:
    """Most pages have no level rule, which a look at 24 columns of each such length shows."""
    columns = np.ascontiguousarray(mask[:, :: max(shortest // 24, 1)]).view(np.uint8)
    leeway = np.ones((3 + shortest // 24, 1), np.uint8)
    return bool(cv2.erode(cv2.dilate(columns, leeway), np.ones((1, 23), np.uint8), borderValue=0).any())


def _of_frames(lines: Mask) -> Mask:
    """Short straight lines are a box only where they enclose something or stand on a long one."""
    curves, nesting = cv2.findContours(
        cv2.dilate(lines.view(np.uint8), _CORNER), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    frames = np.zeros(lines.shape, np.uint8)
    for curve, (_, _, child, parent) in zip(curves, nesting[0] if curves else (), strict=True):
        width, height = cv2.boundingRect(curve)[2:]
        three_sided = min(width, height) > BOX_SIDE and cv2.arcLength(curve, True) > 2.55 * (width + height)
        if parent < 0 and (child >= 0 or three_sided or max(width, height) >= LONG):
            cv2.fillPoly(frames, [curve], 1)
    return frames.view(bool)


def _erase(mask: Mask, rules: Mask) -> Mask:
    """Changes the mask, a band of rows at a time, and returns what the rules hid."""
    lost, rows = np.zeros_like(mask), np.convolve(rules.any(1), np.ones(17))[8:-8] > 0
    for top, bottom in np.flatnonzero(np.diff(rows, prepend=False, append=False)).reshape(-1, 2):
        band = np.s_[top:bottom]
        bare, lost[band] = erased(mask[band].view(np.uint8), rules[band])
        mask[band] = bare > 0
    return lost


def unruled(mask: Mask, boxed: bool) -> tuple[Mask, Mask | None, Mask | None]:
    """The ink without lines; what they hid; and the upright ones among them."""
    shortest = BOX_SIDE if boxed else LONG
    across, down = _may_be_ruled(mask, shortest), _may_be_ruled(mask.T, shortest)
    if not across and not down:
        return mask, None, None
    level = level_rules(mask.view(np.uint8), shortest) if across else np.zeros_like(mask)
    upright = _turned(level_rules(_turned(mask).view(np.uint8), shortest)) if down else np.zeros_like(mask)
    if boxed and (lines := level | upright).any():
        frames = _of_frames(lines)
        level, upright = level & frames, upright & frames
    if not level.any() and not upright.any():
        return mask, None, None
    mask = mask & ~(level & upright)
    # Either kind of line would otherwise pass for a stroke that crosses the other.
    crossing, mask = mask & upright, mask & ~upright
    lost = _erase(mask, level)
    turned = _turned(mask | crossing)
    lost |= _turned(_erase(turned, _turned(upright)))
    return _turned(turned), lost, upright
