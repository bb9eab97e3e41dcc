"""Fit the decision network on writers that the descriptor network has never seen."""

from collections.abc import Collection
from pathlib import Path

from edge.evaluation.cases import Trials, draw_cases, joined
from edge.evaluation.fit import FITTED_DRAWS, fit_cases, held_back_odds, rates_reached
from models.training.corpora import training_samples
from models.training.signature.hands import hands_of
from models.training.signature.writers import kept_back

OTHER_PEN_SHARE = 0.85
LIFTED_SHARE = 0.25


def unseen_cases(corpus: str, left_out: Collection[str] = ()) -> Trials:
    """Comparisons of a corpus's kept-back writers or, if the descriptor network was trained without it, of all."""
    samples = [
        (row, data) for row, data in training_samples(corpus) if corpus in left_out or kept_back(corpus, row["writer"])
    ]
    return draw_cases(hands_of(samples, OTHER_PEN_SHARE, LIFTED_SHARE), FITTED_DRAWS)


def fit(familiar: Trials, foreign: Trials, target: Path) -> None:
    """Write the network, with the thresholds for each rate of errors.

    `familiar` are unseen writers of the corpora that the descriptors know, and `foreign` those of other corpora.
    """
    cases = joined([familiar, foreign])
    table = rates_reached(cases, held_back_odds(cases))
    target.write_bytes(fit_cases(cases).to_onnx(table.as_metadata()))
