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


class ImportSettings(NamedTuple):
    """What all entries of an import have in common."""

    data: Path
    kind: Kind = "signature"
    staff: bool = False
    take_all: bool = False


class PageOutcome(NamedTuple):
    """What became of one page of an imported file."""

    page: int
    enrolled: bool
    reason: str


def import_entries(entries: Sequence[ImportEntry], settings: ImportSettings) -> Iterator[list[PageOutcome]]:
    """Enrol each entry in turn, and yield what became of its pages.

    A worker does the reading, or a file that crashes the decoder would stop every run at the same place. It is
    forked, so call this with no thread running and no database open.
    """
    worker = Worker(partial(_start_in_worker, settings), method="fork")
    try:
        for entry in entries:
            if entry.refusal:
                yield [PageOutcome(page=1, enrolled=False, reason=entry.refusal)]
                continue
            try:
                [outcomes] = worker.run(entry)
            except Unreadable as error:
                outcomes = [PageOutcome(page=1, enrolled=False, reason=str(error))]
            yield outcomes
    finally:
        worker.stop()


def people_with_misfits(data: Path, people: Iterable[str]) -> list[str]:
    """Return those whose signatures do not all fit each other, as when a tray's folder was taken for a person."""
    with closing(Database(data)) as database:
        judge = Records(database).signature_judge
        return [name for name in sorted(people) if judge.has_misfit(name)]


def _start_in_worker(settings: ImportSettings) -> Callable[[ImportEntry], Iterator[list[PageOutcome]]]:
    with desk_faults():
        records = Records(Database(settings.data))
        imported = Imported(records.people)

    def work(entry: ImportEntry) -> Iterator[list[PageOutcome]]:
        with desk_faults():
            yield _import_file(records, imported, entry, settings)

    return work


def _import_file(
    records: Records, imported: Imported, entry: ImportEntry, settings: ImportSettings
) -> list[PageOutcome]:
    """Enrol those pages of a file that no earlier run has stored."""
    file = ImportedFile(entry.name, settings.kind, entry.sha256)
    pages_done = imported.pages(file)
    outcomes = [PageOutcome(page, enrolled=True, reason=ENROLLED_BEFORE) for page in pages_done]
    if pages_done and settings.staff:
        records.people.set_staff(entry.name, True)
    if imported.is_whole(file):
        return outcomes

    order = EnrolmentOrder(entry.name, [entry.path], settings.kind, take_all=settings.take_all, skipped=pages_done)
    for result in enrol(records, order, staff=settings.staff, on_stored=partial(imported.note_page, file)):
        outcomes.append(PageOutcome(result.page, enrolled=bool(result.images), reason=result.remark))
    if all(outcome.enrolled for outcome in outcomes):
        imported.note_whole(file)
    return sorted(outcomes)
