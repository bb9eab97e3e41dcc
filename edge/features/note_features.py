"""The ten features of a banknote: its colours, and the numeral in its corner."""

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey, Mask

_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
_NUMERAL_AREA = (0.01, 0.6)  # of the corner


def ten_features(note: Colour) -> Array:
    """Means, then variances, of H, S and V; mean R, G and B of the top left corner; the mean of its numeral mask.

    Each channel runs from 0 to 1. The corner is a quarter of each side.
    """
    means, deviations = cv2.meanStdDev(cv2.cvtColor(note, cv2.COLOR_RGB2HSV_FULL))
    corner = note[: max(note.shape[0] // 4, 1), : max(note.shape[1] // 4, 1)]
    numeral = numeral_mask(cv2.cvtColor(corner, cv2.COLOR_RGB2GRAY)).mean()
    colours = np.r_[means.ravel() / 255, (deviations.ravel() / 255) ** 2, np.array(cv2.mean(corner)[:3]) / 255]
    return np.append(colours, numeral).astype(np.float32)


def numeral_mask(corner: Grey) -> Mask:
    """Median filter, Sobel edges, dilation and erosion; then blobs too small or too large for a numeral go."""
    smooth = cv2.medianBlur(corner, 3)
    edges = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    strong = (edges > max(1.5 * edges.mean(), 16)).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.erode(cv2.dilate(strong, _DISC), _DISC))
    shares = stats[:, cv2.CC_STAT_AREA] / corner.size
    kept = (shares >= _NUMERAL_AREA[0]) & (shares <= _NUMERAL_AREA[1])
    kept[0] = False
    mask: Mask = kept[np.asarray(labels, np.int32)]
    return mask
