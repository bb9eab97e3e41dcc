"""Labelled comparisons, drawn from writers' signatures, to fit or to measure the decision network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from edge.arrays import Array, Mask
from edge.fitting.decision import DecisionNetwork, fit_decision
from edge.judges.signature.evidence import FEATURES, Profile, compare
from edge.judges.signature.traits import Traits

GENUINE, FORGED, STRANGER = range(3)
# How many references the draws for fitting have: one network serves them all.
FITTED_COUNTS = (1, 1, 1, 2, 2, 3, 3, 5, 5, 5, 7)
STRANGER_SHARE = 0.1


@dataclass
class Hand:
    """One writer. `questioned[i]` is `genuine[i]` as it is checked, which may be in another pen."""

    genuine: list[Traits] = field(default_factory=list)
    questioned: list[Traits] = field(default_factory=list)
    forged: list[Traits] = field(default_factory=list)


@dataclass(frozen=True)
class Cases:
    features: Array  # (N, len(FEATURES))
    truth: Array  # GENUINE, FORGED or STRANGER
    writer: Array
    references: Array  # how many

    def where(self, chosen: Mask) -> "Cases":
        return Cases(self.features[chosen], self.truth[chosen], self.writer[chosen], self.references[chosen])


def draw_cases(hands: Sequence[Hand], counts: Iterable[int], seed: int = 0) -> Cases:
    """For each writer and count: that many references, and every other signature of theirs checked against them."""
    rng, rows, counts = np.random.default_rng(seed), [], list(counts)
    for writer, hand in enumerate(hands):
        comparer = cache(compare)
        others = [other for other in hands if other is not hand and other.questioned]
        strangers = [others[index].questioned[0] for index in rng.permutation(len(others))[:3]]
        # References come from a few signatures, so that most comparisons are used again.
        pool = rng.permutation(len(hand.genuine))[: max(counts) + 1]
        for count in (count for count in counts if count < len(pool)):
            chosen = rng.choice(pool, count, replace=False)
            profile = Profile([hand.genuine[index] for index in chosen], comparer)
            honest = [traits for index, traits in enumerate(hand.questioned) if index not in chosen]
            for truth, group in ((GENUINE, honest), (FORGED, hand.forged), (STRANGER, strangers)):
                rows += [(profile.evidence(traits)[0], truth, writer, count) for traits in group]
    features, truth_of, writer_of, references = ([row[column] for row in rows] for column in range(4))
    return Cases(
        np.array(features, np.float32).reshape(-1, len(FEATURES)), *map(np.array, (truth_of, writer_of, references))
    )


def case_weights(cases: Cases) -> Array:
    """Every writer counts alike, and strangers a little, so that they too score low."""
    _, group, sizes = np.unique(cases.writer * 3 + cases.truth, return_inverse=True, return_counts=True)
    return np.asarray(np.where(cases.truth == STRANGER, STRANGER_SHARE, 1) / sizes[group])


def _leash(feature: str) -> float:
    """How hard a feature's weights are held down. A few dozen writers cannot support much trust in the weak ones."""
    if feature.startswith(("descriptors", "references")):
        return 2 if feature.endswith(("references", "references: hesitancy", "crossings")) else 1
    return 300 if "spread" in feature else 10 if feature.startswith("size") else 40


def fit_cases(cases: Cases, decay: float = 5e-3) -> DecisionNetwork:
    decays = decay * np.array([_leash(feature) for feature in FEATURES])
    return fit_decision(cases.features, cases.truth == GENUINE, case_weights(cases), decay=decays)
