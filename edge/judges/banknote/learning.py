"""Learn the enrolled currencies: index their keypoints, and fit the ANFIS that weighs the evidence."""

import time

import numpy as np

from edge.arrays import Array
from edge.fitting.anfis import TRAINERS, Anfis, fit_anfis
from edge.judges.banknote.evidence import Album
from edge.judges.banknote.practice import exercises, labelled
from edge.judges.base import Progress

FIRST_RULE = np.array([1, 24, 2, -10, 0, 3, 4, *[-0.2] * 10, -6.0])
"""Log odds from `anfis_inputs`. Every rule starts here and moves as far as the enrolled notes give reason to."""
_STIFFNESS = np.array([0.1, 0.1, 0.1, 0.1, 2, 0.1, 0.1, *[2] * 10, 0.3])
_RULES = 3
_MOST_EXERCISES, _EXERCISES_PER_NOTE = 480, 3
_FEWEST_ROWS = 12  # of each kind, true and false


def learn_decision(album: Album, progress: Progress, deadline: float) -> Anfis:
    """Its output is a natural log likelihood ratio. Practice ends early at `deadline`, by `time.monotonic`."""
    count, rows = min(_MOST_EXERCISES, _EXERCISES_PER_NOTE * len(album.values)), list[tuple[Array, bool]]()
    # With one photo of each value, no note has another to be recognised by.
    if len(set(album.values)) < len(album.values):
        for done, exercise in enumerate(exercises(album, count, np.random.default_rng(0)), 1):
            rows += labelled(*exercise)
            progress(done / count)
            if time.monotonic() > deadline:
                break
    inputs, truth = np.array([row for row, _ in rows], float), np.array([[true] for _, true in rows], float)
    true, false = truth.sum(), len(truth) - truth.sum()
    if min(true, false) < _FEWEST_ROWS:
        return Anfis.of_one_rule(FIRST_RULE[:, None])
    # How often practice rows are true says nothing about a note: those odds go in for the fit, and out after it.
    odds = np.zeros((len(FIRST_RULE), 1))
    odds[-1] = np.log(true / false)
    fits = [
        fit_anfis(inputs, truth, trainer, rules=_RULES, stiffness=_STIFFNESS, prior=FIRST_RULE[:, None] + odds)
        for trainer in TRAINERS.values()
    ]
    best = min(fits, key=lambda fit: fit.cost)
    return Anfis(best.centres, best.widths, best.consequents - odds, best.cost)
