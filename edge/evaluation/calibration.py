"""Refit the decision network on a site's own scans, and find out whether that helps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.errors import InkgateError
from edge.evaluation.cases import FORGED, GENUINE, Hand, Trials, draw_cases
from edge.evaluation.fit import FITTED_DRAWS, fit_cases, held_back_odds, rates_reached
from edge.fitting.measures import cllr
from edge.inference import Network, shipped
from edge.judges.signature.caution import odds_by
from edge.judges.signature.rates import RateTable

FEWEST_WRITERS = 8
FEWEST_GENUINE = 3  # of each writer
LEAST_GAIN = 0.005  # in Cllr; less is noise
TOLERATED = 0.011  # the share of forgeries that the default strictness lets pass, and a little for rounding


class Performance(NamedTuple):
    """How good a decision network's odds are."""

    cllr: float
    forged_matched: float
    """A share, at the default strictness."""


@dataclass(frozen=True)
class Refit:
    """A refitted network, and how it does on writers that it was not fitted on."""

    onnx: bytes
    in_force: Performance
    refitted: Performance

    @property
    def better(self) -> bool:
        """Whether its odds are better, and that is not bought by passing forgeries."""
        has_gained = self.refitted.cllr < self.in_force.cllr - LEAST_GAIN
        return has_gained and self.refitted.forged_matched <= max(self.in_force.forged_matched, TOLERATED)


def _performance(cases: Trials, odds: Array, table: RateTable) -> Performance:
    forged = odds[cases.truth == FORGED]
    return Performance(cllr(odds[cases.truth == GENUINE], forged), float(np.mean(forged > table.thresholds().match)))


def refit(hands: Sequence[Hand], in_force: Network) -> Refit:
    """Fit a network to these writers, and compare it with the one in force.

    Raises InkgateError if there are too few writers with forgeries.
    """
    usable = [hand for hand in hands if len(hand.genuine) >= FEWEST_GENUINE and hand.forged]
    if len(usable) < FEWEST_WRITERS:
        raise InkgateError(
            f"It takes {FEWEST_WRITERS} writers with {FEWEST_GENUINE} genuine signatures and a forgery each, "
            f"not {len(usable)}"
        )
    cases = draw_cases([*usable, *(hand for hand in hands if not hand.forged)], FITTED_DRAWS)
    odds = held_back_odds(cases)
    table = rates_reached(cases, odds).backed_by(
        RateTable.of(shipped("signature-decision")),
        honest=sum(len(hand.genuine) for hand in hands),
        forged=sum(len(hand.forged) for hand in usable),
    )
    return Refit(
        fit_cases(cases).to_onnx(table.as_metadata()),
        _performance(cases, odds_by(in_force, cases.features), RateTable.of(in_force)),
        _performance(cases, odds, table),
    )
