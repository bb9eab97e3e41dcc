"""Enrol the entries of an import, passing over what an earlier run has stored."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.document.enrol import EnrolmentOrder, enrol
from edge.document.records import Records
from edge.document.soundness import desk_faults
from edge.errors import Unreadable
from edge.importing.entries import ImportEntry
from edge.runtime.worker import Worker
from edge.store.database import Database
from edge.store.imported import Imported, ImportedFile
from edge.verdict import Kind

ENROLLED_BEFORE = "An earlier import has enrolled this page."


class Import(NamedTuple):
    """What all entries have in common."""

    data: Path
    kind: Kind = "signature"
    staff: bool = False
    take_all: bool = False


class PageOutcome(NamedTuple):
    page: int
    enrolled: bool
    reason: str


class _Importer:
    """Runs in the worker."""

    def __init__(self, settings: Import) -> None:
        self._settings = settings
        self._records = Records(Database(settings.data))
        self._imported = Imported(self._records.people)

    def outcomes(self, entry: ImportEntry) -> list[PageOutcome]:
        settings = self._settings
        file = ImportedFile(entry.name, settings.kind, entry.sha256)
        done = self._imported.pages(file)
        outcomes = [PageOutcome(page, True, ENROLLED_BEFORE) for page in done]
        if done and settings.staff:
            self._records.people.set_staff(entry.name, True)
        if self._imported.is_whole(file):
            return outcomes

        enrolling = EnrolmentOrder(entry.name, [entry.path], settings.kind, take_all=settings.take_all, skipped=done)
        note_page = partial(self._imported.note_page, file)
        for result in enrol(self._records, enrolling, staff=settings.staff, on_stored=note_page):
            outcomes.append(PageOutcome(result.page, bool(result.images), result.remark))
        if all(outcome.enrolled for outcome in outcomes):
            self._imported.note_whole(file)
        return sorted(outcomes)


def _start(settings: Import) -> Callable[[ImportEntry], Iterator[list[PageOutcome]]]:
    with desk_faults():
        importer = _Importer(settings)

    def work(entry: ImportEntry) -> Iterator[list[PageOutcome]]:
        with desk_faults():
            yield importer.outcomes(entry)

    return work


def people_with_misfits(data: Path, people: Iterable[str]) -> list[str]:
    """Those whose signatures do not all fit each other, as when a tray's folder was taken for a person."""
    with closing(Database(data)) as database:
        judge = Records(database).signature_judge
        return [name for name in sorted(people) if judge.has_misfit(name)]


def import_entries(entries: Sequence[ImportEntry], settings: Import) -> Iterator[list[PageOutcome]]:
    """What became of each entry's pages, in order. Forks, so call it with no thread running and no database open.

    A worker does the reading, or a file that crashes the decoder would stop every run at the same place.
    """
    worker = Worker(partial(_start, settings), method="fork")
    try:
        for entry in entries:
            if entry.refusal:
                yield [PageOutcome(1, False, entry.refusal)]
                continue
            try:
                [outcomes] = worker.run(entry)
            except Unreadable as error:
                outcomes = [PageOutcome(1, False, str(error))]
            yield outcomes
    finally:
        worker.stop()
