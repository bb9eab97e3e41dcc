"""The ten features of a banknote: its colours, and the numeral in its corner."""

import cv2
import numpy as np

from edge.arrays import Array, Colour, Grey, Mask

FEATURE_COUNT = 10
COLOUR_FEATURES = 9  # all but the last

# An edge is a Sobel magnitude above both of these.
EDGE_OVER_MEAN = 1.5
WEAKEST_EDGE = 16
# The area of a numeral, as a share of the corner.
SMALLEST_NUMERAL = 0.01
LARGEST_NUMERAL = 0.6

_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


def ten_features(note: Colour) -> Array:
    """Return the means, then the variances, of H, S and V; the corner's mean R, G and B; and its share of numeral.

    Each channel runs from 0 to 1. The corner is the top left quarter of each side.
    """
    means, deviations = cv2.meanStdDev(cv2.cvtColor(note, cv2.COLOR_RGB2HSV_FULL))
    height, width = note.shape[:2]
    corner = note[: max(height // 4, 1), : max(width // 4, 1)]
    corner_colour = np.array(cv2.mean(corner)[:3])
    numeral_share = numeral_mask(cv2.cvtColor(corner, cv2.COLOR_RGB2GRAY)).mean()
    features = np.r_[means.ravel() / 255, (deviations.ravel() / 255) ** 2, corner_colour / 255, numeral_share]
    return features.astype(np.float32)


def numeral_mask(corner: Grey) -> Mask:
    """Return the blobs of strong edges in a note's corner that are neither too small nor too large for a numeral."""
    smooth = cv2.medianBlur(corner, 3)
    slopes = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    edges = (slopes > max(EDGE_OVER_MEAN * slopes.mean(), WEAKEST_EDGE)).astype(np.uint8)
    closed = cv2.morphologyEx(edges, cv2.MORPH_CLOSE, _DISC)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(closed)
    shares = stats[:, cv2.CC_STAT_AREA] / corner.size
    is_numeral = (shares >= SMALLEST_NUMERAL) & (shares <= LARGEST_NUMERAL)
    is_numeral[0] = False  # the ground
    return np.asarray(is_numeral[np.asarray(labels, np.int32)])
