"""Learning time and time for one note, on one core; with --accuracy, the table in docs/banknotes.md.

Uses the `rial` and `taka` corpora where INKGATE_CORPORA is set, and a drawn currency otherwise.
"""

import argparse
import math
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from edge.api import Inkgate
from edge.arrays import Array, Colour
from edge.features.note_features import FEATURE_COUNT, ten_features
from edge.fitting.anfis import TRAINERS, Anfis, Trainer, fit_anfis
from edge.inference import Network
from edge.judges.banknote.learning import FIRST_RULE
from edge.judges.banknote.learnt import NoteLearner
from edge.judges.banknote.note import Note
from edge.judges.banknote.recognition import NoteRecognition, rate, recognise_note
from edge.judges.banknote.wear import worn
from models.training import corpora
from tests.support.notes import bed, design, jpeg, photo

DRAWN_VALUES = (1, 2, 5, 10, 20, 50, 100)
TIMED_CROPS = 60
PAPER_RULES = 6
PAPER_STIFFNESS = 0.03


class NoteFile(NamedTuple):
    """A picture of a note, and its true value."""

    value: str
    file: bytes


class Currency(NamedTuple):
    """The notes of one benchmark."""

    name: str
    enrolled: list[NoteFile]
    questioned: list[NoteFile]


class Answer(NamedTuple):
    """What a method said of a note."""

    first_candidate: str
    matched: bool


def _from_corpus(name: str, split: str) -> list[NoteFile]:
    return [NoteFile(row["value"], data) for row, data in corpora.samples(name, split)]


def _drawn(seed: int) -> NoteFile:
    value = DRAWN_VALUES[seed % len(DRAWN_VALUES)]
    return NoteFile(str(value), jpeg(photo(design(1, value, back=seed % 2 == 1), seed)))


def _decoded(file: bytes) -> Colour:
    return np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB))


def on_beds(notes: Sequence[NoteFile], dpi: int, wear: bool) -> list[NoteFile]:
    """Return A4 scans with each note at a random place and angle."""
    rng = np.random.default_rng(0)
    scans = []
    for note in notes:
        picture = _decoded(note.file)
        if wear:
            picture = worn(picture, rng)
        degrees = rng.uniform(0, 360)
        place = (rng.random(), rng.random())
        scans.append(NoteFile(note.value, jpeg(bed((picture, degrees, place), dpi=dpi))))
    return scans


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Return the processor time of a call, which other programs on the machine hardly change."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def enrol_and_time(desk: Inkgate, currency: Currency) -> None:
    """Teach the desk a currency, and print how long that and a check take."""
    enrolling = sum(seconds(desk.enroll, note.value, note.file, "banknote") for note in currency.enrolled)
    learning = seconds(desk.judge("banknote").finish_enrolment, lambda _: None)
    print(
        f"{currency.name}: {len(currency.enrolled)} notes learnt in {enrolling + learning:.1f} s",
        f"({learning:.1f} s after the last)",
    )
    crops = currency.questioned[:: math.ceil(len(currency.questioned) / TIMED_CROPS)]
    inputs = {"a cropped note": crops, "an A4 bed at 300 dpi": on_beds(crops[::6], dpi=300, wear=False)}
    for title, notes in inputs.items():
        times_ms = [1000 * seconds(desk.check, note.file, None, "banknote") for note in notes]
        median, slow = np.percentile(times_ms, [50, 90])
        print(f"{currency.name}: {title}, file to verdict: median {median:.0f} ms, nine in ten within {slow:.0f} ms")


def _ten_features_of(notes: Sequence[NoteFile]) -> Array:
    return np.array([ten_features(Note.from_file(note.file).colour) for note in notes], float)


