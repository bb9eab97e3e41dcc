"""Fit the handwriting tables and decision network: `python -m models.training.handwriting.fit`."""

import json
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask
from edge.fitting.decision import fit_decision
from edge.fitting.measures import informativeness
from edge.inference import SHIPPED
from edge.judges.handwriting.evidence import (
    STYLE_EVIDENCE,
    TRAITS,
    Profiles,
    network_input,
    style_evidence,
    trait_differences,
)
from edge.judges.handwriting.hand import with_styles
from edge.judges.handwriting.judge import HandwritingJudge
from edge.judges.writers.tables import save_tables
from models.training.checksums import write_checksums
from models.training.handwriting.features import (
    CORPORA,
    FEW_WORDS,
    OTHER_DAY,
    WHOLE,
    Views,
    describe_views,
    fit_codebooks,
    fit_whitening,
)
from models.training.handwriting.report import error_rates, separation

FOLDS = 3
SELECTED_TRAITS = 8
UNSEEN_SCRIPT_WEIGHT = 0.25  # of pairs that are judged by tables fitted on the other corpus alone
# The shares of pairs by different writers that are drawn.
DRAWN_OF_PAGES = 0.2
DRAWN_OF_EXCERPTS = 0.1
STYLE_DECAY = 2e-4
TRAIT_DECAY = 2e-3
USUAL_AND_RARE = (0.7, 0.98)  # quantiles of a trait's difference between one writer's pages, for the verdict's reason


class Pairs(NamedTuple):
    """P pairs of views of different pages."""

    styles: Array
    """(P, 8), from `style_evidence`."""
    differences: Array
    """(P, traits)."""
    same_writer: Mask
    one: Array
    """The LABELS record of the first view."""
    other: Array
    unseen_script: Mask


def _pairs_of(views: Views, left_out: Mask, unseen_script: bool, rng: Generator) -> Pairs:
    """Pair the `left_out` views, described by a whitening that is fitted on all others."""
    raw = {style: vectors[left_out] for style, vectors in views.raw_styles.items()}
    hands = with_styles(views.hands[left_out], raw, fit_whitening(views, ~left_out))
    profiles = Profiles.of(hands)
    labels = views.labels[left_out]

    same_writer = labels["writer"][:, None] == labels["writer"]
    is_page = labels["view"] <= OTHER_DAY
    chances = np.where(np.outer(is_page, is_page), DRAWN_OF_PAGES, DRAWN_OF_EXCERPTS)
    if unseen_script:
        chances /= FOLDS**2  # a whole corpus has that many times the pairs of a fold
    drawn = same_writer | (rng.random(chances.shape) < chances)
    drawn &= labels["page"][:, None] < labels["page"]
    drawn &= labels["corpus"][:, None] == labels["corpus"]
    one, other = np.nonzero(drawn)
    return Pairs(
        styles=style_evidence(profiles, profiles)[drawn],
        differences=trait_differences(profiles, profiles)[drawn],
        same_writer=same_writer[drawn],
        one=labels[one],
        other=labels[other],
        unseen_script=np.full(len(one), unseen_script),
    )


