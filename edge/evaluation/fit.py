"""Fit the signature decision network to labelled cases, and find the odds at which it makes each rate of errors."""

import numpy as np

from edge.arrays import Array
from edge.evaluation.cases import FORGED, GENUINE, STRANGER, Draw, Trials
from edge.fitting.decision import DecisionNetwork, fit_decision
from edge.judges.signature.caution import stated_odds
from edge.judges.signature.evidence import FEATURES
from edge.judges.signature.rates import RateTable

# One network serves any number of references.
FITTED_DRAWS = (*map(Draw, (1, 1, 2, 3, 3, 5, 5, 5, 7)), Draw(5, spanning=True), Draw(10, spanning=True))
STRANGER_WEIGHT = 0.1  # enough for strangers to score low too
LATER_WEIGHT = 2  # of a writer who came back on another day, as customers do
FOLDS = 4
WEIGHT_DECAY = 5e-3
# A few dozen writers cannot support much trust in weak features. The first entry that fits scales a feature's decay.
# The factors were chosen by holding back `train` writers.
DECAY_FACTORS = {
    "rarity": 100,
    "descriptors: spread": 2,
    "descriptors": 1,
    "local hopfield: spread": 2,
    "local hopfield": 1,
    "references:": 2,
    "spread": 300,
    "size": 4,
    "": 30,
}


def case_weights(cases: Trials) -> Array:
    """How much each case counts. A writer's weight does not depend on how many signatures they gave."""
    _, group, sizes = np.unique(cases.writer * 3 + cases.truth, return_inverse=True, return_counts=True)
    by_truth = np.where(cases.truth == STRANGER, STRANGER_WEIGHT, 1)
    return np.asarray(by_truth * np.where(cases.later, LATER_WEIGHT, 1) / sizes[group])


def _decay(feature: str) -> float:
    return WEIGHT_DECAY * next(factor for words, factor in DECAY_FACTORS.items() if words in feature)


def fit_cases(cases: Trials) -> DecisionNetwork:
    """Fit a decision network that tells the genuine cases from the others."""
    decays = np.array([_decay(feature) for feature in FEATURES])
    return fit_decision(cases.features, cases.truth == GENUINE, case_weights(cases), decay=decays)


def held_back_odds(cases: Trials) -> Array:
    """The log10 odds of each case, as a desk would give them, by a network that was fitted without its writer."""
    odds = np.empty(len(cases.truth))
    folds = np.unique(cases.writer, return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS):
        chosen = folds == fold
        odds[chosen] = fit_cases(cases.where(~chosen))(cases.features[chosen])
    return stated_odds(odds, cases.features)


def rates_reached(cases: Trials, odds: Array) -> RateTable:
    """The thresholds at which these cases, with these odds, make each rate of errors."""
    weights = case_weights(cases)
    honest = cases.truth == GENUINE
    forged = cases.truth == FORGED
    return RateTable.measured(odds[honest], weights[honest], odds[forged], weights[forged])
