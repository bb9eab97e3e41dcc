"""Logistic regression by Newton's method, in NumPy alone, since a desk without SciPy learns banknotes with it."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array

STEP_SHARES = 0.5 ** np.arange(8)  # a step that does not lower the cost is halved, up to seven times
LEAST_GAIN = 0.01  # share of the cost; a step that gains less ends the fit


class LogisticFit(NamedTuple):
    """The fitted weights, and the penalised log loss that they give."""

    weights: Array
    cost: float


def logistic_fit(terms: Array, truth: Array, prior: Array, stiffness: Array, start: Array, steps: int) -> LogisticFit:
    """Fit weights (F,) so that `terms` (N, F) @ weights are the log odds of `truth` (N,).

    `stiffness` (F,) pulls each weight towards its `prior`. The fit begins at `start` and takes at most `steps` steps.
    """

    def cost_of(weights: Array) -> float:
        logits = terms @ weights
        log_loss = (np.logaddexp(0, logits) - truth * logits).sum()
        penalty = 0.5 * stiffness @ np.square(weights - prior)
        return float(log_loss + penalty)

    weights = start
    cost = cost_of(start)
    for _ in range(steps):
        probability = 0.5 + 0.5 * np.tanh(terms @ weights / 2)  # the logistic function, without overflow
        gradient = terms.T @ (probability - truth) + stiffness * (weights - prior)
        scaled_terms = terms * np.sqrt(probability * (1 - probability))[:, None]
        hessian = scaled_terms.T @ scaled_terms + np.diag(stiffness)
        step = np.linalg.solve(hessian, gradient)

        cost_before = cost
        for share in STEP_SHARES:
            new_weights = weights - share * step
            new_cost = cost_of(new_weights)
            if new_cost < cost:
                weights = new_weights
                cost = new_cost
                break
        if cost_before - cost < LEAST_GAIN * cost:
            break
    return LogisticFit(weights, cost)
