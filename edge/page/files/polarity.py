"""Turn light ink on a dark ground, as in a negative or a dark-mode signature pad, into dark ink on white."""

import math
from dataclasses import replace

import cv2
import numpy as np

from edge.arrays import Grey, Mask
from edge.page.geometry import square
from edge.page.level import percentile
from edge.page.sheet import Page

LIGHTEST_GROUND = 110  # a grey level
LEAST_CONTRAST = 70  # grey levels from the ground to the ink
GRAIN = 25  # grey levels by which the ground itself varies
MARGIN = 0.03  # of each side; the scanner's lid may show there
WORKING_SIDE = 1200  # pixels
PATCH = 0.025  # of the longer side: wider than a stroke, narrower than a slip of paper
SMALLEST_PATCH = 15  # pixels
PATCH_FILL = 0.7
MOST_IN_PATCHES = 0.6  # of the light pixels; a slip of paper has over 0.9, and print with solid bars far less


def dark_on_light(page: Page) -> Page:
    """Return the page inverted if its writing is lighter than its ground, and otherwise the page itself."""
    if not _is_negative(page.grey):
        return page
    colour = None if page.colour is None else cv2.bitwise_not(page.colour)
    return replace(page, grey=cv2.bitwise_not(page.grey), colour=colour)


def _is_negative(grey: Grey) -> bool:
    """Most of a negative is dark, and what is light is thin. A slip on a dark desk is light in one broad patch."""
    ground = int(percentile(grey[::16, ::16], 50))
    if ground > LIGHTEST_GROUND:
        return False
    height, width = grey.shape
    top = round(MARGIN * height)
    left = round(MARGIN * width)
    step = math.ceil(max(height, width) / WORKING_SIDE)
    inner = grey[top : height - top : step, left : width - left : step]
    contrast = int(inner.max()) - ground
    if contrast < LEAST_CONTRAST:
        return False
    bright = inner > ground + contrast // 2
    lighter = inner > ground + GRAIN
    darker = inner < ground - GRAIN
    if darker.sum() > bright.sum():  # dark ink on dim paper, or a desk with a pattern
        return False
    patch = max(round(PATCH * max(inner.shape)), SMALLEST_PATCH)
    if max(_share_in_patches(bright, patch), _share_in_patches(lighter, patch)) > MOST_IN_PATCHES:
        return False
    return _longest_mark(lighter) > patch // 2  # dust on a scan that failed is not writing


def _share_in_patches(mask: Mask, patch: int) -> float:
    """The share of a mask's pixels that lie in squares of this side that it nearly fills."""
    filled = cv2.blur(mask.astype(np.float32), (patch, patch)) > PATCH_FILL
    patches = cv2.dilate(filled.view(np.uint8), square(patch))
    return float(patches[mask].mean())


def _longest_mark(mask: Mask) -> int:
    _, _, marks, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return int(marks[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max())
