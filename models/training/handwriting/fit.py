"""Fit the handwriting tables and decision network: `python -m models.training.handwriting.fit`."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask
from edge.features.ink import cut
from edge.features.junctions import cluster
from edge.features.vlad import Codebook
from edge.fitting.decision import fit_decision
from edge.fitting.measures import cllr, equal_error_rate, informativeness
from edge.inference import SHIPPED
from edge.judges.handwriting import evidence
from edge.judges.handwriting.evidence import TRAITS, Profiles
from edge.judges.handwriting.hand import CELLS, JUNCTIONS, SHAPES, STYLES, bare_hand, raw_styles, read, with_styles
from edge.judges.handwriting.judge import FIRM, HandwritingJudge
from edge.judges.writers.lifting import extent
from edge.judges.writers.tables import Tables, save_tables
from models.training.checksums import write_checksums
from models.training.corpora import training_samples
from models.training.handwriting.scans import grey_of, mask_of, other_day

CORPORA = ("iam", "arabic")
FOLDS, COMMON, SELECTED = 3, 160, 8
UNSEEN_SCRIPT = 0.25  # the weight of pairs judged by tables that were fitted on the other corpus alone
LABELS = np.dtype([("corpus", int), ("writer", int), ("page", int), ("view", int)])
WHOLE, OTHER_DAY = 0, 1  # the other views are excerpts


class Views(NamedTuple):
    labels: Array
    hands: Array
    raw: dict[str, Array]


class Pairs(NamedTuple):
    styles: Array
    differences: Array
    same: Mask
    one: Array
    other: Array
    unseen_script: Mask


def pages() -> Iterator[tuple[int, int, Mask]]:
    for index, corpus in enumerate(CORPORA):
        for row, data in training_samples(corpus):
            mask = mask_of(grey_of(data))
            yield index, 1000 * index + int(row["writer"]), cut(mask, extent(mask, 8)).copy()


def codebooks() -> Tables:
    readings = [read(mask[:400]) for at, (corpus, _, mask) in enumerate(pages()) if corpus or at % 2]
    usable = [reading for reading in readings if reading]
    tables = {"junctions": cluster(np.vstack([reading.survey.junctions() for reading in usable]), JUNCTIONS)}
    for style in CELLS:
        tables |= Codebook.learnt(np.vstack([r.surroundings(style)[::20].copy() for r in usable]), SHAPES).tables(style)
    return tables


def _excerpt(mask: Mask, area: float, rng: Generator) -> Mask:
    """A window that covers about `area` pixels, and never more than most of the page."""
    height = min(max(round(area / mask.shape[1]), 150), len(mask))
    width = round(min(area / height, mask.shape[1] * (0.7 if height == len(mask) else 1)))
    top, left = rng.integers(len(mask) - height + 1), rng.integers(mask.shape[1] - width + 1)
    part = mask[top : top + height, left : left + width].copy()
    return other_day(part, rng) if part.any() and rng.random() < 0.5 else part


def views(tables: Tables, rng: Generator) -> Views:
    labels, hands, raws = [], [], []
    for page, (corpus, writer, mask) in enumerate(pages()):
        excerpts = (_excerpt(mask, area * rng.uniform(0.7, 1.4), rng) for area in (8e4, 2e5, 5e5))
        for view, seen in enumerate([mask, other_day(mask[:1000], rng), *excerpts]):
            if (reading := read(seen)) and len(reading.outline) > FIRM / 3:
                raw, spots = raw_styles(reading, tables)
                labels.append((corpus, writer, page, view))
                hands.append(bare_hand(reading, spots, tables, True))
                raws.append(raw)
    return Views(np.array(labels, LABELS), np.stack(hands), {s: np.array([raw[s] for raw in raws]) for s in STYLES})


def whitening(seen: Views, chosen: Mask) -> Tables:
    """Damp the directions in which one writer's pages vary most, and less so those in which all pages do."""
    chosen = chosen & (seen.hands["amount"] > 2500)
    tables, writers = {}, seen.labels["writer"][chosen]
    together = (writers[:, None] == writers).astype(np.float32)
    for style, raw in seen.raw.items():
        tables[f"{style}.centre"] = raw[chosen].mean(0)
        centred = raw[chosen] - tables[f"{style}.centre"]
        varying = centred - 0.6 * (together / together.sum(1, keepdims=True)) @ centred
        variances, mixes = np.linalg.eigh(varying @ varying.T)
        floor, variances, mixes = variances.sum() / 250, variances[-COMMON:], mixes[:, -COMMON:]
        damping = 1 - np.sqrt((floor + variances[0]) / (floor + variances))
        tables[f"{style}.common"] = (mixes * np.sqrt(damping / variances)).T @ varying
    return tables


