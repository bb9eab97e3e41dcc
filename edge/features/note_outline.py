"""Find the notes on a scanner bed or a plain table, and cut them out straight."""

import cv2
import numpy as np

from edge.arrays import Array

_SEARCH_SIDE = 300
_SMALLEST = 0.015  # of the picture; a small note takes a tenth of an A4 bed
_MARKED = 0.005  # of the picture: more than dust
_PLAIN = 6  # grey levels between neighbouring pixels


def frame(picture: Array) -> Array:
    """The picture's own corners: float32 (4, 2), clockwise from the top left."""
    height, width = picture.shape[:2]
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32) - 0.5


def sides(corners: Array) -> tuple[float, float]:
    """The mean length of the top and bottom sides, and that of the other two."""
    top, right, bottom, left = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
    return float(top + bottom) / 2, float(left + right) / 2


def is_note_shaped(corners: Array) -> bool:
    short, long = sorted(sides(corners))
    return 1.55 * short <= long <= 3.2 * short


def lying(corners: Array) -> Array:
    """The same corners, starting on a long side."""
    width, height = sides(corners)
    return corners if width >= height else np.roll(corners, -1, axis=0)


def _reduced(picture: Array, zoom: float) -> Array:
    size = max(round(picture.shape[1] * zoom), 1), max(round(picture.shape[0] * zoom), 1)
    while picture.shape[1] >= 4 * size[0] and picture.shape[0] >= 4 * size[1]:  # halving is many times quicker
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _greatest(channels: Array) -> Array:
    return channels if channels.ndim == 2 else np.maximum.reduce(cv2.split(channels))


def find_outlines(picture: Array) -> list[Array] | None:
    """The corners of each thing that lies on a plain ground, largest first.

    None where there is print but nothing to cut out: a tight crop, a cluttered photo or a letter.
    """
    small = cv2.blur(_reduced(picture, min(_SEARCH_SIDE / max(picture.shape[:2]), 1)), (3, 3))
    if min(small.shape[:2]) < 16:
        return []
    rough = _greatest(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    rim = np.zeros(rough.shape, bool)
    rim[5:-5, 5:-5] = True  # inside the shadow of the lid
    rim[8:-8, 8:-8] = False
    if rough[5:-5, 5:-5].max() <= _PLAIN:
        return []
    ground = np.median(small[rim], axis=0).astype(np.int16)
    other = _greatest(np.abs(small - ground).astype(np.uint8)) > 40
    if ((rough[rim] <= _PLAIN) & ~other[rim]).mean() < 0.55:
        return None
    busy: Array = (other | (rough > _PLAIN)).astype(np.uint8)
    marked = busy[10:-10, 10:-10].sum() > _MARKED * busy.size
    # Close the gaps in a pale design, then drop dust, hairs and shadows, and the margin that blurring added.
    busy = cv2.morphologyEx(np.pad(busy, 8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    busy = cv2.dilate(cv2.erode(busy, np.ones((9, 9), np.uint8)), np.ones((7, 7), np.uint8))[8:-8, 8:-8]
    blobs = [cv2.convexHull(blob) for blob in cv2.findContours(busy, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]
    blobs.sort(key=cv2.contourArea, reverse=True)
    if not blobs or cv2.contourArea(blobs[0]) < _SMALLEST * busy.size:
        return None if marked else []
    # In a tight crop of a pale note, the plain rim is the note's own margin.
    spread = cv2.convexHull(np.vstack(blobs))
    inside = cv2.fillConvexPoly(np.zeros_like(busy), spread, 1).astype(bool)  # type: ignore[call-overload]
    if is_note_shaped(frame(picture)) and inside.mean() > 0.35 and other[inside].mean() < 0.85:
        return None
    least = max(_SMALLEST * busy.size, 0.25 * cv2.contourArea(blobs[0]))
    zoom = np.array(picture.shape[1::-1], np.float32) / np.array(small.shape[1::-1], np.float32)
    boxes = [cv2.boxPoints(cv2.minAreaRect(blob)) for blob in blobs if cv2.contourArea(blob) >= least]
    return [lying((box + 0.5) * zoom - 0.5) for box in boxes]


def cut(picture: Array, corners: Array, pixels: int) -> tuple[Array, Array]:
    """What lies within the corners, straightened to about so many pixels, and the (3, 3) map from it to `picture`."""
    width, height = sides(corners)
    aspect = float(np.clip(width / max(height, 1), 0.25, 4))
    size = round((pixels * aspect) ** 0.5), round((pixels / aspect) ** 0.5)
    placement = cv2.getPerspectiveTransform(frame(np.empty(size[::-1], bool)), corners.astype(np.float32))
    limit = np.array(picture.shape[1::-1])
    start = np.floor(corners.min(axis=0)).clip(0, limit - 1).astype(int)
    end = np.ceil(corners.max(axis=0) + 1).clip(start + 1, limit).astype(int)
    part = picture[start[1] : end[1], start[0] : end[0]]
    reduced = _reduced(part, size[0] / width) if size[0] < width else part
    zoom = np.array(reduced.shape[1::-1]) / part.shape[1::-1]
    to_reduced = np.diag([*zoom, 1])
    to_reduced[:2, 2] = (0.5 - start) * zoom - 0.5
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(reduced, to_reduced @ placement, size, None, flags, cv2.BORDER_REPLICATE), placement
