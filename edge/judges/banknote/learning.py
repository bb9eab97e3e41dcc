"""Fit the ANFIS that weighs the evidence on a note, by practice on the enrolled notes."""

import time

import numpy as np

from edge.arrays import Array
from edge.features.note_features import FEATURE_COUNT
from edge.fitting.anfis import TRAINERS, Anfis, fit_anfis
from edge.judges.banknote.album import Album
from edge.judges.banknote.evidence import PRINT_INPUTS
from edge.judges.banknote.practice import PracticeRow, exercises, practice_rows
from edge.judges.base import Progress

RULES = 3
EXERCISES_PER_NOTE = 3
MOST_EXERCISES = 480
FEWEST_ROWS = 12  # true ones, and false ones; with fewer, the first rule decides


def _coefficients(of_print: dict[str, float], of_each_gap: float, constant: float) -> Array:
    """Return one number for each term of a rule, in the order of `anfis_inputs`."""
    return np.array([*(of_print[name] for name in PRINT_INPUTS), *[of_each_gap] * FEATURE_COUNT, constant])


# The weights of natural log odds, rounded from a fit to the `train` splits of the rial and taka corpora.
# Every rule starts here, and moves as far as the enrolled notes give reason to.
FIRST_RULE = _coefficients(
    {
        "inliers": 1,
        "agreement": 24,
        "worst part": 2,
        "best part": -10,
        "coverage": 0,
        "lead in agreement": 3,
        "lead in inliers": 4,
    },
    of_each_gap=-0.2,
    constant=-6,
)
# How strongly each weight is pulled back to the first rule.
STIFFNESS = _coefficients(dict.fromkeys(PRINT_INPUTS, 0.1) | {"coverage": 2}, of_each_gap=2, constant=0.3)


def _practise(album: Album, progress: Progress, deadline: float) -> list[PracticeRow]:
    if len(set(album.values)) == len(album.values):
        return []  # with one photo of each value, no note has another to be recognised by
    count = min(MOST_EXERCISES, EXERCISES_PER_NOTE * len(album.values))
    rows = []
    for done, exercise in enumerate(exercises(album, count, np.random.default_rng(0)), 1):
        rows += practice_rows(exercise)
        progress(done / count)
        if time.monotonic() > deadline:
            break
    return rows


def learn_decision(album: Album, progress: Progress, deadline: float) -> Anfis:
    """Return an ANFIS from `anfis_inputs` to a natural log likelihood ratio.

    Practice ends early at `deadline`, by `time.monotonic`.
    """
    rows = _practise(album, progress, deadline)
    true_rows = sum(row.is_true for row in rows)
    false_rows = len(rows) - true_rows
    if min(true_rows, false_rows) < FEWEST_ROWS:
        return Anfis.of_one_rule(FIRST_RULE[:, None])

    inputs = np.array([row.inputs for row in rows], float)
    truth = np.array([[row.is_true] for row in rows], float)
    # How often practice rows are true says nothing about a note: those odds go in for the fit, and out after it.
    practice_odds = np.zeros((len(FIRST_RULE), 1))
    practice_odds[-1] = np.log(true_rows / false_rows)
    prior = FIRST_RULE[:, None] + practice_odds
    fits = [
        fit_anfis(inputs, truth, trainer, rules=RULES, stiffness=STIFFNESS, prior=prior)
        for trainer in TRAINERS.values()
    ]
    best = min(fits, key=lambda fit: fit.cost)
    return Anfis(best.centres, best.widths, best.consequents - practice_odds, best.cost)
