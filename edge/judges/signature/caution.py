"""From the decision network's output to the odds that are stated.

The network is fitted on other people's signatures. Where those say little about a person, a share is withheld.
"""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.inference import Network
from edge.judges.signature.evidence import FEATURES, strangeness


class Caution(NamedTuple):
    """A cause for caution, which grows evenly between two values of a feature."""

    feature: str
    begins: float
    full: float
    withheld: float
    """The share of the log odds, at full caution."""


CAUTIONS = (
    Caution("references: few", begins=0.4, full=1, withheld=0.2),  # one over their number
    Caution("references: ink length", begins=2.15, full=1.75, withheld=0.25),  # a short or simple signature
    Caution("references: rarity", begins=2, full=4, withheld=0.4),  # one unlike all that was trained on
)
# The network knows forgeries, which resemble the references. With few references it is too unsure of a signature that
# does not resemble them at all. Between these values of `strangeness`, the odds therefore fall by a further step.
WHOLLY_DIFFERENT = (1.5, 1.85)  # 98% of honest `train` signatures stay below, and 85% of strangers' lie above
WHOLLY_DIFFERENT_STEP = 1  # in log10 odds; it is divided by the number of references


def kept_share(features: Array) -> Array:
    """For each row of FEATURES, the share of the log odds that stands."""
    kept = np.ones(len(features))
    for caution in CAUTIONS:
        values = features[:, FEATURES.index(caution.feature)]
        degree = (values - caution.begins) / (caution.full - caution.begins)
        kept *= 1 - caution.withheld * degree.clip(0, 1)
    return kept


def stated_odds(fitted: Array, features: Array) -> Array:
    """The log10 likelihood ratio for each row of FEATURES, given what a decision network made of it."""
    full_step = WHOLLY_DIFFERENT_STEP * features[:, FEATURES.index("references: few")]
    step = full_step * np.interp(strangeness(features), WHOLLY_DIFFERENT, (0, 1))
    return np.asarray(kept_share(features) * fitted - step)


def odds_by(network: Network, features: Array) -> Array:
    """The log10 likelihood ratio for each row of FEATURES."""
    return stated_odds(network(features)[0], features)
