"""Find the notes on a scanner bed or a plain table, and cut them out straight.

An outline is float32 (4, 2): the x and y of four corners, clockwise.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Mask

# The long side of a note over its short side.
SQUAREST_NOTE = 1.55
LONGEST_NOTE = 3.2
MOST_ELONGATED_CUT = 4

# In pixels of the small picture that is searched.
SEARCH_SIDE = 300
NARROWEST_PICTURE = 16
LID_SHADOW = 5  # along the picture's edges
RIM_END = 8  # the ground's colour is taken between the shadow and here
MARKS_MARGIN = 10  # marks that lie nearer to an edge are no sign of a note

# In grey levels.
PLAIN = 6  # the most that neighbouring pixels of the ground differ by
OTHER_COLOUR = 40  # from the ground's, in any channel

LEAST_PLAIN_RIM = 0.55  # share of the rim; with less there is no ground to speak of
SMALLEST_NOTE = 0.015  # share of the picture; a small note takes a tenth of an A4 bed
SMALLEST_BESIDE_LARGEST = 0.25  # share of the largest thing's area
MORE_THAN_DUST = 0.005  # share of the picture

# In a tight crop of a pale note, the design spreads over much of the picture and shows the ground's colour inside.
TIGHT_CROP_SPREAD = 0.35  # share of the picture
SOLID_THING = 0.85  # share of a thing that has another colour than the ground


class CutOut(NamedTuple):
    """A part of a picture, straightened."""

    picture: Array
    placement: Array
    """(3, 3), from its pixels to those of the picture that it was cut from."""


def _rectangle(width: int, height: int) -> Array:
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32) - 0.5


def frame(picture: Array) -> Array:
    """Return the outline of the whole picture, from the top left."""
    height, width = picture.shape[:2]
    return _rectangle(width, height)


def size_of(outline: Array) -> tuple[float, float]:
    """Return the width and the height, each as the mean of two opposite sides."""
    top, right, bottom, left = np.linalg.norm(outline - np.roll(outline, -1, axis=0), axis=1)
    return float(top + bottom) / 2, float(left + right) / 2


def is_note_shaped(outline: Array) -> bool:
    """Tell whether the outline has the proportions of a banknote, whichever way it lies."""
    short, long = sorted(size_of(outline))
    return SQUAREST_NOTE * short <= long <= LONGEST_NOTE * short


def landscape(outline: Array) -> Array:
    """Return the same outline, starting on a long side."""
    width, height = size_of(outline)
    return outline if width >= height else np.roll(outline, -1, axis=0)


def _area_averaged(picture: Array, zoom: float) -> Array:
    """Shrink a picture. Unlike `resized`, the last step averages areas.

    Stored references were cut this way, and a note's fine print gives other keypoints under another filter.
    """
    width = max(round(picture.shape[1] * zoom), 1)
    height = max(round(picture.shape[0] * zoom), 1)
    while picture.shape[1] >= 4 * width and picture.shape[0] >= 4 * height:  # halving is many times quicker
        picture = cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def _within_margin(picture: Array, margin: int) -> Array:
    return picture[margin:-margin, margin:-margin]


def _greatest_channel(picture: Array) -> Array:
    return picture if picture.ndim == 2 else np.maximum.reduce(cv2.split(picture))


def _convex_blobs(busy: Mask) -> list[Array]:
    """Return the convex hulls of the solid things in a mask, largest first."""
    padding = 8
    solid = cv2.morphologyEx(np.pad(busy.view(np.uint8), padding), cv2.MORPH_CLOSE, _square(5))  # gaps in a pale design
    # Drop dust, hairs and shadows. Growing by less than was shrunk takes off the margin that blurring added.
    solid = cv2.dilate(cv2.erode(solid, _square(9)), _square(7))
    contours, _ = cv2.findContours(_within_margin(solid, padding), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted((cv2.convexHull(contour) for contour in contours), key=cv2.contourArea, reverse=True)


def _is_one_pale_design(blobs: list[Array], other_colour: Mask) -> bool:
    """Tell whether the blobs are parts of one note, whose own margin was taken for the ground."""
    covered = np.zeros(other_colour.shape, np.uint8)
    cv2.fillConvexPoly(covered, cv2.convexHull(np.vstack(blobs)), 1)  # type: ignore[call-overload]
    inside = covered.view(bool)
    return bool(inside.mean() > TIGHT_CROP_SPREAD and other_colour[inside].mean() < SOLID_THING)


def find_outlines(picture: Array) -> list[Array] | None:
    """Return the outline of each thing that lies on a plain ground, largest first; none for a blank picture.

    Return None where there is print but nothing to cut out: a tight crop, a cluttered photo or a letter.
    """
    zoom = min(SEARCH_SIDE / max(picture.shape[:2]), 1)
    small = cv2.blur(_area_averaged(picture, zoom), (3, 3))
    if min(small.shape[:2]) < NARROWEST_PICTURE:
        return []
    rough = _greatest_channel(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, _square(3))) > PLAIN
    if not _within_margin(rough, LID_SHADOW).any():
        return []

    rim = np.zeros(rough.shape, bool)
    _within_margin(rim, LID_SHADOW)[:] = True
    _within_margin(rim, RIM_END)[:] = False
    ground = np.median(small[rim], axis=0).astype(np.int16)
    other_colour = _greatest_channel(np.abs(small - ground).astype(np.uint8)) > OTHER_COLOUR
    busy = other_colour | rough
    if (~busy[rim]).mean() < LEAST_PLAIN_RIM:
        return None

    blobs = _convex_blobs(busy)
    if not blobs or cv2.contourArea(blobs[0]) < SMALLEST_NOTE * busy.size:
        has_marks = _within_margin(busy, MARKS_MARGIN).sum() > MORE_THAN_DUST * busy.size
        return None if has_marks else []
    if is_note_shaped(frame(picture)) and _is_one_pale_design(blobs, other_colour):
        return None

    least_area = max(SMALLEST_NOTE * busy.size, SMALLEST_BESIDE_LARGEST * cv2.contourArea(blobs[0]))
    outlines = [cv2.boxPoints(cv2.minAreaRect(blob)) for blob in blobs if cv2.contourArea(blob) >= least_area]
    to_full_size = np.array(picture.shape[1::-1], np.float32) / np.array(small.shape[1::-1], np.float32)
    return [landscape((outline + 0.5) * to_full_size - 0.5) for outline in outlines]


def cut_out(picture: Array, outline: Array, pixels: int) -> CutOut:
    """Return what lies within the outline, straightened and scaled to about so many pixels."""
    width, height = size_of(outline)
    aspect = float(np.clip(width / max(height, 1), 1 / MOST_ELONGATED_CUT, MOST_ELONGATED_CUT))
    new_width = round((pixels * aspect) ** 0.5)
    new_height = round((pixels / aspect) ** 0.5)
    placement = cv2.getPerspectiveTransform(_rectangle(new_width, new_height), outline.astype(np.float32))

    # A warp does not average, so the part around the outline is shrunk first.
    picture_size = np.array(picture.shape[1::-1])
    start = np.floor(outline.min(axis=0)).clip(0, picture_size - 1).astype(int)
    end = np.ceil(outline.max(axis=0) + 1).clip(start + 1, picture_size).astype(int)
    part = picture[start[1] : end[1], start[0] : end[0]]
    shrunk = _area_averaged(part, new_width / width) if new_width < width else part
    zoom = np.array(shrunk.shape[1::-1]) / part.shape[1::-1]
    picture_to_shrunk = np.diag([*zoom, 1])
    picture_to_shrunk[:2, 2] = (0.5 - start) * zoom - 0.5

    straight = cv2.warpPerspective(
        shrunk,
        picture_to_shrunk @ placement,
        (new_width, new_height),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return CutOut(straight, placement)
