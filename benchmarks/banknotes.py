"""Learning time and time for one note, on one core; with --accuracy, the table in docs/banknotes.md.

Uses the `rial` and `taka` corpora where INKGATE_CORPORA is set, and a drawn currency otherwise.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from edge.api import Inkgate
from edge.arrays import Array
from edge.features.note_features import ten_features
from edge.fitting.anfis import TRAINERS, Anfis, Trainer, fit_anfis
from edge.inference import Network
from edge.judges.banknote.learning import FIRST_RULE
from edge.judges.banknote.learnt import LearntStore
from edge.judges.banknote.note import Note
from edge.judges.banknote.practice import worn
from edge.judges.banknote.reading import NoteRecognition, read, weigh
from models.training import corpora
from tests.support.notes import bed, design, jpeg, photo

Samples = Sequence[tuple[str, bytes]]
"""Values and image files."""


def corpus(name: str, split: str) -> Samples:
    return [(row["value"], data) for row, data in corpora.samples(name, split)]


def drawn(seeds: range) -> Samples:
    values = [(1, 2, 5, 10, 20, 50, 100)[seed % 7] for seed in seeds]
    return [(str(v), jpeg(photo(design(1, v, seed % 2 == 1), seed))) for v, seed in zip(values, seeds, strict=True)]


def decoded(file: bytes) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB))


def on_beds(samples: Samples, dpi: int, wear: bool) -> Samples:
    rng, scans = np.random.default_rng(0), []
    for value, file in samples:
        note = worn(decoded(file), rng) if wear else decoded(file)
        scans.append((value, jpeg(bed((note, rng.uniform(0, 360), (rng.random(), rng.random())), dpi=dpi))))
    return scans


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Processor time, which other programs on the machine hardly change."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def time_desk(name: str, desk: Inkgate, enrolled: Samples, questioned: Samples) -> None:
    enrolling = sum(seconds(desk.enroll, value, file, "banknote") for value, file in enrolled)
    learning = seconds(desk.judge("banknote").finish_enrolment, lambda _: None)
    print(f"{name}: {len(enrolled)} notes learnt in {enrolling + learning:.1f} s ({learning:.1f} s after the last)")
    crops = questioned[:: -(-len(questioned) // 60)]
    for label, samples in (("a cropped note", crops), ("an A4 bed at 300 dpi", on_beds(crops[::6], 300, wear=False))):
        median, slow = np.percentile([1000 * seconds(desk.check, f, None, "banknote") for _, f in samples], [50, 90])
        print(f"{name}: {label}, file to verdict: median {median:.0f} ms, nine in ten within {slow:.0f} ms")


def papers_method(enrolled: Samples, questioned: Samples, trainer: Trainer) -> float:
    """The share named rightly by an ANFIS with the ten features as its inputs and an output for each value."""
    known, asked = (
        np.array([ten_features(Note.from_file(f).colour) for _, f in s], float) for s in (enrolled, questioned)
    )
    values, labels = np.unique([value for value, _ in enrolled], return_inverse=True)
    mean, spread = known.mean(axis=0), known.std(axis=0)
    anfis = fit_anfis(
        (known - mean) / spread, np.eye(len(values))[labels], trainer, rules=6, stiffness=np.full(11, 0.03)
    )
    (outputs,) = Network(anfis.to_onnx())(((asked - mean) / spread).astype(np.float32))
    return float(np.mean(values[outputs.argmax(axis=1)] == [value for value, _ in questioned]))


def scores(truth: Sequence[str], answers: Sequence[tuple[str, bool]]) -> str:
    """Each answer is the first candidate, and whether it was a match."""
    right = np.array([value for value, _ in answers]) == truth
    matched = np.array([sure for _, sure in answers])
    return f"{100 * right.mean():.1f} | {100 * (right & matched).mean():.1f} | {(matched & ~right).sum()}"


def accuracy(desk: Inkgate, enrolled: Samples, questioned: Samples) -> Iterator[tuple[str, str]]:
    truth = [value for value, _ in questioned]
    for name, trainer in TRAINERS.items():
        yield f"Ten features, {name}", f"{100 * papers_method(enrolled, questioned, trainer):.1f} | |"
    for label, samples in (("Default", questioned), ("Default, roughened and turned", on_beds(questioned, 100, True))):
        verdicts = [desk.check(file, None, "banknote")[0] for _, file in samples]
        yield (
            label,
            scores(truth, [(v.candidates[0].name if v.candidates else "", v.verdict == "match") for v in verdicts]),
        )
    learnt = LearntStore(desk.judge("banknote").gallery).current()
    assert learnt
    readings = [read(decoded(file), None, learnt, None) for _, file in questioned]

    def reweighed(reading: NoteRecognition, anfis: Network, gaps: int) -> tuple[str, bool]:
        again = replace(reading, ranked=weigh([replace(c, gaps=c.gaps * gaps) for _, c in reading.ranked], anfis))
        return again.best.value, not again.doubt

    unfitted = Network(Anfis.of_one_rule(FIRST_RULE[:, None]).to_onnx())
    yield "Default, ten features blanked", scores(truth, [reweighed(r, learnt.anfis, 0) for r in readings])
    yield "Default, ANFIS left at its first rule", scores(truth, [reweighed(r, unfitted, 1) for r in readings])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", action="store_true")
    wanted, table = parser.parse_args().accuracy, dict[str, list[str]]()
    if "INKGATE_CORPORA" in os.environ:
        currencies = {name: (corpus(name, "train"), corpus(name, "dev")) for name in ("rial", "taka")}
    elif wanted:
        parser.error("--accuracy needs the corpora: set INKGATE_CORPORA to their folder")
    else:
        currencies = {"drawn": (drawn(range(700)), drawn(range(700, 760)))}
    cv2.setNumThreads(1)
    for name, (enrolled, questioned) in currencies.items():
        with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
            time_desk(name, desk, enrolled, questioned)
            for method, cells in accuracy(desk, enrolled, questioned) if wanted else ():
                table.setdefault(method, []).append(cells)
    if table:
        print("| Method |", *(f"{name} first % | matched % | wrong |" for name in currencies))
        for method, row in table.items():
            print(f"| {method} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
