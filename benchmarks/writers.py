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

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from edge.api import Inkgate
from edge.synthetic.forms import saved
from edge.synthetic.writing import Writer
from edge.verdict import Kind
from models.training import corpora
from tests.support.writing import boxed, on_form, scanned

Case = tuple[str, Kind, list[bytes]]
"""A title, and files of one writer. The first is enrolled."""


def cases() -> Iterator[Case]:
    writer = Writer(1)
    forms = [saved(scanned(on_form(writer.page(at), ruled=True)), 300, "JPEG", quality=85) for at in range(3)]
    yield "A4 form with print and ruling, JPEG", "handwriting", forms
    yield "Row of four words", "characters", [saved(writer.row(at)) for at in range(4)]
    yield "Row of four words in boxes", "characters", [saved(boxed(writer.row(at))) for at in range(4)]
    if "INKGATE_CORPORA" in os.environ:
        for corpus, title, pages in (("csafe", "grey sheet", 6), ("iam", "bilevel page", 4), ("arabic", "3 lines", 2)):
            writers = (
                list(own) for _, own in itertools.groupby(corpora.samples(corpus, "dev"), lambda s: s[0]["writer"])
            )
            yield f"{corpus}, {title}", "handwriting", [data for _, data in next(w for w in writers if len(w) >= pages)]


def milliseconds(work: Callable[[bytes], object], files: list[bytes]) -> float:
    def once(file: bytes) -> float:
        start = time.process_time()
        work(file)
        return 1000 * (time.process_time() - start)

    return statistics.mean(min(once(file) for _ in range(3)) for file in files)


def decoded(file: bytes) -> object:
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_GRAYSCALE)


def fill(desk: Inkgate, kind: Kind, people: int) -> None:
    for seed in range(desk.judge(kind).gallery.size(), people):
        writer = Writer(100 + seed)
        desk.enroll(f"c-{seed}", saved(writer.row(0) if kind == "characters" else writer.page(0, 2, 1200)), kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100, help="how many a search runs over")
    people = parser.parse_args().people
    cv2.setNumThreads(1)
    print(f"{'':38} decode ms  claim ms  x decode  search ms  reference kB")
    with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
        for title, kind, (first, *files) in cases():
            fill(desk, kind, people)
            desk.enroll("own", first, kind)
            (template,) = desk.judge(kind).gallery.templates("own").values()
            size = (len(desk.people.references("own")[0].image) + sum(map(len, template))) / 1000
            decode = milliseconds(decoded, files)
            claim, search = (milliseconds(partial(desk.check, claim=name, kind=kind), files) for name in ("own", None))
            print(f"{title:38} {decode:9.1f} {claim:9.1f} {claim / decode:9.1f} {search:10.1f} {size:13.1f}")
            desk.people.remove("own")


if __name__ == "__main__":
    main()
