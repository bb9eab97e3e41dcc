"""Put the error rates of a writer judge's ratios into words, for both training recipes."""

import numpy as np

from edge.arrays import Array
from edge.fitting.measures import cllr, equal_error_rate
from edge.judges.odds import Thresholds


def separation(same: Array, other: Array) -> str:
    """Return the EER and the Cllr, given the log10 ratios of true claims and of false ones."""
    return f"EER {equal_error_rate(same, other):.1%}, Cllr {cllr(same, other):.3f}"


def error_rates(same: Array, other: Array, thresholds: Thresholds) -> str:
    """Return the `separation`, and the shares of true / false claims that are matched and that are suspect."""
    matched = f"{np.mean(same >= thresholds.match):.1%} / {np.mean(other >= thresholds.match):.1%}"
    suspect = f"{np.mean(same <= thresholds.suspect):.1%} / {np.mean(other <= thresholds.suspect):.1%}"
    return f"{separation(same, other)}; matched {matched}, suspect {suspect}"
