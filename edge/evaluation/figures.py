"""Measure a decision network on labelled cases."""

import re
from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.errors import InkgateError
from edge.evaluation.cases import FORGED, GENUINE, STRANGER, Cases
from edge.fitting.measures import cllr, equal_error_rate, informativeness
from edge.judges.signature.evidence import FEATURES
from edge.judges.signature.scales import THRESHOLDS

RESAMPLES = 400


@dataclass(frozen=True)
class Figure:
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Evaluation:
    cases: Cases
    scores: Array
    figures: dict[str, Figure]
    features: list[tuple[str, float]]
    """By informativeness, best first."""


def _figures(truth: Array, scores: Array) -> dict[str, float]:
    genuine, forged = scores[truth == GENUINE], scores[truth == FORGED]
    figures = {"EER %": 100 * equal_error_rate(genuine, forged), "Cllr": cllr(genuine, forged)}
    for name, own in (("Genuine", genuine), ("Forged", forged), ("Stranger", scores[truth == STRANGER])):
        if len(own):
            matched, suspect = 100 * np.mean(own >= THRESHOLDS.match), 100 * np.mean(own <= THRESHOLDS.suspect)
            shares = {"match": matched, "review": 100 - matched - suspect, "suspect": suspect}
            figures |= {f"{name}: {outcome} %": float(share) for outcome, share in shares.items()}
    return figures


def evaluate(cases: Cases, scores: Array) -> Evaluation:
    """Intervals come from resampling whole writers, because one writer's cases are not independent."""
    if not {GENUINE, FORGED} <= set(cases.truth):
        raise InkgateError("No writer in the list has both forgeries and more genuine signatures than references")
    rng, rows_of = np.random.default_rng(0), [np.flatnonzero(cases.writer == w) for w in np.unique(cases.writer)]
    resampled = []
    for _ in range(RESAMPLES):
        rows = np.concatenate([rows_of[index] for index in rng.integers(len(rows_of), size=len(rows_of))])
        if set(cases.truth[rows]) == set(cases.truth):
            resampled.append(list(_figures(cases.truth[rows], scores[rows]).values()))
    intervals = zip(_figures(cases.truth, scores).items(), *np.percentile(resampled, [2.5, 97.5], axis=0), strict=True)
    genuine, forged = cases.features[cases.truth == GENUINE], cases.features[cases.truth == FORGED]
    features = [(name, informativeness(genuine[:, i], forged[:, i])) for i, name in enumerate(FEATURES)]
    return Evaluation(
        cases,
        scores,
        {name: Figure(value, float(low), float(high)) for (name, value), low, high in intervals},
        # What describes the references alone is the same for both classes, and means something only beside a distance.
        sorted((item for item in features if not re.search("^references|spread", item[0])), key=lambda i: -i[1]),
    )


def reliability(genuine: Array, forged: Array) -> list[tuple[float, float]]:
    """For each band of scores with both kinds in it: the log10 ratio that was claimed, and the one observed."""
    points = []
    for low in np.arange(-4.25, 4, 0.5):
        inside = [scores[(scores >= low) & (scores < low + 0.5)] for scores in (genuine, forged)]
        if all(len(scores) for scores in inside):
            observed = np.log10(len(inside[0]) / len(genuine) / (len(inside[1]) / len(forged)))
            points.append((float(np.concatenate(inside).mean()), float(observed)))
    return points
