"""Small operations on pictures of darkness: uint8, 0 on paper."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from edge.arrays import Array, Grey
from edge.features.ink import cut


def pick[Item](items: Sequence[Item], rng: Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def decoded(data: bytes, mode: str = "L") -> Array:
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


def trimmed(dark: Grey) -> Grey:
    """The picture without its blank margins."""
    x, y, width, height = cv2.boundingRect((dark > 50).view(np.uint8))
    return cut(dark, (x, y, width, height)) if width else dark


def transformed(dark: Grey, linear: Array) -> Grey:
    """The picture under a (2, 2) linear map, trimmed."""
    size = np.array(dark.shape[::-1])
    new_size = (np.abs(linear) @ size + 3).astype(int)
    matrix = np.c_[linear, (new_size - linear @ size) / 2]
    return trimmed(cv2.warpAffine(dark, matrix, tuple(new_size)))


def rotation(degrees: float) -> Array:
    """(2, 2), anticlockwise."""
    return cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]


def clouds(shape: tuple[int, ...], grain: float, rng: Generator) -> Array:
    """Smooth noise of about unit strength, whose features are `grain` pixels wide."""
    coarse = rng.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR if grain < 6 else cv2.INTER_CUBIC)


def wobbled(picture: Array, grain: float, strength: float, rng: Generator) -> Array:
    """The picture with every part moved smoothly, by about `strength` pixels."""
    height, width = picture.shape[:2]
    across = strength * clouds(picture.shape, grain, rng) + np.arange(width, dtype=np.float32)
    down = strength * clouds(picture.shape, grain, rng) + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def joined(parts: Sequence[Grey], gap: int) -> Grey:
    """The pictures in a row, with their centres of mass on one line."""
    middles = [round(float(np.average(np.arange(len(part)), weights=part.sum(1) + 1e-6))) for part in parts]
    above = max(middles)
    below = max(len(part) - middle for part, middle in zip(parts, middles, strict=True))
    padded = [
        np.pad(part, ((above - middle, below - len(part) + middle), (0, gap)))
        for part, middle in zip(parts, middles, strict=True)
    ]
    return trimmed(np.hstack(padded))


def stacked(lines: Sequence[Grey], rng: Generator) -> Grey:
    """The pictures one below the other, each indented a little."""
    indents = rng.integers(max(len(lines[0]), 1), size=len(lines)).tolist()
    width = max(line.shape[1] + indent for line, indent in zip(lines, indents, strict=True))
    rows = [np.pad(line, ((0, 2), (at, width - at - line.shape[1]))) for line, at in zip(lines, indents, strict=True)]
    return np.vstack(rows)


def thinned(dark: Grey, width: float) -> Grey:
    """Strokes narrowed to about `width` pixels around their middles."""
    depth = cv2.GaussianBlur(cv2.distanceTransform(np.pad(dark > 110, 2).view(np.uint8), cv2.DIST_L2, 3), (3, 3), 0.7)
    ridge = cv2.dilate(depth, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    kept = (depth - ridge + width / 2 + 0.3).clip(0, 1) * (2 * depth).clip(0, 1)
    return cv2.convertScaleAbs(kept, alpha=255)


def overlap(canvas: Array, patch: Array, left: int, top: int) -> tuple[Array, Array]:
    """Views of the canvas and of the patch, where the patch lies on the canvas with its corner at (left, top)."""
    patch = patch[max(-top, 0) :, max(-left, 0) :]
    spot = canvas[max(top, 0) :, max(left, 0) :][: len(patch), : patch.shape[1]]
    return spot, patch[: len(spot), : spot.shape[1]]
