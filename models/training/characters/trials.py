"""Enrol and search among the training writers, to gather the evidence that the decision network is fitted on."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from edge.arrays import Array, Mask
from edge.features.vlad import unit
from edge.judges.characters.cells import key_of, with_styles
from edge.judges.characters.evidence import Rows, evidence
from models.training.characters.features import AND, FIRST_HALF, MADE_UP, Samples, fit_discriminant

FOLDS = 3
NEAREST_STRANGERS = 6  # for each query: those most like it
DRAWN_STRANGERS = 6  # and any others
CAUTION = 2.0  # the nearest strangers weigh this much more than their number

# The weight of each kind of trial. An unseen character is one that the tables were fitted without.
CONDITIONS = {"and": 1, "hanzi": 0.6, "hanzi, unseen": 0.25, "and, one end": 0.25, "made up": 0.1}
REPEATED_WORD = ("and", "and, one end")  # in these, a row is one word several times
LONGEST_WORD_ROW = 4  # cells
LONGEST_MIXED_ROW = 8
MIXED_ROW_LENGTHS = (1, 2, 3, 4, 4, 5, 8)  # one is drawn for each search
ENROLLED_WORD_SHEETS = ([0], [1], [0, 2])  # for each round
SEARCHES_PER_ROUND = 5  # of mixed rows
SHORTENED_CHANCE = 0.3  # that a mixed row is asked about with some cells missing
QUERIES_AS_WRITTEN = 3  # sheets of each writer in a search
QUERIES_IN_OTHER_PEN = 1


class Trials(NamedTuple):
    """Q queries. Each is compared with its own writer first, then with the nearest and the drawn strangers."""

    evidence: Array
    """(Q, 13, F)."""
    weights: Array
    """(Q, 13)."""
    condition: Array
    """(Q,): an index into CONDITIONS."""
    other_pen: Mask


type CellsBySheet = dict[int, list[int]]


def _joined(parts: list[Trials]) -> Trials:
    return Trials(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _by_writer(labels: Array, chosen: Mask) -> dict[int, CellsBySheet]:
    writers: dict[int, CellsBySheet] = defaultdict(lambda: defaultdict(list))
    for index in np.flatnonzero(chosen):
        writers[labels["writer"][index]][labels["sheet"][index]].append(int(index))
    return writers


def _ask(query: Array, own: int, rows: list[Array], keys: Array, rng: Generator) -> tuple[Array, Array]:
    """Return the evidence and the weights of one query, whose writer enrolled `rows[own]`."""
    nearest_first = np.argsort(-keys @ key_of(query))
    strangers = nearest_first[nearest_first != own]
    nearest = strangers[:NEAREST_STRANGERS]
    others = strangers[NEAREST_STRANGERS:]
    drawn = rng.choice(others, DRAWN_STRANGERS)
    compared = Rows.of([rows[index] for index in (own, *nearest, *drawn)])
    # Each drawn stranger stands for a share of the others. The writer weighs as much as all strangers.
    weights = np.r_[len(strangers), [CAUTION] * NEAREST_STRANGERS, [len(others) / DRAWN_STRANGERS] * DRAWN_STRANGERS]
    return evidence(Rows.of([query]), compared), weights / len(strangers)


def _search(
    cells: Array, labels: Array, chosen: Mask, enrolled_sheets: list[int], condition: str, rng: Generator
) -> Iterator[Trials]:
    """Enrol some sheets of each writer's `chosen` cells, and yield a trial for some of their other sheets."""
    as_written = _by_writer(labels, chosen & ~labels["other_pen"])
    in_other_pen = _by_writer(labels, chosen & labels["other_pen"])
    is_mixed = condition not in REPEATED_WORD
    longest = LONGEST_MIXED_ROW if is_mixed else LONGEST_WORD_ROW

    gallery = {}
    for writer, sheets in as_written.items():
        indices = [index for sheet in enrolled_sheets for index in sheets.get(sheet, [])[:longest]]
        if indices:
            gallery[writer] = cells[indices]
    rows = list(gallery.values())
    keys = unit(np.array([key_of(row) for row in rows], np.float32))

    for own, writer in enumerate(gallery):
        for other_pen, sheets, count in (
            (False, as_written[writer], QUERIES_AS_WRITTEN),
            (True, in_other_pen[writer], QUERIES_IN_OTHER_PEN),
        ):
            asked_sheets = [sheet for sheet in sheets if sheet not in enrolled_sheets][:count]
            for sheet in asked_sheets:
                query = cells[sheets[sheet][:longest]]
                if is_mixed and len(query) > 1 and rng.random() < SHORTENED_CHANCE:
                    query = rng.permutation(query)[: rng.integers(1, len(query))]
                table, weights = _ask(query, own, rows, keys, rng)
                condition_number = list(CONDITIONS).index(condition)
                yield Trials(table[None], weights[None], np.array([condition_number]), np.array([other_pen]))


def _trials(samples: Samples, fitted: Mask, asked: dict[str, Mask], rounds: int, rng: Generator) -> Iterator[Trials]:
    """Fit a discriminant on the `fitted` samples, and search among those that are `asked` in each condition."""
    discriminant = fit_discriminant(samples, fitted)
    for condition, chosen in asked.items():
        projected = samples.components[chosen] @ discriminant.axes
        cells = with_styles(samples.cells[chosen], projected, discriminant.usual_forms)
        labels = samples.labels[chosen]
        glyphs = np.unique(labels["glyph"])
        if condition in REPEATED_WORD:
            for glyph in glyphs:
                for sheets in ENROLLED_WORD_SHEETS[:rounds]:
                    yield from _search(cells, labels, labels["glyph"] == glyph, sheets, condition, rng)
            continue
        for number in range(SEARCHES_PER_ROUND * rounds):
            row = rng.permutation(glyphs)[: rng.choice(MIXED_ROW_LENGTHS)]
            sheet_count = 2 if number % 4 == 3 else 1
            sheets = rng.permutation(labels["sheet"].max() + 1)[:sheet_count].tolist()
            yield from _search(cells, labels, np.isin(labels["glyph"], row), sheets, condition, rng)


def run_trials(samples: Samples, rng: Generator) -> Trials:
    """Return all trials. Each is described by a discriminant that has not seen its writers."""
    folds = samples.labels["writer"] % FOLDS
    glyphs = samples.labels["glyph"]
    is_and = glyphs == AND
    is_hanzi = (glyphs > AND) & (glyphs < FIRST_HALF)
    parts: list[Trials] = []
    for fold in range(FOLDS):
        in_fold = folds == fold
        asked = {"and": is_and & in_fold, "hanzi": is_hanzi & in_fold}
        parts += _trials(samples, ~in_fold, asked, rounds=3, rng=rng)

    withheld_hanzi = is_hanzi & (glyphs % 2 == 1)
    unseen = {
        "hanzi, unseen": withheld_hanzi & (folds == 0),
        "and, one end": (glyphs >= FIRST_HALF) & (glyphs < MADE_UP),
        "made up": glyphs >= MADE_UP,
    }
    parts += _trials(samples, (folds != 0) & ~withheld_hanzi, unseen, rounds=2, rng=rng)
    parts += _trials(samples, is_and, {"hanzi, unseen": is_hanzi}, rounds=1, rng=rng)
    return _joined(parts)
