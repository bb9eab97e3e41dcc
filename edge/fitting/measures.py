"""Measures of how well scores tell honest claims from false ones.

Throughout, `same` holds the scores of the honest claims and `different` those of the false ones.
"""

import numpy as np

from edge.arrays import Array


def error_curve(same: Array, different: Array) -> tuple[Array, Array]:
    """Return the shares wrongly rejected and wrongly accepted, at each threshold from the lowest up."""
    thresholds = np.concatenate([np.union1d(same, different), [np.inf]])
    rejected = np.searchsorted(np.sort(same), thresholds) / len(same)
    accepted = 1 - np.searchsorted(np.sort(different), thresholds) / len(different)
    return rejected, accepted


def equal_error_rate(same: Array, different: Array) -> float:
    """Return the error rate at the threshold where both kinds of error are equally frequent."""
    rejected, accepted = error_curve(same, different)
    return float(np.interp(0, rejected - accepted, rejected))


def cllr(same: Array, different: Array) -> float:
    """Return the cost of log10 likelihood ratios, in bits: 0 is perfect, and 1 is no better than saying nothing."""
    bits_per_tenfold = np.log2(10)
    cost_of_same = np.logaddexp2(0, -bits_per_tenfold * same).mean()
    cost_of_different = np.logaddexp2(0, bits_per_tenfold * different).mean()
    return float(cost_of_same + cost_of_different) / 2


def informativeness(same: Array, different: Array, bins: int = 16) -> float:
    """Return 1 minus the overlap of a feature's two histograms: 0 tells nothing, and 1 separates them fully."""
    inner_quantiles = np.linspace(0, 1, bins + 1)[1:-1]
    edges = np.unique(np.quantile(np.concatenate([same, different]), inner_quantiles))

    def histogram(values: Array) -> Array:
        return np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1) / len(values)

    overlap = np.minimum(histogram(same), histogram(different)).sum()
    return float(1 - overlap)
