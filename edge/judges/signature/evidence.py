"""The decision network's input: each distance to the references, beside the same distance among them."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.elastic import match
from edge.features.signature_measures import CROSSINGS, GROUPS
from edge.hopfield.recall import recall
from edge.inference import Network
from edge.judges.signature.traits import Traits, tables

MOST_REFERENCES = 12  # the newest are used
DISTANCES = ("descriptors", *GROUPS)
FEATURES = (
    *(f"{name}: distance" for name in DISTANCES),
    *(f"{name}: spread of references" for name in DISTANCES),
    "descriptors: nearest reference",
    "descriptors: best of each cell",
    "descriptors: hesitancy",
    "hopfield: moved",
    "hopfield: share of references",
    "size: larger",
    "references: hesitancy",
    "references: crossings",
    "references: few",
)
# Between two signatures of a typical hand.
_USUAL = np.array([0.27, *[0.9] * len(GROUPS)])
# A spread is partly chance, so a distance is first set against this much of it.
_LEANING = 0.7
_STARTS = np.cumsum([0, *GROUPS.values()])
# Beyond this, about 1.75 times, a wrong dpi tag is likelier than a hand that wrote so much larger or smaller.
_PLAUSIBLE_SIZE = 0.56
_CAUTION = 0.25  # the share of the evidence that is withheld when there is only one reference


class Comparison(NamedTuple):
    distances: Array  # one for each of DISTANCES
    cost: Array  # of each questioned cell


def compare(questioned: Traits, reference: Traits) -> Comparison:
    distance, cost = match(questioned.cells, reference.cells)
    apart = np.minimum(np.abs(questioned.measures - reference.measures) / tables()["scales"], 5)
    return Comparison(np.append(distance, np.add.reduceat(apart, _STARTS[:-1]) / np.diff(_STARTS)), cost)


def _log(distances: Array) -> Array:
    # The floor keeps near-identical references from making every honest signature look far off.
    return np.asarray(np.log(np.maximum(distances / _USUAL, 0.4)))


class Profile:
    """One person's references, and how much they differ among themselves."""

    def __init__(
        self, references: Sequence[Traits], comparer: Callable[[Traits, Traits], Comparison] = compare
    ) -> None:
        self.references, self._compare = references[-MOST_REFERENCES:], comparer
        count = len(self.references)
        self.among = np.zeros((count, count, len(DISTANCES)))
        for one, other in combinations(range(count), 2):
            self.among[one, other] = self.among[other, one] = comparer(
                self.references[one], self.references[other]
            ).distances
        # A spread from few pairs says little, so it is shrunk towards saying nothing.
        trust = (count - 1) / (count - 0.3)
        self._spread = trust * _log(self.among.sum((0, 1)) / max(count * (count - 1), 1))
        self._hesitancy = np.mean([reference.hesitancy for reference in self.references])
        self._crossings = np.mean([reference.measures[CROSSINGS] for reference in self.references])
        self.patterns = np.array([reference.pattern for reference in self.references])
        self._sizes = [reference.size for reference in self.references if np.isfinite(reference.size)]

    def _larger(self, size: float) -> float:
        """Forgers tend to write larger. Zero, like the usual size, where a dpi is unknown or implausible."""
        change = size - np.median(self._sizes) if self._sizes else np.nan
        return float(np.tanh(max(change, -0.05) / 0.25)) if abs(change) < _PLAUSIBLE_SIZE else 0

    def costs(self, questioned: Traits) -> Array:
        """For each questioned cell, how badly even the best of the references matches it."""
        return np.asarray(np.min([self._compare(questioned, r).cost for r in self.references], axis=0))

    def evidence(self, questioned: Traits) -> tuple[Array, Array]:
        """The FEATURES, and the descriptor distance to each reference."""
        comparisons = [self._compare(questioned, reference) for reference in self.references]
        distances = np.array([comparison.distances for comparison in comparisons])
        relative, nearest = (_log(d) - _LEANING * self._spread for d in (distances.mean(0), distances.min(0)))
        best_cells = np.min([comparison.cost for comparison in comparisons], axis=0) @ questioned.cells.weight
        # The best of many is nearer by chance alone.
        chance = np.log(len(comparisons))
        features = [
            *relative,
            *self._spread,
            nearest[0] + 0.12 * chance,
            np.log(max(best_cells / _USUAL[0], 0.25)) - _LEANING * self._spread[0] + 0.25 * chance,
            np.tanh((questioned.hesitancy - self._hesitancy) / 4),
            *recall(questioned.pattern, self.patterns, tables()["background"]),
            self._larger(questioned.size),
            # A slow or a simple signature is easier to imitate, so the same likeness says less.
            np.tanh(self._hesitancy / 4),
            self._crossings,
            1 / len(comparisons),
        ]
        return np.array(features, np.float32), distances[:, 0]


def cautious(log10_lr: Array, features: Array) -> Array:
    """One reference may be untypical, and nothing would show it; so it counts for less, either way."""
    return (1 - _CAUTION * features[:, -1] ** 2) * log10_lr


def odds_by(network: Network, features: Array) -> Array:
    """The log10 likelihood ratio for each row of FEATURES."""
    return cautious(network(features)[0], features)
