"""What an examiner measures on a page: lines, letter height, gaps and words, trapezoids, nodes and junctions."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Mask
from edge.features.junctions import junction_shapes
from edge.features.lines import Line, find_lines
from edge.features.trapezoids import Strokes, code_strokes

LINE_SHRINK = 4  # lines are found on a picture this many times smaller
EXCERPT = 180, 900  # pixels; strokes are coded in the busiest window of this size
MEASURES = (
    "line slope",
    "evenness of slopes",
    "wobble of lines",
    "line spacing",
    "letter height",
    "word gaps",
    "letter gaps",
    "word length",
    "joining of letters",
    "stroke length",
    "longest strokes",
    "taper of strokes",
    "slant",
    "steadiness of slant",
    "share of level strokes",
    "blots",
    "stroke ends",
    "bends",
    "crossings",
)


@dataclass(frozen=True)
class HandGeometry:
    lines: list[Line]
    """In pixels of the shrunken picture."""
    angle: float
    """Of the lines, in radians."""
    strokes: Strokes
    corner: complex
    """Where the excerpt that `strokes` describes begins."""

    def junctions(self) -> Array:
        return junction_shapes(self.strokes, self.angle)


def _busiest(profile: Array, length: int) -> int:
    return int(np.convolve(profile, np.ones(min(length // LINE_SHRINK, len(profile))), "valid").argmax())


def survey(mask: Mask, pen: float) -> HandGeometry:
    """The mask must hold some ink."""
    # Any ink in a square counts, so that thin strokes stay connected.
    square = np.ones((LINE_SHRINK, LINE_SHRINK), np.uint8)
    small = cv2.dilate(mask.view(np.uint8), square, anchor=(0, 0))[::LINE_SHRINK, ::LINE_SHRINK].astype(np.float32)
    lines = find_lines(small)
    slopes, reach = [line.slope for line in lines], [line.mass * (line.right - line.left) ** 2 + 1e-6 for line in lines]
    angle = float(np.arctan(np.average(slopes, weights=reach))) if lines else 0
    top = _busiest(small.sum(1), EXCERPT[0])
    left = _busiest(small[top : top + EXCERPT[0] // LINE_SHRINK].sum(0), EXCERPT[1])
    excerpt = mask[top * LINE_SHRINK :, left * LINE_SHRINK :][: EXCERPT[0], : EXCERPT[1]]
    return HandGeometry(lines, angle, code_strokes(excerpt.astype(np.float32), pen), complex(left, top) * LINE_SHRINK)


def _log_mean(lengths: Array, usual: float) -> float:
    """Drawn towards the `usual` value where there are few."""
    return float((np.log(lengths).sum() + np.log(usual)) / (len(lengths) + 1))


def _of_lines(lines: list[Line], angle: float) -> list[float]:
    if not lines:
        return [0] * 9
    mass = [line.mass for line in lines]
    height = np.average([line.letter_height for line in lines], weights=mass)
    runs, gaps = np.concatenate([line.words for line in lines]), np.concatenate([line.gaps for line in lines])
    between_words = gaps > 0.55 * height
    middles = [line.intercept + line.slope * (line.left + line.right) / 2 for line in lines]
    return [
        angle,
        np.average([abs(line.slope - angle) for line in lines], weights=mass),
        np.average([line.wobble for line in lines], weights=mass) / height,
        np.log(max(np.median(np.abs(np.diff(middles))), height) if len(lines) > 1 else 3 * height),
        np.log(height),
        _log_mean(gaps[between_words & (gaps < 6 * height)], height),
        _log_mean(gaps[~between_words], 2),
        np.log((runs.sum() + gaps[~between_words].sum() + 1) / (between_words.sum() + len(lines))),
        _log_mean(runs, height) - np.log(height),
    ]


def _of_strokes(strokes: Strokes, angle: float) -> list[float]:
    heights, directions = strokes.heights, strokes.directions - angle
    total, upright = heights.sum() + 1, heights * np.sin(directions) ** 2
    lean = (upright * -np.exp(2j * directions)).sum() / (upright.sum() + 1)
    nodes = np.bincount(strokes.rays.clip(0, 3), minlength=4) / (len(strokes.rays) + 1)
    return [
        _log_mean(heights, 8),
        np.log((heights**2).sum() / total + 1),
        heights @ (np.abs(strokes.bases[:, 0] - strokes.bases[:, 1]) / strokes.bases.sum(1)) / total,
        np.angle(lean) / 2,
        np.abs(lean),
        heights[np.abs(np.sin(directions)) < 0.35].sum() / total,
        *nodes,
    ]


def measures(found: HandGeometry) -> Array:
    """In the order of MEASURES."""
    return np.array(_of_lines(found.lines, found.angle) + _of_strokes(found.strokes, found.angle), np.float32)
