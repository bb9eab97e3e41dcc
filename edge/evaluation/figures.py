"""Measure a decision network on labelled cases."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Array
from edge.errors import InkgateError
from edge.evaluation.cases import FORGED, GENUINE, STRANGER, Trials
from edge.fitting.measures import cllr, equal_error_rate, informativeness
from edge.judges.signature.evidence import FEATURES
from edge.judges.signature.rates import RateTable
from edge.strictness import DEFAULT_STRICTNESS, Strictness

RESAMPLES = 400
MOST_ODDS = 4  # log10; the bound of a decision network
BAND = 0.5  # log10; the width of the bands in which odds are checked
NAMES = {GENUINE: "Genuine", FORGED: "Forged", STRANGER: "Stranger"}
FORGERY_CHOICES = (1, 2, 5, 10, 20, 50)  # in a thousand
ID_CHECK_CHOICES = (0, 0.5, 1, 2, 5)  # in a hundred


@dataclass(frozen=True)
class Figure:
    """A measured value, with its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class StrictnessEffect:
    """What one choice of strictness would do: of `match` for a rate of forgeries, of `suspect` for one of ID checks."""

    rate: float
    genuine_percent: float
    forged_percent: float | None
    """None where there are no forgeries."""


@dataclass(frozen=True)
class Evaluation:
    """How a decision network does on some cases, to which it gave `scores` in log10 odds."""

    cases: Trials
    scores: Array
    strictness: Strictness
    figures: dict[str, Figure]
    """At that strictness."""
    forgery_choices: list[StrictnessEffect]
    id_check_choices: list[StrictnessEffect]
    features: list[tuple[str, float]]
    """By informativeness, best first. Empty where there are no forgeries."""


def _verdict_shares(scores: Array, table: RateTable, strictness: Strictness) -> dict[str, float]:
    """The percentage of these scores that gets each verdict."""
    thresholds = table.thresholds(strictness)
    matched = 100 * float(np.mean(scores >= thresholds.match))
    suspect = 0 if strictness.never_red else 100 * float(np.mean(scores <= thresholds.suspect))
    return {"match": matched, "review": 100 - matched - suspect, "suspect": suspect}


def _figures(truth: Array, scores: Array, table: RateTable, strictness: Strictness) -> dict[str, float]:
    figures = {}
    genuine = scores[truth == GENUINE]
    forged = scores[truth == FORGED]
    if len(forged):
        figures = {"EER %": 100 * equal_error_rate(genuine, forged), "Cllr": cllr(genuine, forged)}
    for kind in np.unique(truth):
        shares = _verdict_shares(scores[truth == kind], table, strictness)
        figures |= {f"{NAMES[kind]}: {outcome} %": share for outcome, share in shares.items()}
    return figures


def _with_intervals(cases: Trials, scores: Array, table: RateTable, strictness: Strictness) -> dict[str, Figure]:
    """Intervals come from resampling whole writers, because one writer's cases are not independent."""
    rng = np.random.default_rng(0)
    rows_of = [np.flatnonzero(cases.writer == writer) for writer in np.unique(cases.writer)]
    figures = _figures(cases.truth, scores, table, strictness)
    resampled = []
    for _ in range(RESAMPLES):
        rows = np.concatenate([rows_of[index] for index in rng.integers(len(rows_of), size=len(rows_of))])
        again = _figures(cases.truth[rows], scores[rows], table, strictness)
        if again.keys() == figures.keys():
            resampled.append(list(again.values()))
    lows, highs = np.percentile(resampled, [2.5, 97.5], axis=0).tolist()
    return {name: Figure(figures[name], low, high) for name, low, high in zip(figures, lows, highs, strict=True)}


def _ranked_features(cases: Trials) -> list[tuple[str, float]]:
    genuine = cases.features[cases.truth == GENUINE]
    forged = cases.features[cases.truth == FORGED]
    ranked = [
        (name, informativeness(genuine[:, column], forged[:, column]))
        for column, name in enumerate(FEATURES)
        # What describes the references alone is the same for both classes.
        if len(forged) and not name.startswith("references") and "spread" not in name
    ]
    return sorted(ranked, key=lambda item: -item[1])


def evaluate(cases: Trials, scores: Array, table: RateTable, strictness: Strictness = DEFAULT_STRICTNESS) -> Evaluation:
    """The figures for cases with these log10 odds. Forgeries are optional. Raises InkgateError if there is no case."""
    if GENUINE not in cases.truth:
        raise InkgateError(
            "No writer in the list has more genuine signatures than references, outside the references' sittings"
        )

    def choice(rate: float, chosen: Strictness, outcome: str) -> StrictnessEffect:
        genuine = _verdict_shares(scores[cases.truth == GENUINE], table, chosen)[outcome]
        if FORGED not in cases.truth:
            return StrictnessEffect(rate, genuine, None)
        return StrictnessEffect(rate, genuine, _verdict_shares(scores[cases.truth == FORGED], table, chosen)[outcome])

    return Evaluation(
        cases,
        scores,
        strictness,
        _with_intervals(cases, scores, table, strictness),
        [choice(rate, Strictness(forgeries_per_thousand=rate), "match") for rate in FORGERY_CHOICES],
        [choice(rate, Strictness(id_checks_per_hundred=rate), "suspect") for rate in ID_CHECK_CHOICES],
        _ranked_features(cases),
    )


def reliability(genuine: Array, forged: Array) -> list[tuple[float, float]]:
    """For each band of scores with both kinds in it: the log10 ratio that was claimed, and the one observed."""
    points = []
    for low in np.arange(-MOST_ODDS - BAND / 2, MOST_ODDS, BAND):
        genuine_inside = genuine[(genuine >= low) & (genuine < low + BAND)]
        forged_inside = forged[(forged >= low) & (forged < low + BAND)]
        if len(genuine_inside) and len(forged_inside):
            stated = np.concatenate([genuine_inside, forged_inside]).mean()
            observed = np.log10((len(genuine_inside) / len(genuine)) / (len(forged_inside) / len(forged)))
            points.append((float(stated), float(observed)))
    return points