def draw_pairs(views: Views, rng: Generator) -> Pairs:
    """Draw the training pairs. Each is described by tables that have not seen its writers."""
    parts = []
    for fold in range(FOLDS):
        parts.append(_pairs_of(views, views.labels["writer"] % FOLDS == fold, unseen_script=False, rng=rng))
    for corpus in range(len(CORPORA)):
        parts.append(_pairs_of(views, views.labels["corpus"] == corpus, unseen_script=True, rng=rng))
    return Pairs(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def pair_weights(pairs: Pairs) -> Array:
    """Return weights under which each corpus counts alike, in each class."""
    groups = 4 * pairs.one["corpus"] + 2 * pairs.unseen_script + pairs.same_writer
    group_sizes = np.bincount(groups)[groups]
    return np.asarray(np.where(pairs.unseen_script, UNSEEN_SCRIPT_WEIGHT, 1) / group_sizes)


def print_error_rates(pairs: Pairs, ratios: Array) -> None:
    """Print the table of docs/handwriting.md."""
    lower_view, higher_view = np.sort([pairs.one["view"], pairs.other["view"]], axis=0)
    against_whole_page = ~pairs.unseen_script & (lower_view == WHOLE)
    conditions = {
        "whole pages": against_whole_page & (higher_view == WHOLE),
        "another pen and size": against_whole_page & (higher_view == OTHER_DAY),
        "a few words": against_whole_page & (higher_view == FEW_WORDS),
        "unseen script": pairs.unseen_script & (higher_view <= OTHER_DAY),
    }
    for index, corpus in enumerate(CORPORA):
        for name, in_condition in conditions.items():
            chosen = in_condition & (pairs.one["corpus"] == index)
            same = ratios[chosen & pairs.same_writer]
            other = ratios[chosen & ~pairs.same_writer]
            print(f"{corpus}, {name}: {error_rates(same, other, HandwritingJudge.thresholds)}")


def print_ablation(pairs: Pairs, features: Array) -> None:
    """Print what each family of features achieves alone, by networks that have not seen the pairs' writers."""
    amounts = [STYLE_EVIDENCE.index("less text"), STYLE_EVIDENCE.index("more text")]
    hinges = [STYLE_EVIDENCE.index("hinges cosine"), STYLE_EVIDENCE.index("hinges distance")]
    families = {
        "measures": [*amounts, *range(len(STYLE_EVIDENCE), features.shape[1])],
        "hinges": [*hinges, *amounts],
        "styles": list(range(len(STYLE_EVIDENCE))),
        "all": list(range(features.shape[1])),
    }
    even = (pairs.one["writer"] % 2 == 0) & (pairs.other["writer"] % 2 == 0)
    odd = (pairs.one["writer"] % 2 == 1) & (pairs.other["writer"] % 2 == 1)
    tested = (even | odd) & ~pairs.unseen_script
    weights = pair_weights(pairs)
    for name, columns in families.items():
        ratios = np.zeros(len(features))
        for fitted, held_out in ((even, odd), (odd, even)):
            network = fit_decision(features[fitted][:, columns], pairs.same_writer[fitted], weights[fitted])
            ratios[held_out] = network(features[held_out][:, columns])
        same = ratios[tested & pairs.same_writer]
        other = ratios[tested & ~pairs.same_writer]
        print(f"With {name}, all views: {separation(same, other)}")


def fit_network(pairs: Pairs) -> bytes:
    """Select the most informative traits, fit the decision network, print its figures, and return it as ONNX."""
    same = pairs.same_writer
    worth = np.array([informativeness(column[same], column[~same]) for column in pairs.differences.T])
    best_first = np.argsort(-worth)
    print("Informativeness:", ", ".join(f"{TRAITS[trait]} {worth[trait]:.2f}" for trait in best_first))
    selected = best_first[:SELECTED_TRAITS]

    features = network_input(pairs.styles, pairs.differences, selected)
    print_ablation(pairs, features)
    decay = np.array([STYLE_DECAY] * len(STYLE_EVIDENCE) + [TRAIT_DECAY] * SELECTED_TRAITS)
    network = fit_decision(features, same, pair_weights(pairs), decay=decay)
    print_error_rates(pairs, network(features))

    ranges = {}
    for trait in selected:
        ranges[TRAITS[trait]] = np.quantile(pairs.differences[same, trait], USUAL_AND_RARE).round(4).tolist()
    return network.to_onnx({"traits": json.dumps(ranges)})


def main() -> None:
    """Fit and save both model files."""
    rng = np.random.default_rng(0)
    codebooks = fit_codebooks()
    views = describe_views(codebooks, rng)
    all_views = np.ones(len(views.labels), bool)
    save_tables("handwriting", codebooks | fit_whitening(views, all_views))
    write_checksums()
    (SHIPPED / "handwriting-decision.onnx").write_bytes(fit_network(draw_pairs(views, rng)))
    write_checksums()


if __name__ == "__main__":
    main()