def papers_method(currency: Currency, trainer: Trainer) -> float:
    """Return the share named rightly by an ANFIS with the ten features as its inputs and an output for each value."""
    known = _ten_features_of(currency.enrolled)
    mean = known.mean(axis=0)
    spread = known.std(axis=0)
    values, labels = np.unique([note.value for note in currency.enrolled], return_inverse=True)
    truth = np.eye(len(values))[labels]
    stiffness = np.full(FEATURE_COUNT + 1, PAPER_STIFFNESS)
    anfis = fit_anfis((known - mean) / spread, truth, trainer, rules=PAPER_RULES, stiffness=stiffness)

    asked = (_ten_features_of(currency.questioned) - mean) / spread
    (outputs,) = Network(anfis.to_onnx())(asked.astype(np.float32))
    named = values[outputs.argmax(axis=1)]
    return float(np.mean(named == [note.value for note in currency.questioned]))


def _desks_answer(desk: Inkgate, note: NoteFile) -> Answer:
    (verdict,) = desk.check(note.file, None, "banknote")
    return Answer(verdict.candidates[0].name if verdict.candidates else "", verdict.verdict == "match")


def _rated_again(recognition: NoteRecognition, anfis: Network, with_ten_features: bool) -> Answer:
    comparisons = [rating.comparison for rating in recognition.ratings]
    if not with_ten_features:
        comparisons = [replace(comparison, gaps=np.zeros_like(comparison.gaps)) for comparison in comparisons]
    again = replace(recognition, ratings=rate(comparisons, anfis))
    return Answer(again.best.value, matched=not again.doubt)


def accuracy(desk: Inkgate, currency: Currency) -> dict[str, str]:
    """Return the table's cells for each method. The desk must have learnt the currency."""
    cells = {}
    for name, trainer in TRAINERS.items():
        cells[f"Ten features, {name}"] = f"{100 * papers_method(currency, trainer):.1f} | |"

    learnt = NoteLearner(desk.judge("banknote").gallery).current()
    assert learnt
    unfitted = Network(Anfis.of_one_rule(FIRST_RULE[:, None]).to_onnx())
    roughened = on_beds(currency.questioned, dpi=100, wear=True)
    recognitions = [recognise_note(_decoded(note.file), None, learnt, None) for note in currency.questioned]
    answers_by_method = {
        "Default": [_desks_answer(desk, note) for note in currency.questioned],
        "Default, roughened and turned": [_desks_answer(desk, note) for note in roughened],
        "Default, ten features blanked": [
            _rated_again(recognition, learnt.anfis, with_ten_features=False) for recognition in recognitions
        ],
        "Default, ANFIS left at its first rule": [
            _rated_again(recognition, unfitted, with_ten_features=True) for recognition in recognitions
        ],
    }
    truth = [note.value for note in currency.questioned]
    for method, answers in answers_by_method.items():
        right = np.array([answer.first_candidate for answer in answers]) == truth
        matched = np.array([answer.matched for answer in answers])
        cells[method] = f"{100 * right.mean():.1f} | {100 * (right & matched).mean():.1f} | {(matched & ~right).sum()}"
    return cells


def main() -> None:
    """Print the timings, and the table if it is asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", action="store_true")
    with_accuracy = parser.parse_args().accuracy
    if "INKGATE_CORPORA" in os.environ:
        currencies = [
            Currency(name, _from_corpus(name, "train"), _from_corpus(name, "dev")) for name in ("rial", "taka")
        ]
    elif with_accuracy:
        parser.error("--accuracy needs the corpora: set INKGATE_CORPORA to their folder")
    else:
        notes = [_drawn(seed) for seed in range(760)]
        currencies = [Currency("drawn", enrolled=notes[:700], questioned=notes[700:])]

    cv2.setNumThreads(1)
    table: dict[str, list[str]] = defaultdict(list)
    for currency in currencies:
        with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
            enrol_and_time(desk, currency)
            if with_accuracy:
                for method, cells in accuracy(desk, currency).items():
                    table[method].append(cells)
    if table:
        print("| Method |", *(f"{currency.name} first % | matched % | wrong |" for currency in currencies))
        for method, row in table.items():
            print(f"| {method} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
