"""From the error rates that a site accepts to thresholds on the odds.

A decision network carries, in its metadata, the odds at which each rate was reached by writers it was not fitted on.
"""

import json
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from edge.arrays import Array
from edge.inference import Network
from edge.judges.odds import Thresholds
from edge.strictness import DEFAULT_STRICTNESS, Strictness

METADATA_KEY = "thresholds"
FORGERIES_PER_THOUSAND = np.array([1, 2, 5, 10, 20, 50, 100])
ID_CHECKS_PER_HUNDRED = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20])
WEAKEST_ODDS = 0.3  # however lenient the choice, odds that say nothing either way neither pass nor accuse
FEWEST_ERRORS = 3  # a rate counts as measured where there were signatures enough to expect this many errors


class RateTable(NamedTuple):
    """Thresholds in log10 odds."""

    match: list[float]
    """For each of FORGERIES_PER_THOUSAND."""
    suspect: list[float]
    """For each of ID_CHECKS_PER_HUNDRED."""

    @classmethod
    def measured(cls, honest: Array, honest_weights: Array, forged: Array, forged_weights: Array) -> Self:
        """From the weighted odds of honest and of forged signatures."""
        match = np.quantile(forged, 1 - FORGERIES_PER_THOUSAND / 1000, weights=forged_weights, method="inverted_cdf")
        suspect = np.quantile(honest, ID_CHECKS_PER_HUNDRED / 100, weights=honest_weights, method="inverted_cdf")
        return cls(match.round(3).tolist(), suspect.round(3).tolist())

    @classmethod
    def of(cls, network: Network) -> Self:
        """Read the table that a decision network carries."""
        return cls(**json.loads(network.metadata[METADATA_KEY]))

    def as_metadata(self) -> dict[str, str]:
        """The table as a decision network carries it."""
        return {METADATA_KEY: json.dumps(self._asdict())}

    def backed_by(self, general: RateTable, honest: int, forged: int) -> RateTable:
        """This table, from so many signatures, but no laxer than `general` at rates too rare for them to show."""
        too_few_forged = forged * FORGERIES_PER_THOUSAND / 1000 < FEWEST_ERRORS
        too_few_honest = honest * ID_CHECKS_PER_HUNDRED / 100 < FEWEST_ERRORS
        match = np.where(too_few_forged, np.maximum(self.match, general.match), self.match)
        suspect = np.where(too_few_honest, np.minimum(self.suspect, general.suspect), self.suspect)
        return RateTable(match.tolist(), suspect.tolist())

    def thresholds(self, strictness: Strictness = DEFAULT_STRICTNESS) -> Thresholds:
        """The thresholds that make the errors which `strictness` allows."""
        forgeries = strictness.forgeries_per_thousand or DEFAULT_STRICTNESS.forgeries_per_thousand
        # Under "never red" a misfit is still told from a doubt, as by default. It is only kept from being red.
        id_checks = strictness.id_checks_per_hundred or DEFAULT_STRICTNESS.id_checks_per_hundred
        assert forgeries and id_checks
        match = np.interp(np.log(forgeries), np.log(FORGERIES_PER_THOUSAND), self.match)
        suspect = np.interp(np.log(id_checks), np.log(ID_CHECKS_PER_HUNDRED), self.suspect)
        return Thresholds(match=max(float(match), WEAKEST_ODDS), suspect=min(float(suspect), -WEAKEST_ODDS))


@lru_cache(maxsize=16)
def thresholds_for(network: Network, strictness: Strictness = DEFAULT_STRICTNESS) -> Thresholds:
    """The thresholds at which this network makes the errors that `strictness` allows."""
    return RateTable.of(network).thresholds(strictness)
