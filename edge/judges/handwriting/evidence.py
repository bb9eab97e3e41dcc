"""Compute the differences between two hands, as the decision network takes them."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Array
from edge.features.hand_measures import MEASURES
from edge.features.vlad import unit
from edge.judges.handwriting.hand import STYLE_LENGTHS

TRAITS = (*MEASURES, "junctions")
STYLE_EVIDENCE = (
    *(f"{style} {measure}" for style in STYLE_LENGTHS for measure in ("cosine", "distance")),
    "less text",
    "more text",
)
FULL_PAGE = 30_000  # points of outline; more text than this adds no confidence
LEAST_DISTANCE = 0.02  # share of two styles' squared lengths; it keeps the log finite for a copy


class Profiles(NamedTuple):
    """N hands, each from one page or pooled from several."""

    amounts: Array
    """(N,), in points of outline."""
    measures: Array
    """(N, measures)."""
    junctions: Array
    """(N, clusters)."""
    styles: list[Array]
    """For each style, (N, its length)."""

    @classmethod
    def of(cls, hands: Array) -> Profiles:
        """Unpack N HAND records."""
        styles = []
        for index, style in enumerate(STYLE_LENGTHS):
            directions = unit(hands[style].astype(np.float32))
            styles.append(directions * hands["lengths"][:, [index]])
        return cls(hands["amount"], hands["measures"], hands["junctions"].astype(np.float32), styles)

    def pooled(self, counts: list[int]) -> Profiles:
        """Return one profile for each run of `counts` pages. Pages weigh by their amount of text."""
        runs = np.arange(len(counts))
        belongs = np.repeat(runs, counts) == runs[:, None]
        weights = belongs * self.amounts
        amounts = weights.sum(1)
        weights /= amounts[:, None]
        styles = [weights @ vectors for vectors in self.styles]
        return Profiles(amounts, weights @ self.measures, weights @ self.junctions, styles)


def trait_differences(one: Profiles, other: Profiles) -> Array:
    """Return (N, M, traits): how far each of N hands is from each of M, in the order of TRAITS."""
    of_measures = np.abs(one.measures[:, None] - other.measures)
    root_differences = np.sqrt(one.junctions)[:, None] - np.sqrt(other.junctions)
    of_junctions = np.linalg.norm(root_differences, axis=2, keepdims=True)
    return np.concatenate([of_measures, of_junctions], axis=2)


def style_evidence(one: Profiles, other: Profiles) -> Array:
    """Return (N, M, 8): how the styles of N hands compare with those of M, in the order of STYLE_EVIDENCE.

    In a script that the tables have not seen, all hands share a direction. That raises the cosines, but
    leaves the distances.
    """
    columns = []
    for ours, theirs in zip(one.styles, other.styles, strict=True):
        products = ours @ theirs.T
        our_squares = (ours**2).sum(1)[:, None]
        their_squares = (theirs**2).sum(1)
        both_squares = our_squares + their_squares
        squared_distances = np.maximum(both_squares - 2 * products, LEAST_DISTANCE * both_squares)
        columns.append(products / np.sqrt(our_squares * their_squares + 1e-12))
        columns.append(np.log(squared_distances + 1e-9))

    our_amounts = np.log(np.minimum(one.amounts, FULL_PAGE))[:, None]
    their_amounts = np.log(np.minimum(other.amounts, FULL_PAGE))
    columns.append(np.minimum(our_amounts, their_amounts))
    columns.append(np.maximum(our_amounts, their_amounts))
    return np.stack(columns, axis=2)


def network_input(styles: Array, differences: Array, selected: Array) -> Array:
    """Join `style_evidence` and the `selected` columns of `trait_differences` into the network's input."""
    return np.concatenate([styles, np.sqrt(differences[..., selected])], axis=-1).astype(np.float32)
