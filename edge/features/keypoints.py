"""Keypoints of a printed design that do not depend on the light, and the geometry that two pictures share."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey

KEYPOINT = np.dtype([("bits", "<u8", 4), ("xy", "<f2", 2), ("angle", "u1")])
"""256 descriptor bits, the place in pixels, and the direction in 256ths of a turn."""
_SLACK = 4.0  # pixels: notes are creased


class KeypointFit(NamedTuple):
    matrix: Array
    """(3, 3), from the reference's pixels to the questioned picture's."""
    inliers: int


def relief(grey: Grey) -> Grey:
    """The print alone: brightness and contrast are levelled place by place, around 128."""
    detail = grey.astype(np.float32)
    detail -= cv2.blur(cv2.blur(detail, (11, 11)), (11, 11))
    contrast = cv2.blur(np.abs(detail), (31, 31))
    # The floor keeps the noise of bare paper from being raised to the strength of print.
    floor = 0.5 * float(contrast.mean()) + 0.5
    return cv2.convertScaleAbs(np.maximum(detail * 48 / (contrast + floor), -128), beta=128)


def describe(levelled: Grey, most: int) -> Array:
    """The strongest SIFT keypoints of a `relief`, as KEYPOINT records."""
    points, descriptors = cv2.SIFT.create(most).detectAndCompute(levelled, None)
    found = np.zeros(len(points), KEYPOINT)
    if len(points):
        # Two bits a bin, above the median and above the upper quartile: Hamming distance then follows the usual one.
        ranked = np.sort(descriptors, axis=1)
        bits = np.hstack([descriptors > ranked[:, [64]], descriptors > ranked[:, [96]]])
        found["bits"] = np.packbits(bits, axis=1).view("<u8")
        found["xy"] = [point.pt for point in points]
        found["angle"] = [int(point.angle * 256 / 360) % 256 for point in points]
    return found[:most]


def descriptor_bytes(keypoints: Array) -> Array:
    """uint8 (N, 32)."""
    return np.ascontiguousarray(keypoints["bits"]).view(np.uint8)


def align(questioned: Array, reference: Array) -> KeypointFit | None:
    """The affine map that most pairs of like keypoints agree on, if a flat sheet could be seen that way."""
    if min(len(questioned), len(reference)) < 4:
        return None
    distances, nearest = cv2.batchDistance(
        descriptor_bytes(questioned), descriptor_bytes(reference), cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    ours = np.flatnonzero(distances[:, 0] < 0.92 * distances[:, 1])
    ours = ours[np.argsort(distances[ours, 0], kind="stable")]
    theirs, first = np.unique(nearest[ours, 0], return_index=True)
    ours = ours[first]
    if len(ours) < 4:
        return None
    # True pairs are all turned alike. Dropping the rest first saves most of RANSAC's draws.
    turn = questioned["angle"][ours] - reference["angle"][theirs]
    alike = np.abs((turn[:, None] - turn).view(np.int8).astype(np.int16)) <= 14
    kept = alike[alike.sum(axis=1).argmax()]
    if kept.sum() < 4:
        return None
    source, target = reference["xy"][theirs[kept]].astype(np.float32), questioned["xy"][ours[kept]].astype(np.float32)
    # A few pairs, or pairs in one corner, fix a turn and a zoom but not a stretch.
    for estimate, fewest in ((cv2.estimateAffine2D, 10), (cv2.estimateAffinePartial2D, 4)):
        matrix, fits = estimate(source, target, ransacReprojThreshold=_SLACK, maxIters=300)
        if matrix is not None and fits.sum() >= fewest and _plausible(matrix):
            return KeypointFit(np.vstack([matrix, [0, 0, 1]]), int(fits.sum()))
    return None


def with_perspective(alignment: KeypointFit, questioned: Array, reference: Array) -> KeypointFit:
    """Pair the keypoints anew, now by place as well, and fit a homography where they span enough of the sheet."""
    if alignment.inliers < 12:
        return alignment
    ours, theirs = questioned["xy"].astype(np.float32), reference["xy"].astype(np.float32)
    expected = cv2.perspectiveTransform(theirs[None], alignment.matrix)[0]
    near = np.abs(expected[:, :1] - ours[:, 0]) + np.abs(expected[:, 1:] - ours[:, 1]) < 5 * _SLACK
    source, target = np.nonzero(near)
    alike = np.bitwise_count(reference["bits"][source] ^ questioned["bits"][target]).sum(axis=1) < 52
    source, target = theirs[source[alike]], ours[target[alike]]
    if len(source) < 16:
        return alignment
    matrix, fits = cv2.findHomography(source, target, cv2.RANSAC, _SLACK, maxIters=100)
    if matrix is None or fits.sum() < 16 or (source[fits.ravel() > 0].std(axis=0) < 0.55 * theirs.std(axis=0)).any():
        return alignment
    moved = np.abs(cv2.perspectiveTransform(theirs[None], matrix)[0] - expected).max()
    return alignment._replace(matrix=matrix) if moved < 8 * _SLACK else alignment


def _plausible(matrix: Array) -> bool:
    if not np.isfinite(matrix).all() or np.linalg.det(matrix[:, :2]) <= 0:
        return False
    most, least = np.linalg.svd(matrix[:, :2], compute_uv=False)
    return bool(least > 0.3 and most < 3 and most < 1.4 * least)
