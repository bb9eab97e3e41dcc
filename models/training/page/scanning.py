"""Scan, photocopy, fax or photograph a made-up sheet."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Array
from edge.features.resize import resized
from models.training.page.pictures import clouds, pick
from models.training.page.sheet import Sheet, lay_ink

CAMERA_SHARE = 0.2
BILEVEL_SHARE = 0.3


def photocopied(printed: Array, dpi: float, rng: Generator) -> Array:
    """The print a little fatter or thinner."""
    kernel = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    if rng.random() < 0.75:
        share = rng.uniform(0.15, 0.8) * dpi / 200
        return cv2.addWeighted(cv2.erode(printed, kernel), share, printed, 1 - share, 0)
    share = rng.uniform(0.1, 0.45) * dpi / 200
    return cv2.addWeighted(cv2.dilate(printed, kernel), share, printed, 1 - share, 0)


def on_paper(sheet: Sheet) -> tuple[Array, Array]:
    """The finished sheet, and the same without the writing."""
    printed = photocopied(sheet.printed, sheet.dpi, sheet.rng) if sheet.chance(0.45) else sheet.printed
    bare = cv2.multiply(printed, sheet.marks, scale=1 / 255)
    paper = bare.copy()
    for written in sheet.written:
        lay_ink(paper, written.dark, written.left, written.top, written.colour)
    return paper, bare


def _unevenly_lit(picture: Array, dpi: float, rng: Generator) -> Array:
    """With soft shading and, half the time, the hard shadow of a hand or a phone."""
    height, width = picture.shape[:2]
    light = cv2.convertScaleAbs(clouds((height, width), 3 * dpi, rng), alpha=rng.uniform(4, 18), beta=215)
    if rng.random() < 0.5:
        shadow = np.full((height, width), 255, np.uint8)
        corners = (rng.uniform(-0.5, 1.5, (3, 2)) * [width, height]).astype(np.int32)
        cv2.fillPoly(shadow, [corners], rng.uniform(110, 210))
        softness = int(rng.uniform(0.01, 0.15) * dpi) + 1
        light = cv2.multiply(light, cv2.blur(shadow, (softness, softness)), scale=1 / 255)
    if picture.ndim == 3:
        light = cv2.merge([cv2.convertScaleAbs(light, alpha=tint) for tint in (1, *rng.uniform([0.93, 0.8], 1.02))])
    return cv2.multiply(picture, light, scale=1 / 255)


def _noise(shape: tuple[int, ...], strength: float, rng: Generator) -> Array:
    cv2.setRNGSeed(int(rng.integers(2**31)))
    rows = np.empty((shape[0], int(np.prod(shape[1:]))), np.int8)
    return cv2.randn(rows, np.zeros(1), np.array([strength])).reshape(shape)


def _bilevel(picture: Array, dpi: float, rng: Generator) -> Array:
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    across, down = pick([(300, 300)] * 5 + [(200, 200)] * 3 + [(150, 150), (204, 98)], rng)
    if dpi < 200:  # a whole page, which is looked at coarsely anyway
        across, down = min(across, int(dpi)), min(down, int(dpi))
    fine = cv2.resize(grey, None, fx=across / dpi, fy=down / dpi, interpolation=cv2.INTER_CUBIC)
    fine = cv2.add(fine, _noise(fine.shape, rng.uniform(2, 12), rng), dtype=cv2.CV_8U)
    fine = cv2.threshold(fine, rng.uniform(140, 195), 255, cv2.THRESH_BINARY)[1]
    return cv2.resize(fine, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)


def scanned(paper: Array, dpi: float, rng: Generator) -> Array:
    """The picture as a desk gets it, at the same size: RGB, or grey where the scan has no colour."""
    if rng.random() < BILEVEL_SHARE:
        return _bilevel(paper, dpi, rng)
    picture = paper
    if picture.ndim == 3 and rng.random() < 0.45:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    by_camera = rng.random() < CAMERA_SHARE / (1 - BILEVEL_SHARE)
    if by_camera:
        picture = _unevenly_lit(picture, dpi, rng)
    if rng.random() < 0.8:
        picture = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.3, 1.0 if by_camera else 0.75) * dpi / 200)
    if rng.random() < 0.15:
        picture = resized(picture, min(rng.uniform(110, 170) / dpi, 1))
    noise = _noise(picture.shape, rng.uniform(0, 3.5), rng)
    picture = cv2.addWeighted(picture, rng.uniform(0.8, 0.97), noise, 1, rng.uniform(0, 18), dtype=cv2.CV_8U)
    if rng.random() < 0.7:
        quality = int(rng.uniform(25, 60) if rng.random() < 0.15 else rng.uniform(75, 95))
        options = [cv2.IMWRITE_JPEG_QUALITY, quality]
        file = cv2.imencode(".jpg", picture[..., ::-1] if picture.ndim == 3 else picture, options)[1]
        picture = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB if picture.ndim == 3 else cv2.IMREAD_GRAYSCALE))
    return cv2.resize(picture, paper.shape[1::-1], interpolation=cv2.INTER_CUBIC)
