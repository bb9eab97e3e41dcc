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
WIDTH, HEIGHT = 480, 270  # pixels, the most that a signature takes
OVERLAY_MARGIN = 20  # pixels, for a reference that reaches further


def reason(weighing: Comparison) -> str:
    """The verdict on one signature, in a sentence."""
    count = len(weighing.person.ids)
    references = "the one reference" if count == 1 else f"the {count} references"
    if weighing.outcome == "match":
        return f"Stroke shapes agree with {references}"
    signs = ["it is written larger"] if weighing.features[FEATURES.index("size: larger")] > CLEARLY_LARGER else []
    if weighing.outcome == "suspect":
        return "; ".join([f"Stroke shapes differ from {references}", *signs])
    if weighing.person.signs_several_ways:
        return f"No clear fit, and {references} differ widely from each other: enrol fresh ones"
    more = [f"only {counted(count, 'reference')} to go by"] if count < 3 else []
    return "; ".join([f"Stroke shapes agree only in part with {references}", *signs, *more])


def differences(weighing: Comparison) -> Colour:
    """The questioned signature, red where no reference has strokes like these."""
    shown, zoom = fitted(to_grey(weighing.questioned.ink), WIDTH, HEIGHT)
    traits = weighing.questioned.traits
    cost, known = np.zeros((2, ROWS * COLUMNS), np.float32)
    cost[traits.cells.place], known[traits.cells.place] = weighing.person.profile.costs(traits), 1
    total, weight = (cv2.GaussianBlur(plane.reshape(ROWS, COLUMNS), (3, 3), 0.6) for plane in (cost, known))
    heat = ((total / (weight + 0.01) - 0.24) / 0.24).clip(0, 1)
    place = canvas.placement(canvas.frame_of(weighing.questioned.ink), ROWS, COLUMNS) / [zoom, zoom, 1]
    heat = cv2.warpAffine(heat, place, shown.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    ink = 1 - shown[..., 0] / np.float32(255)
    red = heat * np.maximum(ink, 0.3 * cv2.blur(cv2.dilate(ink, np.ones((7, 7), np.uint8)), (5, 5)))
    return cv2.blendLinear(cv2.merge([np.full(ink.shape, level, np.uint8) for level in RED]), shown, red, 1 - red)


def overlay(weighing: Comparison, reference: bytes) -> Colour:
    """The questioned signature in black over a reference in blue, which is moved, turned and stretched to fit it."""
    shown, zoom = fitted(to_grey(weighing.questioned.ink), WIDTH, HEIGHT)
    shown = np.pad(shown, [(OVERLAY_MARGIN,) * 2, (OVERLAY_MARGIN,) * 2, (0, 0)], constant_values=255)
    reference_ink = from_image(reference)[0]
    to_canvas = np.vstack([canvas.placement(canvas.frame_of(reference_ink)), [0, 0, 1]])
    from_canvas = cv2.invertAffineTransform(canvas.placement(canvas.frame_of(weighing.questioned.ink)))
    place = zoom * from_canvas @ to_canvas
    place[:, 2] += OVERLAY_MARGIN
    coverage = 0.7 * cv2.warpAffine(reference_ink, place, shown.shape[1::-1])
    blue = 255 - coverage[..., None] * (255 - np.array(BLUE))
    return np.minimum(shown, blue.astype(np.uint8))


def nearest_references(weighing: Comparison, gallery: Gallery) -> list[bytes]:
    """Image files, the nearest first."""
    nearest = [weighing.person.ids[index] for index in np.argsort(weighing.distances)[:MOST_SHOWN]]
    return [image for image in map(gallery.image, nearest) if image]


def columns(weighing: Comparison, gallery: Gallery, title: str = "Questioned") -> list[list[Panel]]:
    """Two columns of a picture: the signature with its differences, and the references nearest to it."""
    shown, _ = fitted(to_grey(weighing.questioned.ink), WIDTH, HEIGHT)
    questioned = [
        (f"{title}: log10 LR {weighing.log10_lr:+.1f}", shown),
        ("Red: unlike every reference", differences(weighing)),
    ]
    references = [to_grey(from_image(image)[0]) for image in nearest_references(weighing, gallery)]
    panels = [fitted(grey, 320, max(430 // len(references), 90))[0] for grey in references]
    return [questioned, [("Reference" if n else "Nearest reference", panel) for n, panel in enumerate(panels)]]