def _pairs(seen: Views, fitted: Mask, left_out: Mask, unseen_script: bool, rng: Generator) -> Pairs:
    hands = with_styles(
        seen.hands[left_out], {s: raw[left_out] for s, raw in seen.raw.items()}, whitening(seen, fitted)
    )
    profiles, labels = Profiles.of(hands), seen.labels[left_out]
    same = labels["writer"][:, None] == labels["writer"]
    whole = np.outer(*[labels["view"] <= OTHER_DAY] * 2)
    drawn = same | (rng.random(same.shape) < np.where(whole, 0.2, 0.1) / (FOLDS**2 if unseen_script else 1))
    drawn &= (labels["page"][:, None] < labels["page"]) & (labels["corpus"][:, None] == labels["corpus"])
    one, other = np.nonzero(drawn)
    styles, differences = evidence.style_evidence(profiles, profiles), evidence.trait_differences(profiles, profiles)
    return Pairs(
        styles[drawn], differences[drawn], same[drawn], labels[one], labels[other], np.full(len(one), unseen_script)
    )


def pairs(seen: Views, rng: Generator) -> Pairs:
    """Each pair is described by tables that have not seen its writers."""
    fold, corpus = seen.labels["writer"] % FOLDS, seen.labels["corpus"]
    parts = [_pairs(seen, fold != k, fold == k, False, rng) for k in range(FOLDS)]
    parts += [_pairs(seen, corpus != k, corpus == k, True, rng) for k in range(len(CORPORA))]
    return Pairs(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def pair_weights(found: Pairs) -> Array:
    """Each corpus counts alike, in each class."""
    group = (found.one["corpus"] * 2 + found.unseen_script) * 2 + found.same
    return np.asarray(np.where(found.unseen_script, UNSEEN_SCRIPT, 1) / np.bincount(group)[group])


def report(found: Pairs, ratios: Array) -> None:
    views_, limits = np.sort([found.one["view"], found.other["view"]], axis=0), HandwritingJudge.thresholds
    seen, whole = ~found.unseen_script, views_[1] == WHOLE
    conditions = {
        "whole pages": seen & whole,
        "another pen and size": seen & (views_[0] == WHOLE) & (views_[1] == OTHER_DAY),
        "a few words": seen & (views_[0] == WHOLE) & (views_[1] == 2),
        "unseen script": ~seen & (views_[1] <= OTHER_DAY),
    }
    for index, corpus in enumerate(CORPORA):
        for name, chosen in conditions.items():
            same, other = (ratios[chosen & (found.one["corpus"] == index) & (found.same == k)] for k in (True, False))
            print(
                f"{corpus}, {name}: EER {equal_error_rate(same, other):.1%}, Cllr {cllr(same, other):.3f};",
                f"matched {np.mean(same >= limits.match):.1%} / {np.mean(other >= limits.match):.1%},",
                f"suspect {np.mean(same <= limits.suspect):.1%} / {np.mean(other <= limits.suspect):.1%}",
            )


def ablate(found: Pairs, features: Array) -> None:
    """What each family adds, by networks that have not seen the pairs' writers."""
    families = {"measures": np.r_[6 : features.shape[1]], "hinges": np.r_[0, 1, 6, 7], "styles": np.r_[:8]}
    halves = [(found.one["writer"] % 2 == k) & (found.other["writer"] % 2 == k) for k in range(2)]
    for name, columns in (families | {"all": np.r_[: features.shape[1]]}).items():
        ratios, tested = np.zeros(len(features)), (halves[0] | halves[1]) & ~found.unseen_script
        for fitted, other in (halves, halves[::-1]):
            network = fit_decision(features[fitted][:, columns], found.same[fitted], pair_weights(found)[fitted])
            ratios[other] = network(features[other][:, columns])
        same, different = ratios[tested & found.same], ratios[tested & ~found.same]
        print(f"With {name}, all views: EER {equal_error_rate(same, different):.1%}, Cllr {cllr(same, different):.3f}")


def decide(found: Pairs) -> bytes:
    same, differences = found.same, found.differences
    worth = np.array([informativeness(column[same], column[~same]) for column in differences.T])
    selected = np.argsort(-worth)[:SELECTED]
    print("Informativeness:", ", ".join(f"{TRAITS[at]} {worth[at]:.2f}" for at in np.argsort(-worth)))
    features = evidence.network_input(found.styles, differences, selected)
    ablate(found, features)
    network = fit_decision(features, same, pair_weights(found), decay=np.r_[[2e-4] * 8, [2e-3] * SELECTED])
    report(found, network(features))
    ranges = {TRAITS[at]: np.quantile(differences[same, at], [0.7, 0.98]).round(4).tolist() for at in selected}
    return network.to_onnx({"traits": json.dumps(ranges)})


def main() -> None:
    rng, tables = np.random.default_rng(0), codebooks()
    seen = views(tables, rng)
    save_tables("handwriting", tables | whitening(seen, np.ones(len(seen.labels), bool)))
    write_checksums()
    (SHIPPED / "handwriting-decision.onnx").write_bytes(decide(pairs(seen, rng)))
    write_checksums()


if __name__ == "__main__":
    main()
