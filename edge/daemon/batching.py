"""Takes a batch to its end, in small steps between which other sheets are judged.

A batch is copied into the spool, split, judged document by document, and closed. What each stage has done is on the
disk before the next begins, so after an error or a kill the work simply starts again and passes over what is done.
"""

import logging
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

from edge.capture.batch_plan import PLAN, BatchPlan, BatchTicket, PlannedDocument, SourceFile, make_plan
from edge.capture.scan import Scan
from edge.capture.spool import Run, Spool
from edge.daemon.client import ExaminerClient
from edge.daemon.cutting import Cutting
from edge.daemon.jobs import ReadMarks
from edge.daemon.queued import QueuedScan
from edge.daemon.results import BatchRow, ResultsFolder
from edge.splitting import SplitSigns
from edge.store.batches import BatchStore, Settled
from edge.store.documents import BatchEnd, BatchPlace
from edge.store.files import write_whole
from edge.store.ledger import Ledger

log = logging.getLogger(__name__)

type JudgeDocument = Callable[[QueuedScan, Sequence[QueuedScan]], bool]
"""Takes a document, given those that follow it, to its verdict. Returns whether its files are put away."""


class Batching:
    """The stages of a batch, for the judging thread."""

    def __init__(
        self,
        spool: Spool,
        ledger: Ledger,
        results: ResultsFolder | None,
        examiners: ExaminerClient,
        judge: JudgeDocument,
        report_stuck: Callable[[str, OSError], None],
    ) -> None:
        """`report_stuck` is told of a file that cannot be deleted, by its label."""
        self.documents_left = 0
        """Of the batch that is being judged, beyond the next."""
        self._ledger = ledger
        self._batches = BatchStore(ledger.database)
        self._cutting = Cutting(spool, self._batches, examiners)
        self._results = results
        self._examiners = examiners
        self._judge = judge
        self._report_stuck = report_stuck

    def steps(self, scan: Scan) -> Iterator[None]:
        """Each step does a little of the work on a scan that has a `tray` or a `stack`."""
        taken: Sequence[Scan] = []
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
            yield from self._judge_run(run, scan.turn)

    def release(self, scan: Scan, taken: Sequence[Scan]) -> None:
        """Delete a tray's files that are in the spool now, and hand the others back to the hot folder."""
        if not scan.tray:
            return
        taken_paths = {file.files[0] for file in taken}
        for file in scan.tray.files:
            is_gone = file.files[0] in taken_paths and self._delete(file)
            file.finished(is_gone)
        scan.tray = None

    def _delete(self, file: Scan) -> bool:
        """Returns whether the file is gone."""
        if not file.unchanged():  # it has gained pages since, and is taken again with them
            return False
        try:
            file.files[0].unlink()
        except OSError as error:
            self._report_stuck(file.label, error)
            return False
        return True

    def _judge_run(self, run: Run, turn: int | None) -> Iterator[None]:
        """Split, judge and close a batch that lies in the spool."""
        is_closed = self._ledger.find(_entry_id(run))
        if not is_closed:
            plan_file = run.folder / PLAN
            if not plan_file.exists():
                assert run.ticket.batch
                new_plan = yield from self._make_plan(run, run.ticket.batch)
                write_whole(plan_file, new_plan.model_dump_json())
            plan = BatchPlan.model_validate_json(plan_file.read_bytes())
            _delete_unplanned(run, plan)
            yield from self._judge_documents(run, plan, turn)
            self._close(run, plan)
        run.remove()

    def _make_plan(self, run: Run, ticket: BatchTicket) -> Generator[None, None, BatchPlan]:
        """Look at each page in a step of its own, and return where the documents begin and end."""
        pages = run.pages()
        files = ticket.files or [SourceFile(label=run.name, pages=len(pages), claims=run.ticket.claims)]
        problems = [file.problem for file in files for _ in range(file.pages)]
        marks = {page: SplitSigns(unreadable=bool(problem)) for page, problem in zip(pages, problems, strict=True)}
        if ticket.rule.by != "count":  # which needs no look at the pages
            jobs = [ReadMarks(page, ticket.rule.by) for page in pages if not marks[page].unreadable]
            for job, upcoming in _with_following(jobs, self._examiners.pool.spare_count):
                marks[job.page] = self._examiners.read_marks(job, upcoming)
                yield
        return make_plan(ticket, files, pages, list(marks.values()))

    def _judge_documents(self, run: Run, plan: BatchPlan, turn: int | None) -> Iterator[None]:
        numbers = range(1, len(plan.documents) + 1)
        documents = (QueuedScan.of(_scan_of(run, plan, number, turn)) for number in numbers)
        self.documents_left = len(plan.documents)
        for queued, following in _with_following(documents, self._examiners.pool.spare_count):
            self.documents_left -= 1
            if queued.scan.files and not self._judge(queued, following):
                raise OSError(f"The pages of {queued.scan.label} cannot be moved out of {run.folder}")
            yield

    def _close(self, run: Run, plan: BatchPlan) -> None:
        """Record the totals, and with them the CSV file that is due."""
        with self._ledger.database.transaction():
            settled = self._batches.take_out(run.id)
            totals = Counter(document.verdict for document in settled)
            end = BatchEnd(id=run.id, name=run.name, documents=len(plan.documents), pages=plan.pages, totals=totals)
            self._ledger.append("batch", end.model_dump(), _entry_id(run))
            if self._results:
                rows = [_csv_row(run.name, plan.documents[document.number - 1], document) for document in settled]
                self._results.add_batch(run.name, run.id, rows)
        summary = ", ".join(f"{count} {verdict}" for verdict, count in totals.items())
        log.info("Batch %r is done: %s", run.name, summary)


def _with_following[Item](items: Iterable[Item], count: int) -> Iterator[tuple[Item, list[Item]]]:
    """Each item, with up to `count` of those that follow it."""
    window = deque[Item]()
    for item in items:
        window.append(item)
        if len(window) > count:
            yield window.popleft(), list(window)
    while window:
        yield window.popleft(), list(window)


def _entry_id(run: Run) -> str:
    """The id of the ledger entry that closes the batch."""
    return f"batch {run.id}"


def _delete_unplanned(run: Run, plan: BatchPlan) -> None:
    """Delete separator sheets, and blank pages outside any document."""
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
    place = BatchPlace(
        id=run.id, name=run.name, number=number, documents=len(plan.documents), first_page=document.first_page
    )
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
        place=place,
    )


def _csv_row(batch: str, planned: PlannedDocument, settled: Settled) -> BatchRow:
    return BatchRow(
        batch=batch,
        document=settled.number,
        file=planned.label,
        first_page=planned.first_page,
        pages=len(planned.pages),
        claim=settled.claim,
        verdict=settled.verdict,
        log10_lr=settled.log10_lr,
        best=settled.best,
        form=settled.form,
        reason=settled.reason,
        id=settled.verdict_id,
    )
