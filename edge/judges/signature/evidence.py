"""The decision network's input: each distance to the references, beside the same distance among them."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from edge.arrays import Array
from edge.features.signature_measures import CROSSINGS, INK_LENGTH
from edge.hopfield.local_recall import not_recalled
from edge.hopfield.recall import recall
from edge.judges.signature.distances import DISTANCES, CellPairs, pair
from edge.judges.signature.traits import Traits, tables

FEATURES = (
    *(f"{name}: distance" for name in DISTANCES),
    *(f"{name}: spread of references" for name in DISTANCES),
    "descriptors: nearest reference",
    "descriptors: hesitancy",
    "descriptors: rarity",
    "local hopfield: not recalled",
    "local hopfield: spread of references",
    "hopfield: moved",
    "hopfield: share of references",
    "size: larger",
    "references: hesitancy",
    "references: rarity",
    "references: crossings",
    "references: ink length",
    "references: several days",
    "references: few",
)
# A spread is partly chance, so a distance is first set against this much of it.
LEANING = 0.6
# Distances count as at least this share of the usual one, or near-identical references would make honest
# signatures look far off.
NEAREST = 0.4
# The more references, the nearer the best of them is by chance alone: by about these powers of their number.
NEAREST_BY_CHANCE = 0.12
RECALLED_BY_CHANCE = 0.35
USUAL_NOT_RECALLED = 1.75  # by one reference, as a multiple of the usual descriptor distance
RECALLED_RANGE = (-0.2, 0.5)  # of the share of an outline that stems from the references
OUTLINE_CREDIT = 1.2  # in usual distances, for the whole outline
HESITANCY_RANGE = 4  # of the descriptor network's logit
# Beyond this log ratio, about 1.75 times, a wrong dpi tag is likelier than a hand that wrote so much larger or smaller.
PLAUSIBLE_SIZE = 0.56
SIZE_RANGE = 0.25  # of that log ratio
MOST_SMALLER = -0.05  # honest signatures shrink to fit a form, so smaller still says no more
SHRINKAGE = 0.7  # a spread is trusted as if this many more references had shown nothing


def _relative(distances: Array, usual: Array | float) -> Array:
    """Logs of distances, with 0 for those between two signatures of a typical hand."""
    return np.asarray(np.log(np.maximum(distances / usual, NEAREST)))


def _not_recalled(signature: Traits, references: Sequence[Traits], partners: Sequence[Array]) -> float:
    """How much of the signature the references' cells cannot give back, as if there were one reference."""
    paired = [reference.cells.descriptor[cells] for reference, cells in zip(references, partners, strict=True)]
    missed = signature.cells.weight @ not_recalled(signature.cells.descriptor, np.stack(paired, axis=1))
    return float(missed * len(references) ** RECALLED_BY_CHANCE / USUAL_NOT_RECALLED)


def outline_recalled(features: Array) -> Array:
    """For each row of FEATURES, the share of the outline that stems from the references. Forgers get that right."""
    return features[..., FEATURES.index("hopfield: share of references")].clip(*RECALLED_RANGE)


def strangeness(features: Array) -> Array:
    """For each row of FEATURES, how unrelated the signature is to the references.

    It is the distance to the nearest of them, as a multiple of the usual one, less a credit for the outline.
    """
    nearest = features[:, FEATURES.index("descriptors: nearest reference")]
    spread = features[:, FEATURES.index("descriptors: spread of references")]
    return np.exp(nearest + LEANING * spread) - OUTLINE_CREDIT * outline_recalled(features)


class Profile:
    """One person's references, given on so many different `days`, and how much they differ among themselves."""

    def __init__(
        self, references: Sequence[Traits], days: int = 1, pairer: Callable[[Traits, Traits], CellPairs] = pair
    ) -> None:
        self.references = references
        self.patterns = np.array([reference.pattern for reference in references])
        self._pair = pairer
        self._usual = tables()["usual"]
        count = len(references)
        self.among = np.zeros((count, count, len(DISTANCES)))
        partners = {}
        for one, other in combinations(range(count), 2):
            pairing = pairer(references[one], references[other])
            self.among[one, other] = self.among[other, one] = pairing.distances
            partners[one, other] = pairing.partners
            partners[other, one] = pairing.partners_back

        # A spread from few pairs says little, so it is shrunk towards saying nothing.
        trust = (count - 1) / (count - 1 + SHRINKAGE)
        mean_distances = self.among.sum((0, 1)) / max(count * (count - 1), 1)
        self._spread = trust * _relative(mean_distances, self._usual)
        self._recall_spread = trust * float(_relative(self._mutual_recall(partners), self._usual[0]))
        self._hesitancy = float(np.mean([reference.hesitancy for reference in references]))
        self._sizes = [reference.size for reference in references if math.isfinite(reference.size)]
        # A slow, a common or a simple signature is easier to imitate, so the same likeness says less.
        self._character = [
            math.tanh(self._hesitancy / HESITANCY_RANGE),
            np.mean([reference.rarity for reference in references]),
            np.mean([reference.measures[CROSSINGS] for reference in references]),
            np.mean([reference.measures[INK_LENGTH] for reference in references]),
            1 - 1 / days,
            1 / count,
        ]

    def _mutual_recall(self, partners: dict[tuple[int, int], Array]) -> Array:
        """The mean share of a reference that the others cannot give back; 0 if there are no others."""
        missed = []
        for own, reference in enumerate(self.references):
            others = [index for index in range(len(self.references)) if index != own]
            if others:
                memory = [self.references[index] for index in others]
                missed.append(_not_recalled(reference, memory, [partners[own, index] for index in others]))
        return np.array(np.mean(missed or 0))

    def _larger(self, size: float) -> float:
        """Forgers tend to write larger. Zero, like the usual size, where a dpi is unknown or implausible."""
        change = size - np.median(self._sizes) if self._sizes else math.nan
        return math.tanh(max(change, MOST_SMALLER) / SIZE_RANGE) if abs(change) < PLAUSIBLE_SIZE else 0

    def costs(self, questioned: Traits) -> Array:
        """For each questioned cell, how badly even the best of the references matches it."""
        return np.asarray(np.min([self._pair(questioned, reference).costs for reference in self.references], axis=0))

    def evidence(self, questioned: Traits) -> tuple[Array, Array]:
        """The FEATURES of a questioned signature, and its descriptor distance to each reference."""
        pairings = [self._pair(questioned, reference) for reference in self.references]
        distances = np.array([pairing.distances for pairing in pairings])
        nearest = distances[:, 0].min() * len(pairings) ** NEAREST_BY_CHANCE
        missed = np.array(_not_recalled(questioned, self.references, [pairing.partners for pairing in pairings]))
        features = [
            *(_relative(distances.mean(0), self._usual) - LEANING * self._spread),
            *self._spread,
            _relative(nearest, self._usual[0]) - LEANING * self._spread[0],
            math.tanh((questioned.hesitancy - self._hesitancy) / HESITANCY_RANGE),
            questioned.rarity,
            _relative(missed, self._usual[0]) - LEANING * self._recall_spread,
            self._recall_spread,
            *recall(questioned.pattern, self.patterns, tables()["background"]),
            self._larger(questioned.size),
            *self._character,
        ]
        return np.array(features, np.float32), distances[:, 0]
