"""How good a set of scores is. `same` are the scores of honest claims and `different` of false ones."""

import numpy as np

from edge.arrays import Array


def error_curve(same: Array, different: Array) -> tuple[Array, Array]:
    """The shares rejected and accepted wrongly, at each threshold from the lowest up."""
    cuts = np.append(np.union1d(same, different), np.inf)
    rejected = np.searchsorted(np.sort(same), cuts) / len(same)
    return rejected, 1 - np.searchsorted(np.sort(different), cuts) / len(different)


def equal_error_rate(same: Array, different: Array) -> float:
    rejected, accepted = error_curve(same, different)
    return float(np.interp(0, rejected - accepted, rejected))


def cllr(same: Array, different: Array) -> float:
    """The cost of log10 likelihood ratios, in bits: 0 is perfect, and 1 is no better than saying nothing."""
    bits = np.log2(10)
    return float(np.logaddexp2(0, -bits * same).mean() + np.logaddexp2(0, bits * different).mean()) / 2


def informativeness(same: Array, different: Array, bins: int = 16) -> float:
    """One less the overlap of a feature's two distributions: 0 tells nothing, 1 separates them fully."""
    edges = np.unique(np.quantile(np.r_[same, different], np.linspace(0, 1, bins + 1)[1:-1]))
    shares = [np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1) / len(x) for x in (same, different)]
    return float(1 - np.minimum(*shares).sum())
