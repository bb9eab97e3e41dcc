"""Lay a questioned print over a reference, and measure where the two agree."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array, Grey
from edge.features.keypoints import MID_GREY

ZOOM = 0.625  # the prints are compared at this share of the working size

# In pixels at that size.
DETAIL_WINDOW = (7, 7)  # anything broader is shading, not print
CORRELATION_WINDOW = (13, 13)
FLOW_WINDOW = (15, 15)
RIM = 4  # the paper's edge and what lay under it
SAMPLING_STEP = 3

BARE_VARIANCE = 40.0  # of a relief that holds no print
PRINTED_VARIANCE = 4 * BARE_VARIANCE  # from here on, a place counts in full
VARIANCE_FLOOR = BARE_VARIANCE / 4  # keeps bare paper from correlating by chance
FADED_SHARE = 0.5  # of the reference's variance; with less, a place of the questioned print counts only in part
FEWEST_SAMPLES = 10  # with less print in common, nothing is measured
WORST_SHARE = 0.1
BEST_SHARE = 0.25


class Overlay(NamedTuple):
    """How two prints agree."""

    agreement: float
    """The correlation of the two prints, wherever both hold some."""
    worst_part: float
    """The same for the tenth of the print that agrees least: where two values of one series differ."""
    best_part: float
    """The same for the quarter that agrees most. Wear lowers it; a portrait that two values share does not."""
    coverage: float
    """The share of the reference's print at which the questioned picture holds print too."""
    clash: Array
    """float32, shaped like the reference but smaller: 1 where both hold print, and not the same."""


def _shrunk(relief: Grey) -> Grey:
    return cv2.resize(cv2.blur(relief, (3, 3)), None, fx=ZOOM, fy=ZOOM)


def _flattened(questioned: Grey, reference: Grey) -> Grey:
    """Undo creases and perspective by optical flow, kept too smooth to turn one numeral into another."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    solver.setFinestScale(1)
    flow = cv2.blur(solver.calc(reference, questioned, None), FLOW_WINDOW)  # type: ignore[call-overload]
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(questioned, flow, None, flags, borderValue=MID_GREY)  # type: ignore[call-overload]


def _detail(relief: Grey) -> Array:
    centred = relief.astype(np.float32) - MID_GREY
    return centred - cv2.blur(centred, DETAIL_WINDOW)


def overlay(questioned: Grey, reference: Grey, matrix: Array) -> Overlay:
    """Compare two reliefs place by place. `matrix` (3, 3) leads from the reference to the questioned one."""
    size = reference.shape[::-1]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid_over = _shrunk(cv2.warpPerspective(questioned, matrix, size, flags=flags, borderValue=MID_GREY))
    in_picture = cv2.warpPerspective(np.ones_like(questioned), matrix, size, flags=flags)
    in_picture = cv2.resize(in_picture, laid_over.shape[::-1], interpolation=cv2.INTER_NEAREST)
    small_reference = _shrunk(reference)
    ours = _detail(_flattened(laid_over, small_reference)) * in_picture
    theirs = _detail(small_reference)

    our_variance = cv2.blur(ours * ours, CORRELATION_WINDOW)
    their_variance = cv2.blur(theirs * theirs, CORRELATION_WINDOW)
    covariance = cv2.blur(ours * theirs, CORRELATION_WINDOW)
    correlation = covariance / np.sqrt((our_variance + VARIANCE_FLOOR) * (their_variance + VARIANCE_FLOOR))

    # A place counts as far as both pictures hold print there.
    their_print = np.zeros_like(their_variance)
    inside = np.s_[RIM:-RIM, RIM:-RIM]
    their_print[inside] = np.minimum(their_variance[inside] / PRINTED_VARIANCE, 1)
    our_print = np.minimum(our_variance / (FADED_SHARE * their_variance + 1), 1)
    shared_print = their_print * in_picture * our_print

    values = correlation[::SAMPLING_STEP, ::SAMPLING_STEP].ravel()
    weights = shared_print[::SAMPLING_STEP, ::SAMPLING_STEP].ravel()
    if weights.sum() < FEWEST_SAMPLES:
        return Overlay(agreement=0, worst_part=0, best_part=0, coverage=0, clash=shared_print)
    worst_first = np.argsort(values)
    shares = np.array([WORST_SHARE, 1 - BEST_SHARE])
    last_of_worst, first_of_best = np.searchsorted(weights[worst_first].cumsum(), shares * weights.sum())

    def mean_of(samples: Array) -> float:
        return float(np.average(values[samples], weights=weights[samples]))

    return Overlay(
        agreement=mean_of(worst_first),
        worst_part=mean_of(worst_first[: last_of_worst + 1]),
        best_part=mean_of(worst_first[first_of_best:]),
        coverage=float(shared_print.sum() / their_print.sum()),
        clash=shared_print * (1 - 2 * correlation).clip(0, 1),
    )
