"""Lay a questioned print over a reference, and measure where the two agree."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey

_ZOOM = 0.625
_WINDOW = (13, 13)
_FAINT = 40.0  # the variance of a relief that holds no print


class Overlay(NamedTuple):
    agreement: float
    """The correlation of the two prints, wherever both hold some."""
    worst_part: float
    """The same for the tenth of the print that agrees least: where two values of one series differ."""
    best_part: float
    """And for the quarter that agrees most. Wear lowers it; a portrait that two values share does not."""
    coverage: float
    """The share of the reference's print at which the questioned picture holds print too."""
    clash: Array
    """float32, shaped like the reference but smaller: 1 where both hold print, and not the same."""


def overlay(questioned: Grey, reference: Grey, matrix: Array) -> Overlay:
    """Both pictures are reliefs; `matrix` (3, 3) leads from the reference to the questioned one."""
    size, back = reference.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(questioned, matrix, size, flags=back, borderValue=128)
    seen = cv2.warpPerspective(np.ones_like(questioned), matrix, size, flags=back)
    ours, theirs = (cv2.resize(cv2.blur(p, (3, 3)), None, fx=_ZOOM, fy=_ZOOM) for p in (laid, reference))
    seen = cv2.resize(seen, ours.shape[::-1], interpolation=cv2.INTER_NEAREST)
    a, b = _flattened(ours, theirs).astype(np.float32) - 128, theirs.astype(np.float32) - 128
    a, b = (a - cv2.blur(a, (7, 7))) * seen, b - cv2.blur(b, (7, 7))
    aa, bb, ab = (cv2.blur(product, _WINDOW) for product in (a * a, b * b, a * b))
    correlation = ab / np.sqrt((aa + _FAINT / 4) * (bb + _FAINT / 4))
    printed = np.minimum(bb / (4 * _FAINT), 1)
    printed[:4], printed[-4:], printed[:, :4], printed[:, -4:] = 0, 0, 0, 0  # the paper's edge and what lay under it
    weight = printed * seen * np.minimum(aa / (0.5 * bb + 1), 1)
    values, weights = correlation[::3, ::3].ravel(), weight[::3, ::3].ravel()
    if weights.sum() < 10:
        return Overlay(0, 0, 0, 0, weight)
    order = np.argsort(values)
    tenth, three_quarters = np.searchsorted(weights[order].cumsum(), np.array([0.1, 0.75]) * weights.sum())
    agreement, worst, best = (
        float(np.average(values[part], weights=weights[part]))
        for part in (order, order[: tenth + 1], order[three_quarters:])
    )
    clash = weight * (1 - 2 * correlation).clip(0, 1)
    return Overlay(agreement, worst, best, float(weight.sum() / printed.sum()), clash)


def _flattened(ours: Grey, theirs: Grey) -> Grey:
    """Undo creases and perspective by optical flow, kept too smooth to turn one numeral into another."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(1)
    flow = cv2.blur(solver.calc(theirs, ours, None), (15, 15))  # type: ignore[call-overload]
    return cv2.remap(ours, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, borderValue=128)  # type: ignore
