"""Fit the tables and decision network for rows of characters: `python -m models.training.characters.fit`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask
from edge.features.vlad import unit
from edge.fitting.decision import DecisionNetwork, fit_decision
from edge.fitting.measures import cllr, equal_error_rate
from edge.inference import SHIPPED
from edge.judges.characters.cells import key_of, with_styles
from edge.judges.characters.evidence import EVIDENCE, Rows, evidence
from edge.judges.characters.judge import CharactersJudge
from edge.judges.writers.tables import save_tables
from models.training.characters import features
from models.training.characters.features import AND, FIRST_HALF, MADE_UP, Samples
from models.training.checksums import write_checksums

FOLDS = 3
NEAREST, DRAWN = 6, 6  # strangers for each query: those most like it, and any others
CAUTION = 2.0  # the nearest strangers weigh this much more than their number
BOUND = 5
# The weight of each kind of trial. An unseen character is one that the tables were fitted without.
CONDITIONS = {"and": 1, "hanzi": 0.6, "hanzi, unseen": 0.25, "and, one end": 0.25, "made up": 0.1}


class Trials(NamedTuple):
    """Each query has its own writer first, then NEAREST and DRAWN strangers."""

    evidence: Array  # (Q, 13, F)
    weights: Array  # (Q, 13)
    condition: Array  # (Q,)
    other_pen: Array


def _sheets(labels: Array, chosen: Mask, other_pen: bool) -> dict[int, dict[int, list[int]]]:
    sheets: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in np.flatnonzero(chosen & (labels["other_pen"] == other_pen)):
        sheets[labels["writer"][index]][labels["sheet"][index]].append(int(index))
    return sheets


def _search(cells: Array, labels: Array, chosen: Mask, enrolled: list[int], name: str, rng: Generator) -> Trials:
    """Enrol these sheets of each writer, and ask about their other sheets."""
    clean, changed = (_sheets(labels, chosen, other_pen) for other_pen in (False, True))
    most = 4 if name.startswith("and") else 8
    gallery = {w: cells[own] for w, s in clean.items() if (own := [i for at in enrolled for i in s.get(at, [])[:most]])}
    rows, writers, found = list(gallery.values()), list(gallery), []
    keys = unit(np.array([key_of(row) for row in rows], np.float32))
    for at, writer in enumerate(writers):
        for other_pen, sheets in enumerate((clean, changed)):
            for sheet in [sheet for sheet in sheets[writer] if sheet not in enrolled][: 3 - 2 * other_pen]:
                query = cells[sheets[writer][sheet][:most]]
                if most > 4 and len(query) > 1 and rng.random() < 0.3:
                    query = rng.permutation(query)[: rng.integers(1, len(query))]
                order = np.argsort(-keys @ key_of(query))
                order = order[order != at]
                strangers = np.r_[order[:NEAREST], rng.choice(order[NEAREST:], DRAWN)]
                weights = np.r_[len(order), [CAUTION] * NEAREST, [(len(order) - NEAREST) / DRAWN] * DRAWN] / len(order)
                table = evidence(Rows.of([query]), Rows.of([rows[index] for index in (at, *strangers)]))
                found.append((table, weights, list(CONDITIONS).index(name), other_pen))
    return Trials(*map(np.array, zip(*found, strict=True)))


def _trials(seen: Samples, fitted: Mask, asked: dict[str, Mask], rounds: int, rng: Generator) -> Iterator[Trials]:
    axes, tables = features.discriminant(seen, fitted)
    for name, chosen in asked.items():
        cells, labels = with_styles(seen.cells[chosen], seen.components[chosen] @ axes, tables), seen.labels[chosen]
        glyphs = np.unique(labels["glyph"])
        if name.startswith("and"):
            for glyph, sheets in product(glyphs, ([0], [1], [0, 2])[:rounds]):
                yield _search(cells, labels, labels["glyph"] == glyph, sheets, name, rng)
            continue
        for turn in range(5 * rounds):
            row = rng.permutation(glyphs)[: rng.choice([1, 2, 3, 4, 4, 5, 8])]
            sheets = rng.permutation(labels["sheet"].max() + 1)[: 1 + (turn % 4 == 3)].tolist()
            yield _search(cells, labels, np.isin(labels["glyph"], row), sheets, name, rng)


def trials(seen: Samples, rng: Generator) -> Trials:
    """Each is described by a discriminant that has not seen its writers."""
    fold, glyph, parts = seen.labels["writer"] % FOLDS, seen.labels["glyph"], list[Trials]()
    word, hanzi = glyph == AND, (glyph > AND) & (glyph < FIRST_HALF)
    for k in range(FOLDS):
        parts += _trials(seen, fold != k, {"and": word & (fold == k), "hanzi": hanzi & (fold == k)}, 3, rng)
    hidden = hanzi & (glyph % 2 == 1)
    unseen = {
        "hanzi, unseen": hidden & (fold == 0),
        "and, one end": (glyph >= FIRST_HALF) & (glyph < MADE_UP),
        "made up": glyph >= MADE_UP,
    }
    parts += _trials(seen, (fold != 0) & ~hidden, unseen, 2, rng)
    parts += _trials(seen, word, {"hanzi, unseen": hanzi}, 1, rng)
    return Trials(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def decide(found: Trials, columns: Array, every: int = 1) -> DecisionNetwork:
    share = np.array(list(CONDITIONS.values())) / np.bincount(found.condition)
    weights = (found.weights * share[found.condition, None])[::every]
    same = np.broadcast_to(np.arange(weights.shape[1]) == 0, weights.shape).ravel()
    table = found.evidence[::every, :, columns].reshape(len(same), -1)
    return fit_decision(table, same, weights.ravel(), decay=1e-4, bound=BOUND)


def report(found: Trials, ratios: Array) -> None:
    limits = CharactersJudge.thresholds
    for index, name in enumerate(CONDITIONS):
        for other_pen in np.unique(found.other_pen[found.condition == index]):
            chosen = (found.condition == index) & (found.other_pen == other_pen)
            same, other = ratios[chosen, 0], ratios[chosen, 1:]
            weights = found.weights[chosen, 1:] / np.r_[[CAUTION] * NEAREST, [1] * DRAWN]
            fair = np.random.default_rng(0).choice(other.ravel(), 50_000, p=weights.ravel() / weights.sum())
            print(
                f"{name}{', another pen' if other_pen else ''}: first {np.mean(same > other.max(1)):.1%},",
                f"EER {equal_error_rate(same, fair):.1%}, Cllr {cllr(same, fair):.3f};",
                f"matched {np.mean(same >= limits.match):.1%} / {np.mean(fair >= limits.match):.1%},",
                f"suspect {np.mean(same <= limits.suspect):.1%} / {np.mean(fair <= limits.suspect):.1%}",
            )


def ablate(found: Trials) -> None:
    """How often the writer comes first, with parts of the evidence."""
    paper = np.arange(EVIDENCE.index("direction index"), EVIDENCE.index("familiarity"))
    learned = np.setdiff1d(np.arange(len(EVIDENCE)), paper[:4])
    for name, columns in (("Wigner, direction index and moments", paper), ("Learned styles", learned)):
        ratios = decide(found, columns, 3)(found.evidence[..., columns])
        first = ratios[:, 0] > ratios[:, 1:].max(1)
        shares = (
            f"{c} {first[(found.condition == at) & (found.other_pen == 0)].mean():.1%}"
            for at, c in enumerate(CONDITIONS)
        )
        print(f"{name} alone, first:", "; ".join(shares))


def main() -> None:
    rng, found = np.random.default_rng(0), list(features.characters())
    tables = features.codebooks([mask for _, mask in found]) | features.fixed_patterns(rng)
    seen = features.samples([*found, *features.unfamiliar(found, rng)], tables, rng)
    axes, usual = features.discriminant(seen, np.ones(len(seen.labels), bool))
    save_tables("characters", tables | usual | {"projection": features.projection(seen, axes)})
    write_checksums()
    asked = trials(seen, np.random.default_rng(1))
    network = decide(asked, np.arange(len(EVIDENCE)))
    (SHIPPED / "characters-decision.onnx").write_bytes(network.to_onnx())
    write_checksums()
    report(asked, network(asked.evidence))
    ablate(asked)


if __name__ == "__main__":
    main()
