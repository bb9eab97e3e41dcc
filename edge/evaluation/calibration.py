"""Refit the decision network on a site's own scans, and find out whether that helps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.errors import InkgateError
from edge.evaluation.cases import FITTED_COUNTS, GENUINE, STRANGER, Hand, draw_cases, fit_cases
from edge.fitting.measures import cllr
from edge.inference import Network
from edge.judges.signature.evidence import cautious, odds_by
from edge.judges.signature.scales import THRESHOLDS

FEWEST_WRITERS, FOLDS = 8, 4
LEAST_GAIN = 0.005  # in Cllr; less is noise


@dataclass(frozen=True)
class Refit:
    """Each pair is the network in force and the refitted one, on writers that the latter was not fitted on."""

    onnx: bytes
    cllr: tuple[float, float]
    forged_matched: tuple[float, float]

    @property
    def better(self) -> bool:
        """Better odds, and not bought by passing forgeries: no more than before, or than 1%."""
        return self.cllr[1] < self.cllr[0] - LEAST_GAIN and self.forged_matched[1] <= max(self.forged_matched[0], 0.01)


def refit(hands: Sequence[Hand], current: Network) -> Refit:
    usable = [hand for hand in hands if len(hand.genuine) >= 3 and hand.forged]
    if len(usable) < FEWEST_WRITERS:
        raise InkgateError(
            f"It takes {FEWEST_WRITERS} writers with 3 genuine signatures and a forgery each, not {len(usable)}"
        )
    cases = draw_cases([*usable, *(hand for hand in hands if not hand.forged)], FITTED_COUNTS)
    held_back = np.empty(len(cases.truth))
    for fold in range(FOLDS):
        chosen = cases.writer % FOLDS == fold
        held_back[chosen] = fit_cases(cases.where(~chosen))(cases.features[chosen])
    genuine = cases.truth == GENUINE
    forged = ~genuine & (cases.truth != STRANGER)
    before, after = (
        (cllr(scores[genuine], scores[forged]), float(np.mean(scores[forged] >= THRESHOLDS.match)))
        for scores in (odds_by(current, cases.features), cautious(held_back, cases.features))
    )
    return Refit(fit_cases(cases).to_onnx(), (before[0], after[0]), (before[1], after[1]))
