"""The results folder: a JSON file for each verdict and a CSV file for each batch. Each appears whole, and once."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from edge.runtime.part import RETRY_S, STEP_S, Fault, Part
from edge.spreadsheet import BOM, csv_lines
from edge.store.database import Database
from edge.store.files import sync
from edge.store.ledger import LedgerEntry
from edge.store.results import DueResults, ResultFile

AT_ONCE = 20
LONGEST_STEM = 50  # characters of up to four bytes, in a name of at most 255
FILE_MODE = 0o644  # the folder's own rights say who may read the results


def _safe_stem(text: str) -> str:
    """Text as part of a file's name, on a Windows share too."""
    return re.sub(r"[^\w-]+", "_", text)[:LONGEST_STEM].strip("_-") or "scan"


class ResultsFolder(Part):
    """It has its own thread, so that a share that is away holds up no verdict."""

    name = "results"

    def __init__(self, folder: Path, database: Database) -> None:
        super().__init__()
        self._folder = folder
        self._waiting = DueResults(database)
        with suppress(OSError):  # the first step reports it
            folder.mkdir(parents=True, exist_ok=True)

    def add_verdict(self, entry: LedgerEntry) -> None:
        """Call it in the transaction that records the verdict."""
        verdict = entry.body
        verdict.update(seq=entry.seq, time=entry.time)
        stem = _safe_stem(PurePosixPath(verdict["file"]).stem)
        self._waiting.add(f"{stem}.{verdict['id']}.json", json.dumps(verdict, ensure_ascii=False) + "\n")
        self.wake()

    def add_batch(self, name: str, batch_id: str, rows: Iterable[Sequence[object]]) -> None:
        """Call it in the transaction that records the batch's end."""
        self._waiting.add(f"{_safe_stem(name)}.{batch_id}.csv", BOM + csv_lines(rows))
        self.wake()

    def step(self) -> None:
        results = self._waiting.oldest(AT_ONCE)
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
        """A staged file whose hidden name is gone has been renamed. So none comes again after its reader took it."""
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
