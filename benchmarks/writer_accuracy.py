"""Error rates of the handwriting and characters judges on the `dev` writers. Needs INKGATE_CORPORA.

Each writer's first sheet is enrolled, but every fifth writer stays a stranger. Each later sheet is searched for, and
claimed for its writer and for another one.
"""

import argparse
import itertools
import tempfile
from collections import defaultdict

import numpy as np

from edge.api import Inkgate
from edge.arrays import Grey
from edge.fitting.measures import equal_error_rate
from edge.synthetic.forms import saved
from edge.verdict import Kind, Verdict
from models.training import corpora
from models.training.characters.features import ZOOMS
from models.training.handwriting.scans import grey_of

STRANGER_EVERY = 5  # writers
MOST_SHEETS = 4  # of each writer
ROW_LENGTH = 4  # cells
ROW_GLYPHS = ("1", "10", "13", "15", "and")
CELL_MARGIN = 70  # pixels of paper on each side of a cell

type FilesByWriter = dict[str, list[bytes]]


def pages_of(corpus: str) -> FilesByWriter:
    """Return the pages of a handwriting corpus."""
    pages: FilesByWriter = defaultdict(list)
    for entry, data in corpora.samples(corpus, "dev"):
        pages[entry["writer"]].append(data)
    return pages


def _row_file(cells: list[bytes], zoom: float) -> bytes:
    greys: list[Grey] = [grey_of(cell, zoom) for cell in cells[:ROW_LENGTH]]
    height = max(len(grey) for grey in greys)
    padded = []
    for grey in greys:
        margins = ((CELL_MARGIN, CELL_MARGIN + height - len(grey)), (CELL_MARGIN, CELL_MARGIN))
        padded.append(np.pad(grey, margins, constant_values=255))
    return saved(np.hstack(padded))


def rows_of(corpus: str, most_writers: int) -> FilesByWriter:
    """Return a row for each sheet of a corpus of characters."""
    cells: dict[str, dict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for entry, data in corpora.samples(corpus, "dev"):
        if entry.get("glyph", "and") in ROW_GLYPHS:
            cells[entry["writer"]][entry["sheet"]].append(data)
    rows: FilesByWriter = {}
    for writer, sheets in itertools.islice(cells.items(), most_writers):
        rows[writer] = [_row_file(sheet, ZOOMS[corpus]) for sheet in itertools.islice(sheets.values(), MOST_SHEETS)]
    return rows


def _percent(verdicts: list[Verdict], outcome: str) -> str:
    return f"{100 * np.mean([verdict.verdict == outcome for verdict in verdicts]):.1f}"


def _ratios(verdicts: list[Verdict]) -> np.ndarray:
    return np.array([verdict.log10_lr or 0 for verdict in verdicts])


def table_cells(desk: Inkgate, kind: Kind, files: FilesByWriter) -> list[str]:
    """Enrol and check on an empty desk, and return one line of the table."""
    writers = list(files)
    strangers = writers[STRANGER_EVERY - 1 :: STRANGER_EVERY]
    enrolled = []
    for writer in writers:
        if writer not in strangers and desk.enroll(writer, files[writer][0], kind)[0].enrolled:
            enrolled.append(writer)

    comes_first = []
    true_claims = []
    false_claims = []
    for index, writer in enumerate(enrolled):
        for file in files[writer][1:MOST_SHEETS]:
            candidates = desk.check(file, None, kind)[0].candidates
            comes_first.append(bool(candidates) and candidates[0].name == writer)
            true_claims += desk.check(file, writer, kind)
            false_claims += desk.check(file, enrolled[index - 1], kind)
    stranger_searches = [desk.check(files[writer][0], None, kind)[0] for writer in strangers]
    return [
        f"{len(enrolled)}, {len(true_claims)}",
        f"{100 * np.mean(comes_first):.1f}",
        f"{100 * equal_error_rate(_ratios(true_claims), _ratios(false_claims)):.1f}",
        _percent(true_claims, "match"),
        _percent(true_claims, "suspect"),
        _percent(false_claims, "match"),
        _percent(false_claims, "suspect"),
        f"{sum(verdict.verdict == 'match' for verdict in stranger_searches)} of {len(strangers)}",
    ]


def main() -> None:
    """Print the table for one kind, in per cent."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["handwriting", "characters"])
    parser.add_argument("--writers", type=int, default=120, help="at most this many of each corpus of characters")
    arguments = parser.parse_args()
    if arguments.kind == "handwriting":
        files_by_corpus = {corpus: pages_of(corpus) for corpus in ("iam", "arabic")}
    else:
        files_by_corpus = {corpus: rows_of(corpus, arguments.writers) for corpus in ZOOMS}
    print(
        "| Corpus | People, sheets | Top-1 | EER | Writer matched | Writer suspect | Other matched | Other suspect",
        "| Strangers matched in a search |",
    )
    print("|---" * 9 + "|")
    for corpus, files in files_by_corpus.items():
        with tempfile.TemporaryDirectory() as folder, Inkgate(folder) as desk:
            print("|", " | ".join([corpus, *table_cells(desk, arguments.kind, files)]), "|", flush=True)


if __name__ == "__main__":
    main()
