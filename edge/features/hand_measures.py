"""What an examiner measures on a page: lines, letter height, gaps and words, trapezoids, nodes and junctions."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array, Box, Mask
from edge.features.ink import cut
from edge.features.junctions import junction_shapes
from edge.features.lines import Line, find_lines
from edge.features.trapezoids import Strokes, code_strokes

LINE_SHRINK = 4  # lines are found on a picture this many times smaller

# Strokes are coded in the window of this size that holds most ink, in pixels at 300 dpi.
EXCERPT_WIDTH = 900
EXCERPT_HEIGHT = 180

# In letter heights.
NARROWEST_WORD_GAP = 0.55
WIDEST_WORD_GAP = 6  # a wider blank is layout, not habit
USUAL_LINE_SPACING = 3  # assumed where there is only one line

USUAL_LETTER_GAP = 2  # pixels of the shrunken picture
USUAL_STROKE_LENGTH = 8  # pixels
LEVEL_STROKE = 0.35  # the sine of the steepest stroke that counts as level

LINE_MEASURES = (
    "line slope",
    "evenness of slopes",
    "wobble of lines",
    "line spacing",
    "letter height",
    "word gaps",
    "letter gaps",
    "word length",
    "joining of letters",
)
STROKE_MEASURES = (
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
MEASURES = (*LINE_MEASURES, *STROKE_MEASURES)


@dataclass(frozen=True)
class HandGeometry:
    """The lines of a page, and the strokes in an excerpt of it."""

    lines: list[Line]
    """In pixels of the picture that is LINE_SHRINK times smaller."""
    angle: float
    """Of the lines, in radians."""
    strokes: Strokes
    """In the excerpt's pixels."""
    excerpt: Box
    """It may reach beyond the page."""

    def junctions(self) -> Array:
        """Return a descriptor for each three-ray junction in the excerpt."""
        return junction_shapes(self.strokes, self.angle)


def _busiest_start(profile: Array, length: int) -> int:
    """Return where the stretch of `length` entries with the highest sum begins."""
    window = np.ones(min(length, len(profile)))
    return int(np.convolve(profile, window, "valid").argmax())


def _mean_angle(lines: list[Line]) -> float:
    """Return the lines' angle in radians. Long lines count far more, since their slope is surer."""
    if not lines:
        return 0
    weights = [line.mass * (line.right - line.left) ** 2 + 1e-6 for line in lines]
    return float(np.arctan(np.average([line.slope for line in lines], weights=weights)))


def find_geometry(mask: Mask, pen: float) -> HandGeometry:
    """Find the lines and code the strokes. The mask must hold some ink; `pen` is its strokes' width in pixels."""
    # Any ink in a square counts, so that thin strokes stay connected.
    square = np.ones((LINE_SHRINK, LINE_SHRINK), np.uint8)
    thickened = cv2.dilate(mask.view(np.uint8), square, anchor=(0, 0))
    small = thickened[::LINE_SHRINK, ::LINE_SHRINK].astype(np.float32)
    lines = find_lines(small)

    rows = EXCERPT_HEIGHT // LINE_SHRINK
    top = _busiest_start(small.sum(1), rows)
    left = _busiest_start(small[top : top + rows].sum(0), EXCERPT_WIDTH // LINE_SHRINK)
    excerpt = (left * LINE_SHRINK, top * LINE_SHRINK, EXCERPT_WIDTH, EXCERPT_HEIGHT)
    strokes = code_strokes(cut(mask, excerpt).astype(np.float32), pen)
    return HandGeometry(lines, _mean_angle(lines), strokes, excerpt)


def _mean_log(lengths: Array, usual: float) -> float:
    """Return the mean of the lengths' logs, drawn towards that of the `usual` length where there are few."""
    return float((np.log(lengths).sum() + np.log(usual)) / (len(lengths) + 1))


def _line_measures(lines: list[Line], angle: float) -> dict[str, float]:
    if not lines:
        return dict.fromkeys(LINE_MEASURES, 0)
    masses = [line.mass for line in lines]
    height = np.average([line.letter_height for line in lines], weights=masses)

    if len(lines) > 1:
        middles = [line.intercept + line.slope * (line.left + line.right) / 2 for line in lines]
        spacing = max(np.median(np.abs(np.diff(middles))), height)
    else:
        spacing = USUAL_LINE_SPACING * height

    inked_runs = np.concatenate([line.words for line in lines])
    gaps = np.concatenate([line.gaps for line in lines])
    parts_words = gaps > NARROWEST_WORD_GAP * height
    word_gaps = gaps[parts_words & (gaps < WIDEST_WORD_GAP * height)]
    letter_gaps = gaps[~parts_words]
    word_count = parts_words.sum() + len(lines)
    return {
        "line slope": angle,
        "evenness of slopes": np.average([abs(line.slope - angle) for line in lines], weights=masses),
        "wobble of lines": np.average([line.wobble for line in lines], weights=masses) / height,
        "line spacing": np.log(spacing),
        "letter height": np.log(height),
        "word gaps": _mean_log(word_gaps, height),
        "letter gaps": _mean_log(letter_gaps, USUAL_LETTER_GAP),
        "word length": np.log((inked_runs.sum() + letter_gaps.sum() + 1) / word_count),
        "joining of letters": _mean_log(inked_runs, height) - np.log(height),
    }


def _stroke_measures(strokes: Strokes, angle: float) -> dict[str, float]:
    lengths = strokes.heights
    total_length = lengths.sum() + 1
    directions = strokes.directions - angle
    tapers = np.abs(strokes.bases[:, 0] - strokes.bases[:, 1]) / strokes.bases.sum(1)
    is_level = np.abs(np.sin(directions)) < LEVEL_STROKE

    # A stroke has no front or back, so directions are averaged as doubled angles. Upright strokes count most.
    uprightness = lengths * np.sin(directions) ** 2
    mean_lean = (uprightness * -np.exp(2j * directions)).sum() / (uprightness.sum() + 1)

    nodes_by_rays = np.bincount(strokes.rays.clip(0, 3), minlength=4) / (len(strokes.rays) + 1)
    return {
        "stroke length": _mean_log(lengths, USUAL_STROKE_LENGTH),
        "longest strokes": np.log((lengths**2).sum() / total_length + 1),
        "taper of strokes": lengths @ tapers / total_length,
        "slant": np.angle(mean_lean) / 2,
        "steadiness of slant": np.abs(mean_lean),
        "share of level strokes": lengths[is_level].sum() / total_length,
        "blots": nodes_by_rays[0],
        "stroke ends": nodes_by_rays[1],
        "bends": nodes_by_rays[2],
        "crossings": nodes_by_rays[3],
    }


def measures(geometry: HandGeometry) -> Array:
    """Return the page's measures as float32, in the order of MEASURES."""
    by_name = _line_measures(geometry.lines, geometry.angle) | _stroke_measures(geometry.strokes, geometry.angle)
    return np.array([by_name[name] for name in MEASURES], np.float32)
