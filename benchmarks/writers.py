"""CPU time to judge handwriting and characters on one core, beside the time to decode the same file.

Adds real pages where INKGATE_CORPORA is set.
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from edge.api import Inkgate
from edge.synthetic.forms import saved
from edge.synthetic.writing import Writer
from edge.verdict import Kind
from models.training import corpora
from tests.support.writing import boxed, on_form, scanned

REPEATS = 3  # the quickest counts


class WritingCase(NamedTuple):
    """Files of one writer. The first is enrolled, and the others are timed."""

    title: str
    kind: Kind
    files: list[bytes]


def _pages_of_one_writer(corpus: str, fewest: int) -> list[bytes]:
    for _, samples in itertools.groupby(corpora.samples(corpus, "dev"), lambda sample: sample[0]["writer"]):
        files = [data for _, data in samples]
        if len(files) >= fewest:
            return files
    raise SystemExit(f"No `dev` writer of {corpus} has {fewest} pages")


def cases() -> Iterator[WritingCase]:
    """Yield drawn cases, and real ones if the corpora are there."""
    writer = Writer(1)
    forms = [scanned(on_form(writer.page(attempt), ruled=True)) for attempt in range(3)]
    files = [saved(form, 300, "JPEG", quality=85) for form in forms]
    yield WritingCase("A4 form with print and ruling, JPEG", "handwriting", files)
    rows = [writer.row(attempt) for attempt in range(4)]
    yield WritingCase("Row of four words", "characters", [saved(row) for row in rows])
    yield WritingCase("Row of four words in boxes", "characters", [saved(boxed(row)) for row in rows])
    if "INKGATE_CORPORA" in os.environ:
        yield WritingCase("csafe, grey sheet", "handwriting", _pages_of_one_writer("csafe", fewest=6))
        yield WritingCase("iam, bilevel page", "handwriting", _pages_of_one_writer("iam", fewest=4))
        yield WritingCase("arabic, 3 lines", "handwriting", _pages_of_one_writer("arabic", fewest=2))


def milliseconds(work: Callable[[bytes], object], files: list[bytes]) -> float:
    """Return the mean processor time for one file."""

    def once(file: bytes) -> float:
        start = time.process_time()
        work(file)
        return 1000 * (time.process_time() - start)

    return statistics.mean(min(once(file) for _ in range(REPEATS)) for file in files)


def _decode(file: bytes) -> None:
    cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_GRAYSCALE)


def fill_gallery(desk: Inkgate, kind: Kind, people: int) -> None:
    """Enrol made-up writers until the desk knows so many."""
    for number in range(desk.judge(kind).gallery.size(), people):
        writer = Writer(100 + number)
        writing = writer.row(0) if kind == "characters" else writer.page(0, lines=2, width=1200)
        desk.enroll(f"c-{number}", saved(writing), kind)


def time_case(desk: Inkgate, case: WritingCase) -> str:
    """Return one line of the table."""
    reference, *questioned = case.files
    desk.enroll("own", reference, case.kind)
    (template,) = desk.judge(case.kind).gallery.templates("own").values()
    stored_bytes = len(desk.people.references("own")[0].image) + len(template.key) + len(template.body)
    decode = milliseconds(_decode, questioned)
    claim = milliseconds(partial(desk.check, claim="own", kind=case.kind), questioned)
    search = milliseconds(partial(desk.check, claim=None, kind=case.kind), questioned)
    desk.people.remove("own")
    return (
        f"{case.title:38} {decode:9.1f} {claim:9.1f} {claim / decode:9.1f} {search:10.1f} {stored_bytes / 1000:13.1f}"
    )


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100, help="how many a search runs over")
    people = parser.parse_args().people
    cv2.setNumThreads(1)
    print(f"{'':38} decode ms  claim ms  x decode  search ms  reference kB")
    with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
        for case in cases():
            fill_gallery(desk, case.kind, people)
            print(time_case(desk, case))


if __name__ == "__main__":
    main()
