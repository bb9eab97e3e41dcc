"""Find keypoints of a printed design that do not depend on the light, and the geometry that two pictures share.

Lengths are in pixels of a note at working size, about 300 x 145.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey

DESCRIPTOR_BITS = 256
FULL_TURN = 256  # angles are bytes, so that their differences wrap around by themselves

# This is the stored format of a banknote's template.
KEYPOINT = np.dtype([("bits", "<u8", DESCRIPTOR_BITS // 64), ("xy", "<f2", 2), ("angle", "u1")])

MID_GREY = 128  # a relief's level where there is no print
RELIEF_GAIN = 48  # grey levels for a detail of the local mean contrast
BRIGHTNESS_WINDOW = (11, 11)
CONTRAST_WINDOW = (31, 31)

RATIO_TEST = 0.92  # a keypoint's nearest partner must be this much nearer than its second
TURN_TOLERANCE = 14  # of FULL_TURN
PLACE_TOLERANCE = 4.0  # notes are creased
AFFINE_DRAWS = 300  # of RANSAC
FEWEST_PAIRS = 4  # for a turn and a zoom
FEWEST_FOR_STRETCH = 10

# What a flat sheet can look like in a picture.
LEAST_ZOOM = 0.3
MOST_ZOOM = 3
MOST_STRETCH = 1.4

# Fitting a perspective.
FEWEST_TO_TRY_PERSPECTIVE = 12  # inliers of the affine map
FEWEST_FOR_PERSPECTIVE = 16
PERSPECTIVE_DRAWS = 100
PAIRING_REACH = 5 * PLACE_TOLERANCE
PAIRING_BITS = 52  # the Hamming distance below which two keypoints in one place are a pair
LEAST_SPAN = 0.55  # the inliers' standard deviation over that of all keypoints, across and down
MOST_CORRECTION = 8 * PLACE_TOLERANCE  # how far the perspective may move a keypoint from the affine map's place


class KeypointFit(NamedTuple):
    """How a reference lies in a questioned picture."""

    matrix: Array
    """(3, 3), from the reference's pixels to the questioned picture's."""
    inliers: int
    """How many pairs of keypoints agree on it."""


def relief(grey: Grey) -> Grey:
    """Return the print alone: brightness and contrast are levelled place by place, around MID_GREY."""
    detail = grey.astype(np.float32)
    detail -= cv2.blur(cv2.blur(detail, BRIGHTNESS_WINDOW), BRIGHTNESS_WINDOW)
    contrast = cv2.blur(np.abs(detail), CONTRAST_WINDOW)
    # The floor keeps the noise of bare paper from being raised to the strength of print.
    floor = 0.5 * float(contrast.mean()) + 0.5
    levelled = detail * RELIEF_GAIN / (contrast + floor)
    return cv2.convertScaleAbs(np.maximum(levelled, -MID_GREY), beta=MID_GREY)


def find_keypoints(levelled: Grey, most: int) -> Array:
    """Return the strongest SIFT keypoints of a `relief`, as KEYPOINT records."""
    points, descriptors = cv2.SIFT.create(most).detectAndCompute(levelled, None)
    keypoints = np.zeros(len(points), KEYPOINT)
    if not len(points):
        return keypoints
    # Two bits for each of the 128 bins. The Hamming distance between these follows the usual distance.
    in_order = np.sort(descriptors, axis=1)
    medians = in_order[:, [64]]
    upper_quartiles = in_order[:, [96]]
    bits = np.hstack([descriptors > medians, descriptors > upper_quartiles])
    keypoints["bits"] = np.packbits(bits, axis=1).view("<u8")
    keypoints["xy"] = [point.pt for point in points]
    keypoints["angle"] = [int(point.angle * FULL_TURN / 360) % FULL_TURN for point in points]
    return keypoints[:most]


def descriptor_bytes(keypoints: Array) -> Array:
    """Return the descriptors of N KEYPOINT records as uint8 (N, 32)."""
    return np.ascontiguousarray(keypoints["bits"]).view(np.uint8)


def _is_plausible(matrix: Array) -> bool:
    """Tell whether a flat sheet could be seen through this affine map: not mirrored, and not far stretched."""
    if not np.isfinite(matrix).all() or np.linalg.det(matrix[:, :2]) <= 0:
        return False
    most, least = np.linalg.svd(matrix[:, :2], compute_uv=False)
    return bool(least > LEAST_ZOOM and most < MOST_ZOOM and most < MOST_STRETCH * least)


def align(questioned: Array, reference: Array) -> KeypointFit | None:
    """Return the affine map that most pairs of like keypoints agree on, or None if there is no plausible one."""
    if min(len(questioned), len(reference)) < FEWEST_PAIRS:
        return None
    distances, nearest = cv2.batchDistance(
        descriptor_bytes(questioned), descriptor_bytes(reference), cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    distinct = np.flatnonzero(distances[:, 0] < RATIO_TEST * distances[:, 1])
    best_first = distinct[np.argsort(distances[distinct, 0], kind="stable")]
    # Each keypoint of the reference keeps only its best partner.
    theirs, first_uses = np.unique(nearest[best_first, 0], return_index=True)
    ours = best_first[first_uses]
    if len(ours) < FEWEST_PAIRS:
        return None

    # True pairs are all turned alike. Dropping the rest first saves most of RANSAC's draws.
    turns = questioned["angle"][ours] - reference["angle"][theirs]
    turn_differences = (turns[:, None] - turns).view(np.int8).astype(np.int16)
    turned_alike = np.abs(turn_differences) <= TURN_TOLERANCE
    kept = turned_alike[turned_alike.sum(axis=1).argmax()]
    if kept.sum() < FEWEST_PAIRS:
        return None

    source = reference["xy"][theirs[kept]].astype(np.float32)
    target = questioned["xy"][ours[kept]].astype(np.float32)
    # A few pairs, or pairs in one corner, fix a turn and a zoom but not a stretch.
    for estimate, fewest in ((cv2.estimateAffine2D, FEWEST_FOR_STRETCH), (cv2.estimateAffinePartial2D, FEWEST_PAIRS)):
        matrix, fits = estimate(source, target, ransacReprojThreshold=PLACE_TOLERANCE, maxIters=AFFINE_DRAWS)
        if matrix is not None and fits.sum() >= fewest and _is_plausible(matrix):
            return KeypointFit(np.vstack([matrix, [0, 0, 1]]), int(fits.sum()))
    return None


def with_perspective(alignment: KeypointFit, questioned: Array, reference: Array) -> KeypointFit:
    """Refine an affine alignment to a homography, if enough pairs span enough of the sheet. Else return it as it is."""
    if alignment.inliers < FEWEST_TO_TRY_PERSPECTIVE:
        return alignment
    our_places = questioned["xy"].astype(np.float32)
    their_places = reference["xy"].astype(np.float32)

    # Pair the keypoints anew, now by place as well.
    expected = cv2.perspectiveTransform(their_places[None], alignment.matrix)[0]
    apart = np.abs(expected[:, :1] - our_places[:, 0]) + np.abs(expected[:, 1:] - our_places[:, 1])
    theirs, ours = np.nonzero(apart < PAIRING_REACH)
    alike = np.bitwise_count(reference["bits"][theirs] ^ questioned["bits"][ours]).sum(axis=1) < PAIRING_BITS
    source = their_places[theirs[alike]]
    target = our_places[ours[alike]]
    if len(source) < FEWEST_FOR_PERSPECTIVE:
        return alignment

    matrix, fits = cv2.findHomography(source, target, cv2.RANSAC, PLACE_TOLERANCE, maxIters=PERSPECTIVE_DRAWS)
    if matrix is None or fits.sum() < FEWEST_FOR_PERSPECTIVE:
        return alignment
    inliers = source[fits.ravel() > 0]
    if (inliers.std(axis=0) < LEAST_SPAN * their_places.std(axis=0)).any():
        return alignment
    correction = np.abs(cv2.perspectiveTransform(their_places[None], matrix)[0] - expected).max()
    if correction < MOST_CORRECTION:
        return alignment._replace(matrix=matrix)
    return alignment
