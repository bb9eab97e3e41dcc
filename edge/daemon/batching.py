"""Takes a batch to its end, in small steps between which other sheets are judged.

A batch is copied into the spool, split, judged document by document, and closed. What each stage has done is on the
disk before the next begins, so after an error or a kill the work simply starts again and passes over what is done.
"""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path

from edge.capture.batch_plan import PLAN, BatchPlan, BatchTicket, PlannedDocument, SourceFile, make_plan
from edge.capture.scan import Scan
from edge.capture.spool import Run, Spool
from edge.daemon.cutting import Consult, Cutting
from edge.daemon.jobs import ReadMarks
from edge.daemon.results import ResultsFolder
from edge.errors import Unreadable
from edge.splitting import SplitBy, SplitSigns
from edge.store.batches import BatchStore, Settled
from edge.store.documents import BatchEnd, BatchPlace
from edge.store.files import write_whole
from edge.store.ledger import Ledger

log = logging.getLogger(__name__)

COLUMNS = (
    *("batch", "document", "file", "first_page", "pages"),
    *("claim", "verdict", "log10_lr", "best", "form", "reason", "id"),
)


class Batching:
    def __init__(
        self,
        spool: Spool,
        ledger: Ledger,
        results: ResultsFolder | None,
        consult: Consult,
        judge: Callable[[Scan], bool],
        report_stuck: Callable[[str, OSError], None],
    ) -> None:
        """`judge` takes one document to its verdict, and returns whether its files are put away."""
        self._ledger = ledger
        self._batches = BatchStore(ledger.database)
        self._cutting = Cutting(spool, self._batches, consult)
        self._results = results
        self._consult = consult
        self._judge = judge
        self._report_stuck = report_stuck
        self.documents_left = 0
        """Of the batch that is being judged, beyond the next."""

    def steps(self, scan: Scan) -> Iterator[None]:
        """Each step does a little of the work on a scan that has a `tray` or a `stack`."""
        taken: list[Scan] = []
        run: Run | None
        if scan.stack:
            run = Run.open(scan.stack)
        else:
            assert scan.tray
            run, taken = yield from self._cutting.copy_in(scan, scan.tray)
        if run:
            if not run.ticket.batch:
                raise OSError(f"The ticket in {run.folder} cannot be read")
            scan.stack = run.folder
            scan.files = [run.folder]
            self._batches.note_files(file.key for file in run.ticket.batch.files)
        self.release(scan, taken)
        if run:
            yield from self._judge_all(run, scan.turn)

    def release(self, scan: Scan, taken: Sequence[Scan]) -> None:
        """Delete the files that are in the spool now, and hand the others back to the hot folder."""
        if not scan.tray:
            return
        taken_paths = {file.files[0] for file in taken}
        for file in scan.tray.files:
            file.finished(file.files[0] in taken_paths and self._deleted(file))
        scan.tray = None

    def _deleted(self, file: Scan) -> bool:
        if not file.unchanged():  # it has gained pages since, and is taken again with them
            return False
        try:
            file.files[0].unlink()
        except OSError as error:
            self._report_stuck(file.label, error)
            return False
        return True

    def _judge_all(self, run: Run, turn: int | None) -> Iterator[None]:
        ticket = run.ticket.batch
        assert ticket
        if not self._ledger.find(_entry_id(run)):
            if not (run.folder / PLAN).exists():
                made = yield from self._make_plan(run, ticket)
                write_whole(run.folder / PLAN, made.model_dump_json())
            plan = BatchPlan.model_validate_json((run.folder / PLAN).read_bytes())
            _delete_unplanned(run, plan)
            for number, document in enumerate(plan.documents, 1):
                self.documents_left = len(plan.documents) - number
                scan = _scan_of(run, plan, number, turn)
                if scan.files and not self._judge(scan):
                    raise OSError(f"The pages of {document.label} cannot be moved out of {run.folder}")
                yield
            self._close(run, plan)
        run.remove()

    def _make_plan(self, run: Run, ticket: BatchTicket) -> Generator[None, None, BatchPlan]:
        pages = run.pages()
        files = ticket.files or [SourceFile(label=run.name, pages=len(pages), claims=run.ticket.claims)]
        problems = [file.problem for file in files for _ in range(file.pages)]
        marks = []
        for page, problem in zip(pages, problems, strict=True):
            marks.append(SplitSigns(unreadable=True) if problem else self._marks_on(page, ticket.rule.by))
            yield
        return make_plan(ticket, files, pages, marks)

    def _marks_on(self, page: Path, by: SplitBy) -> SplitSigns:
        if by == "count":
            return SplitSigns()
        try:
            [marks] = self._consult(ReadMarks(page, by))
        except Unreadable:
            return SplitSigns(unreadable=True)
        assert isinstance(marks, SplitSigns)
        return marks

    def _close(self, run: Run, plan: BatchPlan) -> None:
        """Record the totals, and with them the CSV file that is due."""
        with self._ledger.database.transaction():
            settled = self._batches.take_out(run.id)
            totals = Counter(document.verdict for document in settled)
            end = BatchEnd(id=run.id, name=run.name, documents=len(plan.documents), pages=plan.pages, totals=totals)
            self._ledger.append("batch", end.model_dump(), _entry_id(run))
            if self._results:
                rows = [_row(run.name, plan.documents[document.number - 1], document) for document in settled]
                self._results.add_batch(run.name, run.id, [COLUMNS, *rows])
        log.info("Batch %r is done: %s", run.name, ", ".join(f"{count} {name}" for name, count in totals.items()))


def _entry_id(run: Run) -> str:
    return f"batch {run.id}"


def _delete_unplanned(run: Run, plan: BatchPlan) -> None:
    """Separator sheets, and blank pages outside any document."""
    planned = {page for document in plan.documents for page in document.pages}
    for page in run.pages():
        if page.name not in planned:
            page.unlink()


def _scan_of(run: Run, plan: BatchPlan, number: int, turn: int | None) -> Scan:
    """One document, with those of its pages that have not been put away."""
    assert run.ticket.batch
    document = plan.documents[number - 1]
    pages = [run.folder / name for name in document.pages]
    name = f"{run.folder.name}/{number}"
    is_from_files = bool(run.ticket.batch.files)
    return Scan(
        run.ticket.source,
        document.label,
        [page for page in pages if page.exists()],
        run.ticket.kind,
        document.claims,
        key=None if is_from_files else name,
        arrival=name if is_from_files else None,
        incomplete=document.incomplete,
        problem=document.problem,
        can_gain_pages=document.can_gain_pages,
        turn=turn,
        place=BatchPlace(
            id=run.id, name=run.name, number=number, documents=len(plan.documents), first_page=document.first_page
        ),
    )


def _row(batch: str, planned: PlannedDocument, settled: Settled) -> list[object]:
    cells = settled._asdict() | {
        "batch": batch,
        "document": settled.number,
        "file": planned.label,
        "first_page": planned.first_page,
        "pages": len(planned.pages),
        "id": settled.verdict_id,
    }
    return [cells[column] for column in COLUMNS]
