"""Odds are learnt on other people's signatures. Where those say little about a person, a share is withheld."""

import numpy as np

from edge.arrays import Array
from edge.inference import Network
from edge.judges.signature.evidence import FEATURES

# Each cause has the feature that shows it, the values at which the caution begins and is full, and the share withheld.
ONE_REFERENCE = "references: few", (0.4, 1.0), 0.2
SIMPLE = "references: ink length", (2.15, 1.75), 0.25  # the log of the strokes' length over the signature's spread
UNFAMILIAR = "references: rarity", (2.0, 4.0), 0.4  # in standard deviations of the training signatures


def kept_share(features: Array) -> Array:
    """For each row of FEATURES, the share of the log odds that stands."""
    kept = np.ones(len(features))
    for feature, (begins, full), withheld in (ONE_REFERENCE, SIMPLE, UNFAMILIAR):
        degree = (features[:, FEATURES.index(feature)] - begins) / (full - begins)
        kept *= 1 - withheld * degree.clip(0, 1)
    return kept


def odds_by(network: Network, features: Array) -> Array:
    """The log10 likelihood ratio for each row of FEATURES."""
    return np.asarray(kept_share(features) * network(features)[0])
