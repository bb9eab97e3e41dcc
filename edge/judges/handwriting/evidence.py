"""The differences between two hands, as the decision network takes them."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.arrays import Array
from edge.features.hand_measures import MEASURES
from edge.features.vlad import unit
from edge.judges.handwriting.hand import STYLES, Spots

TRAITS = (*MEASURES, "junctions")
FULL_PAGE = 30_000  # points of outline; more text than this adds no confidence
COPIED = 0.25  # of a page's anchors; on `train`, copies show 0.3 and more, and a hand's other pages under 0.1


class Profiles(NamedTuple):
    """N hands, each from one page or pooled from several."""

    amounts: Array
    measures: Array
    junctions: Array
    styles: list[Array]

    @classmethod
    def of(cls, hands: Array) -> Profiles:
        styles = [unit(hands[s].astype(np.float32)) * hands["lengths"][:, [i]] for i, s in enumerate(STYLES)]
        return cls(hands["amount"], hands["measures"], hands["junctions"].astype(np.float32), styles)

    def pooled(self, counts: list[int]) -> Profiles:
        """One profile for each run of `counts` pages, which weigh by their amount of text."""
        weights = (np.repeat(np.arange(len(counts)), counts) == np.arange(len(counts))[:, None]) * self.amounts
        amounts = weights.sum(1)
        weights /= amounts[:, None]
        return Profiles(amounts, weights @ self.measures, weights @ self.junctions, [weights @ s for s in self.styles])


def trait_differences(one: Profiles, other: Profiles) -> Array:
    """(N, M, traits)."""
    junctions = np.linalg.norm(np.sqrt(one.junctions)[:, None] - np.sqrt(other.junctions), axis=2, keepdims=True)
    return np.concatenate([np.abs(one.measures[:, None] - other.measures), junctions], axis=2)


def style_evidence(one: Profiles, other: Profiles) -> Array:
    """(N, M, 8): each style's cosine and distance, and the smaller and the larger amount of text.

    In a script that the tables have not seen, all hands share a direction. That raises the cosines, but
    leaves the distances.
    """
    columns = []
    for ours, theirs in zip(one.styles, other.styles, strict=True):
        products, a, b = ours @ theirs.T, (ours**2).sum(1)[:, None], (theirs**2).sum(1)
        columns += [products / np.sqrt(a * b + 1e-12), np.log(np.maximum(a + b - 2 * products, 0.02 * (a + b)) + 1e-9)]
    amounts = np.log(np.minimum(one.amounts, FULL_PAGE))[:, None], np.log(np.minimum(other.amounts, FULL_PAGE))
    return np.stack([*columns, np.minimum(*amounts), np.maximum(*amounts)], axis=2)


def network_input(styles: Array, differences: Array, selected: Array) -> Array:
    return np.concatenate([styles, np.sqrt(differences[..., selected])], axis=-1).astype(np.float32)


def share_copied(spots: Spots, reference: Array) -> float:
    """The share of a reference's anchors that are found again in their old arrangement, at any turn and zoom."""
    nearest = (reference["anchors"].astype(np.float32) @ spots.descriptors.T).argmax(1)
    places = reference["places"].astype(np.float32)
    matrix, fits = cv2.estimateAffinePartial2D(places, spots.places[nearest], ransacReprojThreshold=3.5, maxIters=200)
    return 0 if matrix is None or np.linalg.det(matrix[:, :2]) < 0.3 else float(fits.mean())
