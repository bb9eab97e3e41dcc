"""A signature's verdict in words and as a picture."""

import cv2
import numpy as np

from edge.arrays import Colour
from edge.features import canvas
from edge.features.elastic import COLUMNS, ROWS
from edge.features.ink import to_grey
from edge.judges.odds import counted
from edge.judges.picture import BLUE, RED, Panel, fitted
from edge.judges.signature.evidence import FEATURES
from edge.judges.signature.scorer import Comparison
from edge.page.reference import from_image
from edge.store.gallery import Gallery

CLEARLY_LARGER = 0.8  # the feature at about 1.3 times the references' size
MOST_SHOWN = 5
FEW_REFERENCES = 3
WIDTH = 480  # pixels, the most that a signature takes
HEIGHT = 270
REFERENCE_WIDTH = 320
REFERENCES_HEIGHT = 430  # of all together
LEAST_REFERENCE_HEIGHT = 90
OVERLAY_OPACITY = 0.7
COOL_COST = 0.24  # a cell that is matched this well is not red at all
HOT_COST = 0.48
GLOW = 0.3  # how red the paper beside a red stroke is
OVERLAY_MARGIN = 20  # pixels, for a reference that reaches further


def reason(comparison: Comparison) -> str:
    """The verdict on one signature, in a sentence."""
    count = len(comparison.person.ids)
    references = "the one reference" if count == 1 else f"the {count} references"
    if comparison.outcome == "match":
        return f"Stroke shapes agree with {references}"
    signs = ["it is written larger"] if comparison.features[FEATURES.index("size: larger")] > CLEARLY_LARGER else []
    if comparison.outcome == "suspect":
        return "; ".join([f"Stroke shapes differ from {references}", *signs])
    if comparison.person.signs_several_ways:
        return f"No clear fit, and {references} differ widely from each other: enrol fresh ones"
    more = [f"only {counted(count, 'reference')} to go by"] if count < FEW_REFERENCES else []
    return "; ".join([f"Stroke shapes agree only in part with {references}", *signs, *more])


def differences(comparison: Comparison) -> Colour:
    """The questioned signature, red where no reference has strokes like these."""
    shown, zoom = fitted(to_grey(comparison.questioned.ink), WIDTH, HEIGHT)
    traits = comparison.questioned.traits
    costs = np.zeros((ROWS, COLUMNS), np.float32)
    costs.put(traits.cells.place, comparison.person.profile.costs(traits))
    inked = np.zeros_like(costs)
    inked.put(traits.cells.place, 1)
    smooth_costs = cv2.GaussianBlur(costs, (3, 3), 0.6) / (cv2.GaussianBlur(inked, (3, 3), 0.6) + 0.01)
    cell_heat = ((smooth_costs - COOL_COST) / (HOT_COST - COOL_COST)).clip(0, 1)

    to_cells = canvas.placement(canvas.frame_of(comparison.questioned.ink), ROWS, COLUMNS) / [zoom, zoom, 1]
    heat = cv2.warpAffine(cell_heat, to_cells, shown.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    ink = 1 - shown[..., 0] / np.float32(255)
    beside_ink = cv2.blur(cv2.dilate(ink, np.ones((7, 7), np.uint8)), (5, 5))
    redness = heat * np.maximum(ink, GLOW * beside_ink)
    red = cv2.merge([np.full(ink.shape, level, np.uint8) for level in RED])
    return cv2.blendLinear(red, shown, redness, 1 - redness)


def overlay(comparison: Comparison, reference: bytes) -> Colour:
    """The questioned signature in black over a reference in blue, which is moved, turned and stretched to fit it."""
    shown, zoom = fitted(to_grey(comparison.questioned.ink), WIDTH, HEIGHT)
    shown = np.pad(shown, [(OVERLAY_MARGIN,) * 2, (OVERLAY_MARGIN,) * 2, (0, 0)], constant_values=255)
    reference_ink = from_image(reference)[0]
    to_canvas = np.vstack([canvas.placement(canvas.frame_of(reference_ink)), [0, 0, 1]])
    from_canvas = cv2.invertAffineTransform(canvas.placement(canvas.frame_of(comparison.questioned.ink)))
    place = zoom * from_canvas @ to_canvas
    place[:, 2] += OVERLAY_MARGIN
    coverage = OVERLAY_OPACITY * cv2.warpAffine(reference_ink, place, shown.shape[1::-1])
    blue = 255 - coverage[..., None] * (255 - np.array(BLUE))
    return np.minimum(shown, blue.astype(np.uint8))


def nearest_references(comparison: Comparison, gallery: Gallery) -> list[bytes]:
    """The image files of the references that the signature was compared with, the nearest first."""
    nearest = [comparison.person.ids[index] for index in np.argsort(comparison.distances)[:MOST_SHOWN]]
    return [image for image in map(gallery.image, nearest) if image]


def columns(comparison: Comparison, gallery: Gallery, title: str = "Questioned") -> list[list[Panel]]:
    """Two columns of a picture: the signature with its differences, and the references nearest to it."""
    shown, _ = fitted(to_grey(comparison.questioned.ink), WIDTH, HEIGHT)
    questioned = [
        (f"{title}: log10 LR {comparison.log10_lr:+.1f}", shown),
        ("Red: unlike every reference", differences(comparison)),
    ]
    references = [to_grey(from_image(image)[0]) for image in nearest_references(comparison, gallery)]
    height = max(REFERENCES_HEIGHT // max(len(references), 1), LEAST_REFERENCE_HEIGHT)
    panels: list[Panel] = []
    for grey in references:
        caption = "Reference" if panels else "Nearest reference"
        panels.append((caption, fitted(grey, REFERENCE_WIDTH, height)[0]))
    return [questioned, panels]
