"""Tell a second scan of one sheet from another sheet that bears a copy of the same signature."""

import math

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.page.crop import as_crop
from edge.page.level import darkness, resized
from edge.page.sheet import Page

MOST_BYTES = 12_000
PIXELS = 480_000  # A4 at 70 dpi; a crowded page gets fewer
FEWEST_LANDMARKS = 40
WINDOW = 7, 7
LARGEST_DIFFERENCE = 20  # pixels in one spot: less than a changed digit, more than dust


def sheet_print(page: Page) -> bytes:
    """A small picture of the sheet. Empty for a bare signature, which shows nothing of its sheet."""
    crop = as_crop(page)
    if crop and not crop.printed:
        return b""
    dark = darkness(resized(page.grey, min(math.sqrt(2 * PIXELS / page.grey.size), 1))).clip(24) - 24
    zoom = min(math.sqrt(PIXELS / dark.size), 1)
    while True:
        options = [cv2.IMWRITE_JPEG_QUALITY, 35, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        data = cv2.imencode(".jpg", resized(cv2.GaussianBlur(dark, (0, 0), 0.45 / zoom), zoom), options)[1]
        if len(data) <= MOST_BYTES:
            return data.tobytes()
        zoom *= 0.97 * math.sqrt(MOST_BYTES / len(data))


def _alignment(first: Grey, second: Grey) -> Array | None:
    """(2, 3): from the first picture to the second, if the same landmarks are spread over both."""
    finder = cv2.ORB.create(1500, nlevels=4, fastThreshold=10)
    (here, ours), (there, theirs) = (finder.detectAndCompute(picture, None) for picture in (first, second))
    if min(len(here), len(there)) < FEWEST_LANDMARKS:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
    if len(pairs) < FEWEST_LANDMARKS:
        return None
    start, end = np.array([(here[pair.queryIdx].pt, there[pair.trainIdx].pt) for pair in pairs]).swapaxes(0, 1).copy()
    matrix, fitting = cv2.estimateAffine2D(start, end, ransacReprojThreshold=2.5)
    if matrix is None or fitting.sum() < FEWEST_LANDMARKS:
        return None
    if np.ptp(start[fitting.ravel() > 0], axis=0).prod() < 0.04 * first.size:  # the signature alone fits
        return None
    try:
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-4
        return cv2.findTransformECC(first, second, matrix.astype(np.float32), cv2.MOTION_AFFINE, stop)[1]
    except cv2.error:  # it did not converge
        return None


def _differences(first: Grey, second: Grey) -> Array:
    """Where either shows marks whose shape the other lacks. Bolder or fainter marks make no difference."""
    a, b = (cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.7) for picture in (first, second))
    mean_a, mean_b = cv2.blur(a, WINDOW), cv2.blur(b, WINDOW)
    spread_a, spread_b = cv2.blur(a * a, WINDOW) - mean_a**2, cv2.blur(b * b, WINDOW) - mean_b**2
    shared = cv2.blur(a * b, WINDOW) - mean_a * mean_b
    likeness = shared / np.sqrt((spread_a + 4) * (spread_b + 4))
    return np.asarray((np.maximum(spread_a, spread_b) > 12**2) & (likeness < 0.72))


def same_sheet(a: bytes, b: bytes) -> bool:
    """Whether two prints show one sheet with nothing added or changed. False when in doubt."""
    if not a or not b:
        return False
    first, second = (cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE) for data in (a, b))
    if first is None or second is None or (matrix := _alignment(first, second)) is None:
        return False
    rim = max(first.shape) // 40  # the paper's edge and its shadow differ from scan to scan
    seen = np.zeros_like(second)
    seen[rim:-rim, rim:-rim] = 1
    back = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved, both = (cv2.warpAffine(picture, matrix, first.shape[::-1], flags=back) for picture in (second, seen))
    both[:rim] = both[-rim:] = both[:, :rim] = both[:, -rim:] = 0
    zoom = abs(np.linalg.det(matrix[:, :2]))
    for inner, picture, scale in ((first, first, 1), (moved, second, zoom)):
        if scale * ((inner > 40) & (both > 0)).sum() < 0.9 * (picture[rim:-rim, rim:-rim] > 40).sum():
            return False
    spots = cv2.connectedComponentsWithStats((_differences(first, moved) & (both > 0)).view(np.uint8))[2]
    return bool(spots[1:, cv2.CC_STAT_AREA].max(initial=0) <= LARGEST_DIFFERENCE)
