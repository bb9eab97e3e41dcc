"""Tell a stamp, or print, from the pen by the colour of its ink."""

import cv2
import numpy as np

from edge.arrays import Colour, Mask

APART = 0.2  # distance between two inks' hues, below which colour says nothing


def stamped(colour: Colour, pen: Mask, other: Mask) -> Mask:
    """The pixels that hold another ink than the pen's, and that alone. The masks need only be mostly right."""
    inked = pen | other
    paper = np.median(colour[::4, ::4].reshape(-1, 3), axis=0)
    absorbed = np.log((paper + 30) / (cv2.blur(colour, (2, 2))[inked] + 30.0)).clip(0.01)
    # The mix of light that an ink absorbs does not depend on how thickly it lies.
    hues = absorbed / np.linalg.norm(absorbed, axis=1, keepdims=True)
    is_pen, is_other, stamp = (pen & ~other)[inked], (other & ~pen)[inked], np.zeros_like(pen)
    if is_pen.sum() < 50:
        return stamp
    from_pen = np.linalg.norm(hues - np.median(hues[is_pen], axis=0), axis=1)
    foreign = is_other & (from_pen > APART)
    if foreign.sum() < max(100, 0.25 * is_other.sum()):
        return stamp
    from_stamp = np.linalg.norm(hues - np.median(hues[foreign], axis=0), axis=1)
    # Where the pen crosses the stamp, the mix is darker than the stamp alone.
    alone = absorbed.min(1) < np.percentile(absorbed[foreign].min(1), 90) + 0.1
    stamp[inked] = (from_stamp < 0.4 * from_pen) & (from_pen > APART) & alone
    return stamp
