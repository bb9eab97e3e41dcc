"""A picture of a signature and little else needs no network."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Box, Ink, Mask
from edge.features.ink import bounds, coverage, cut, despeckle
from edge.page.layout import tagged_dpi
from edge.page.level import levelled, paper_level, resized
from edge.page.quality import is_writing, too_poor
from edge.page.rules import erased, level_rules
from edge.page.sheet import Lifted, Page

CROP_PIXELS = 1_700_000  # a picture up to four times this may be a crop at 600 dpi
MOST_BLOTS = 150


class Crop(NamedTuple):
    whole: Lifted | None
    """All its ink as one signature; None if that is no writing."""
    printed: bool = False
    """There seems to be print or dirt in it too."""
    several: bool = False
    """It may hold more than one signature."""


def _blots(ink: Ink) -> Array:
    """x, y, width and height of each mark that is more than a speck."""
    outlines, nesting = cv2.findContours((ink > 0.3).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (outline for outline, parent in zip(outlines, nesting[0, :, 3], strict=True) if parent < 0)
    boxes = np.array([cv2.boundingRect(outline) for outline in outer])
    return boxes.compress(boxes[:, 2] * boxes[:, 3] > 6, axis=0)


def _has_print(blots: Array) -> bool:
    """Many marks of one height stand on one line, as letters and the dots of a dotted line do."""
    x, y, width, height = blots.T
    bottom, apart = y + height, np.abs(x[:, None] - x)
    alike = (np.abs(height[:, None] - height) <= 1 + height / 16) & (width < 2.5 * height + 12)
    level = np.abs(bottom[:, None] - bottom) <= 1 + apart / 60
    in_line = (alike & level & (apart < 8 * height + 150)).sum(1)
    return bool((in_line >= np.where(height > 7, 6, 12)).any())


def _falls_apart(blots: Array, axis: int, least_gap: float) -> bool:
    """Blank paper divides the ink into parts that could each be a signature."""
    ordered = blots[np.argsort(blots[:, axis])]
    start, end = ordered[:, axis], np.maximum.accumulate(ordered[:, axis] + ordered[:, axis + 2])
    before, after = end[:-1] - start[0], end[-1] - start[1:]
    return bool(((start[1:] - end[:-1] > least_gap) & (after > 0.45 * before) & (before > 0.45 * after)).any())


def _may_be_several(blots: Array, box: Box, dpi: float) -> bool:
    width, height = box[2] / dpi, box[3] / dpi
    stacked, abreast = height > 0.8 and _falls_apart(blots, 1, 0), width > 3.7 and _falls_apart(blots, 0, 0.4 * dpi)
    return stacked or abreast or height > 2.2 or width > 4.5


def _unruled(ink: Ink) -> tuple[Ink, Mask | None]:
    """A rule runs past the writing. A line that does not is left alone: it may be the signer's."""
    rules = level_rules(ink, int(0.7 * bounds(ink)[2]))
    if not rules.any():
        return ink, None
    bare, lost = erased(ink, rules)
    turned = cv2.transpose(bare)
    _, _, width, height = cv2.boundingRect(rules.view(np.uint8))
    if height > 0.12 * width:  # a box has sides too
        bare = cv2.transpose(erased(turned, level_rules(turned, int(0.7 * height)))[0])
    bare = despeckle(bare)
    if width < min(1.04 * bounds(bare)[2], ink.shape[1] - 2):
        return ink, None
    return bare, lost


def as_crop(page: Page) -> Crop | None:
    """None if the picture is too large or too busy to be one."""
    if page.grey.size > 4 * CROP_PIXELS:
        return None
    shrink = 2 if page.grey.size > CROP_PIXELS else 1
    grey, dpi = resized(page.grey, 1 / shrink), tagged_dpi(page)
    paper = np.sort(paper_level(grey)[::2, ::2], axis=None)
    if paper[len(paper) // 30] < 0.94 * paper[-1 - len(paper) // 30]:
        grey = levelled(grey)
    ink, lost = _unruled(despeckle(coverage(grey)))
    box = bounds(ink, 4)
    if shrink > 1 and box[2] < 0.45 * grey.shape[1]:
        return None
    if not box[2]:
        return Crop(None)
    ink, dpi = cut(ink, box), dpi and dpi / shrink
    blots = _blots(ink)
    if len(blots) > MOST_BLOTS:
        return None
    if not len(blots) or not is_writing(ink):
        return Crop(None, printed=len(blots) > 8)
    x, y, width, height = (shrink * side for side in box)
    lost = None if lost is None else cut(lost, box)
    whole = Lifted((x, y, width, height), ink, dpi, lost, too_poor(cut(grey, box), ink, dpi))
    crop = Crop(whole, _has_print(blots), _may_be_several(blots, box, dpi or 300))
    # A sparse page, such as a title or a chart, must not fall back on being one signature.
    is_page = shrink > 1 or min(grey.shape) > 5 * (dpi or 300)
    return None if is_page and (crop.printed or crop.several) else crop
