"""The results folder: a JSON file for each verdict and a CSV file for each batch. Each appears whole, and once."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edge.runtime.part import RETRY_S, STEP_S, Fault, Part
from edge.spreadsheet import BOM, csv_lines
from edge.store.database import Database
from edge.store.files import sync
from edge.store.ledger import LedgerEntry
from edge.store.results import DueResults, ResultFile

FILES_AT_ONCE = 20  # which share the syncs of their folder
LONGEST_STEM = 50  # characters of up to four bytes, in a name of at most 255
FILE_MODE = 0o644  # the folder's own rights say who may read the results


class BatchRow(NamedTuple):
    """One document in a batch's CSV file. The fields are the file's columns."""

    batch: str
    document: int
    file: str
    first_page: int
    pages: int
    claim: str | None
    verdict: str
    log10_lr: float | None
    best: str | None
    form: str | None
    reason: str
    id: str


def _safe_stem(text: str) -> str:
    """Text as part of a file's name, on a Windows share too."""
    return re.sub(r"[^\w-]+", "_", text)[:LONGEST_STEM].strip("_-") or "scan"


class ResultsFolder(Part):
    """Writes the files that are due. It has its own thread, so that a share that is away holds up no verdict."""

    name = "results"

    def __init__(self, folder: Path, database: Database) -> None:
        super().__init__()
        self._folder = folder
        self._waiting = DueResults(database)
        with suppress(OSError):  # the first step reports it
            folder.mkdir(parents=True, exist_ok=True)

    def add_verdict(self, entry: LedgerEntry) -> None:
        """Make a verdict's JSON file due. Call it in the transaction that records the verdict."""
        verdict = entry.body
        verdict.update(seq=entry.seq, time=entry.time)
        stem = _safe_stem(PurePosixPath(verdict["file"]).stem)
        self._waiting.add(f"{stem}.{verdict['id']}.json", json.dumps(verdict, ensure_ascii=False) + "\n")
        self.wake()

    def add_batch(self, name: str, batch_id: str, rows: Iterable[BatchRow]) -> None:
        """Make a batch's CSV file due. Call it in the transaction that records the batch's end."""
        text = BOM + csv_lines([BatchRow._fields, *rows])
        self._waiting.add(f"{_safe_stem(name)}.{batch_id}.csv", text)
        self.wake()

    def step(self) -> None:
        """Write the oldest files that are due, or rest until there are some."""
        results = self._waiting.oldest(FILES_AT_ONCE)
        try:
            sync(self._folder)  # fails if the folder is away
            if results:
                self._write(results)
        except OSError as error:
            self.report(Fault("results stuck", f"Cannot write to {self._folder}: {error.strerror}. The results wait"))
            self.rest(RETRY_S)
            return
        self.report(None)
        if not results:
            self.rest(STEP_S)

    def _write(self, results: Sequence[ResultFile]) -> None:
        """Write each file under a hidden name, note it as staged, and then rename it.

        A staged file whose hidden name is gone has been renamed. So none comes again after its reader took it.
        """
        for result in results:
            if not result.staged:
                hidden = self._hidden(result)
                hidden.write_bytes(result.text.encode())
                with suppress(PermissionError):  # some shares have fixed rights
                    hidden.chmod(FILE_MODE)
                sync(hidden)
                self.expect()
        sync(self._folder)
        self._waiting.mark_staged(results)
        for result in results:
            with suppress(FileNotFoundError):
                self._hidden(result).rename(self._folder / result.name)
        sync(self._folder)
        self._waiting.remove(results)

    def _hidden(self, result: ResultFile) -> Path:
        return self._folder / f".{result.name}.part"
