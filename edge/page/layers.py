"""Split the ink around a signature into the pen's and all other. The network looks closely; the rules look far."""

import cv2
import numpy as np

from edge.arrays import Array, Grey, Mask
from edge.inference import shipped

LIFTER_DPI = 150  # every length here is in its pixels
INKED = 40  # darkness
LETTER = 26  # the height of large print


def _stretches(mask: Mask) -> Mask:
    """What is larger than a few small letters, or part of a line that strokes cut into pieces."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    lined = cv2.dilate(cv2.boxFilter(mask.view(np.uint8), -1, (201, 1), normalize=False), np.ones((5, 41))) > 70
    return np.asarray(((stats[:, 2] > 60) | (stats[:, 3] > LETTER)).take(labels.astype(int)) | lined)


def _by_marks(dark: Grey, inked: Mask, pen: Mask) -> Mask:
    """A connected mark that is small, or nearly all the pen's, is of one kind."""
    count, labels = cv2.connectedComponents(inked.view(np.uint8))
    at = np.flatnonzero(inked)
    marks, weights, written = labels.take(at).astype(int), dark.take(at), pen.take(at)
    share = (np.bincount(marks, weights * written, count) / np.maximum(np.bincount(marks, weights, count), 1))[marks]
    written = np.where(np.bincount(marks, minlength=count)[marks] < 250, share > 0.5, written | (share > 0.96))
    pen, printed, doubtful = np.zeros((3, *inked.shape), bool)
    pen.flat[at], printed.flat[at], doubtful.flat[at] = written, share < 0.3, (share > 0.65) & ~written
    if doubtful.any():
        # Print that touches a signature has more letters beside it. Without any, it is the signer's own small ones.
        beside = cv2.boxFilter(printed.view(np.uint8), -1, (201, 9), normalize=False)
        pen |= doubtful & (beside < 25) & ~_stretches(inked & ~pen)
    return pen


def layers(dark: Grey) -> tuple[Mask, Mask]:
    """Where the pen passed, and where anything else lies. Where they cross, both hold."""
    pen, other = shipped("page-lifter-old")(dark[None, None] / np.float32(255))[0][0] > 0
    inked = dark > INKED
    pen = _by_marks(dark, inked, pen)
    # No pen fills three millimetres each way; the network may take a blot's rim for a stroke.
    solid = cv2.erode((dark > 2 * INKED).view(np.uint8), np.ones((17, 17)))
    if solid.any():
        blots = cv2.dilate(solid, np.ones((41, 41))) > 0
        pen, other = pen & ~blots, other | blots
    return pen, other & inked


def _pieces(mask: Mask) -> list[Array]:
    return list(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def lines_settled(pen: Mask, other: Mask, left: int, right: int) -> Mask:
    """Close up, an underline looks like a rule. But a rule runs past the signature, or level along all of it."""
    removed, settled = other & ~pen, pen.copy()
    band = cv2.dilate(removed.view(np.uint8), np.ones((3, 1)))
    past = np.maximum(band[:, max(left - 30, 0) : max(left - 8, 0)].sum(1), band[:, right + 8 : right + 30].sum(1))
    ruled = (past >= 14) | (band[:, left:right].sum(1) > 0.8 * (right - left))
    for x, y, width, height in map(cv2.boundingRect, _pieces(pen)):
        rows = slice(y, y + height)
        if height <= 4 and ruled[rows].mean() > 0.7 and removed[rows, max(x - 2, 0) : x + width + 2].any():
            settled[rows, x : x + width] = False
    for piece in _pieces(removed):
        x, y, width, height = cv2.boundingRect(piece)
        rows = slice(y, y + height)
        if width <= max(height, 12) or not left - 20 < x < right + 20 - width or ruled[rows].mean() >= 0.3:
            continue
        joined = width > 70 or pen[rows, max(x - 2, 0) : x + width + 2].any()
        if joined and min(cv2.minAreaRect(piece)[1]) < 4 + width / 40:
            settled[rows, x : x + width] |= removed[rows, x : x + width]
    return settled
