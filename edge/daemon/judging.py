"""Takes each scan to its verdict: examine, commit, and only then publish and move the files."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from edge.capture.scan import Scan
from edge.capture.spool import Spool
from edge.daemon.batching import Batching
from edge.daemon.health import Measurements, clock_is_set
from edge.daemon.history import History, content_of, verdict_id_for
from edge.daemon.jobs import Answer, Examine, Examined, ExaminerProcess, Job, Lift, Load
from edge.daemon.results import ResultsFolder
from edge.daemon.upkeep import Upkeep
from edge.document.claims import agree
from edge.document.decide import decide_failed
from edge.document.findings import Circumstances
from edge.errors import DeskFault, DiskFull, InkgateError, TooLarge, Unreadable
from edge.runtime.part import RETRY_S, Fault, Part
from edge.store.documents import Document
from edge.store.ledger import Ledger
from edge.store.seen import Seen
from edge.verdict import Offered

log = logging.getLogger(__name__)

PATIENCE_S = 120  # for one page
TRY_AGAIN_S = 30  # on a damaged desk


class Interrupted(Exception):
    """The desk is stopping. The scan stays where it is, and is taken up again at the next start."""


def _failed(scan: Scan, problem: str) -> Examined:
    name, kind, _ = agree(scan.claims, scan.kind)
    claimed = sorted({claim.name for claim in scan.claims if claim.name})
    return Examined(decide_failed(problem, Circumstances(scan.label, kind, name)), may_show=claimed)


class Judging(Part):
    name = "judge"

    def __init__(
        self,
        examiner: ExaminerProcess,
        ledger: Ledger,
        history: History,
        seen: Seen,
        upkeep: Upkeep,
        measurements: Measurements,
        has_room: Callable[[], bool],
        concluded: Callable[[Scan, Document | None], None],
        spool: Spool,
        results: ResultsFolder | None,
    ) -> None:
        super().__init__()
        self._examiner = examiner
        self._ledger = ledger
        self._history = history
        self._seen = seen
        self._upkeep = upkeep
        self._measurements = measurements
        self._has_room = has_room
        self._concluded = concluded
        self._results = results
        self._batching = Batching(spool, ledger, results, self._consult, self._judge, self._report_stuck)
        self.queue = deque[Scan]()
        self._batches = deque[Scan]()
        """They are worked on while `queue` is empty, so that no customer waits for one."""
        self._batch_steps: Iterator[None] | None = None
        self.held_back: list[Scan] = []
        """Spooled scans that wait for a repair of the desk."""
        self._damage: dict[Path | None, Fault] = {}
        """Why each waiting file could not be judged. Under None, why the models did not load."""
        self._try_again_at = 0.0
        examiner.on_progress = self._progressing

    def _progressing(self) -> None:
        if self.stopping:
            raise Interrupted
        self.expect(PATIENCE_S)

    def load(self) -> None:
        """Load the models. A desk on which that fails still runs, so that it can say so."""
        try:
            self._ask(Load())
        except (DeskFault, Unreadable) as error:
            self._note_damage(None, error)
        else:
            self._damage.pop(None, None)

    def submit(self, scan: Scan) -> None:
        (self._batches if scan.tray or scan.stack else self.queue).append(scan)
        self.wake()

    def waiting(self) -> int:
        """How many documents wait. A batch counts as one until it is split."""
        in_batch = self._batching.documents_left if self._batch_steps else 0
        return len(self.queue) + len(self.held_back) + len(self._batches) + in_batch

    def step(self) -> None:
        self._upkeep.run()
        with suppress(Interrupted):
            if self._damage and time.monotonic() >= self._try_again_at:
                self._try_again()
            if self.queue:
                self._take_next()
            elif self._batches:
                self._advance_batch()
            else:
                self.rest(min(self._upkeep.due_in_s(), TRY_AGAIN_S))

    def _take_next(self) -> None:
        scan = self.queue[0]  # it stays there through an error, and is tried again
        try:
            done = self._enrol(scan) if scan.references else self._judge(scan)
        except DeskFault as error:  # it may concern one kind or one person, so others go ahead
            self._note_damage(scan.files[0], error)
            if not scan.offered_again:
                self.held_back.append(self.queue.popleft())
                return
            done = False
        self.queue.popleft()
        scan.finished(done)

    def _advance_batch(self) -> None:
        """Take one step with the oldest batch. After an error, its steps start again."""
        scan = self._batches[0]
        steps = self._batch_steps or self._batching.steps(scan)
        self._batch_steps = None
        try:
            next(steps)
        except StopIteration:
            self._batches.popleft().finished(True)
            if self._damage:
                self._report_damage()
        except DeskFault as error:
            self._note_damage(scan.files[0], error)
            self._batches.popleft()
            if scan.tray:
                self._batching.release(scan, taken=[])
                scan.finished(False)
            else:
                self.held_back.append(scan)
        else:
            self._batch_steps = steps

    def _note_damage(self, file: Path | None, error: InkgateError) -> None:
        self._examiner.stop()  # the next one reads everything afresh
        if not self._damage:
            self._try_again_at = time.monotonic() + TRY_AGAIN_S
        state = "disk full" if isinstance(error, DiskFull) else "desk damaged"
        self._damage[file] = Fault(state, f"{error}. Scans wait meanwhile")
        self._report_damage()

    def _report_damage(self) -> None:
        """The fault lasts while any scan waits for the repair."""
        self._damage = {file: fault for file, fault in self._damage.items() if file is None or file.exists()}
        self.report(next(iter(self._damage.values()), None))

    def _try_again(self) -> None:
        self._try_again_at = time.monotonic() + TRY_AGAIN_S
        if None in self._damage:
            self.load()
        if not self.queue:  # new customers go first
            for scan in self.held_back:
                self.submit(scan)
            self.held_back.clear()
        self._report_damage()

    def _ask(self, job: Job) -> list[Answer]:
        self.expect(PATIENCE_S)
        answers = []
        try:
            for answer in self._examiner.run(job):
                answers.append(answer)
                self.expect(PATIENCE_S)
        except Unreadable:
            if self.stopping:  # a signal to the whole group has ended the examiner too
                raise Interrupted from None
            raise
        return answers

    def _examine(self, scan: Scan) -> Examined:
        if scan.problem:
            return _failed(scan, scan.problem)
        try:
            job = Examine(scan.files, scan.label, scan.kind, scan.claims, scan.incomplete, scan.source)
            [examined] = self._consult(job)
        except Unreadable as error:
            return _failed(scan, str(error))
        assert isinstance(examined, Examined)
        return examined

    def _consult(self, job: Job) -> list[Answer]:
        """A second try tells a file that breaks the decoder from an examiner that was killed for another reason.

        Raises Unreadable where the scan is to blame, and DeskFault where it is not.
        """
        for _ in range(2):
            try:
                return self._ask(job)
            except TooLarge, DeskFault:
                raise
            except Unreadable as error:
                problem = str(error)
            except InkgateError as error:
                raise DeskFault(str(error)) from error
        if not self._has_room():
            raise OSError(f"Judging failed while the disk is full: {problem}")
        try:
            self._ask(Load(self_test=True))
        except InkgateError as error:
            raise DeskFault(f"The desk fails without any scan too: {error}") from error
        raise Unreadable(problem)

    def _judge(self, scan: Scan) -> bool:
        """Returns whether the desk is done with the scan."""
        start = time.perf_counter()
        self._ledger.database.require_in_place()
        sha256, size = content_of(scan)
        if earlier_id := self._history.verdict_of(scan, sha256):
            return self._pass_over(scan, earlier_id)

        examined = self._examine(scan)
        if not scan.unchanged() or (scan.may_grow and examined.torn):
            return False
        seconds = round(time.perf_counter() - start, 3)
        document = Document.of(
            examined.verdicts,
            model=examined.model,
            may_show=examined.may_show,
            findings=examined.findings,
            source=scan.source,
            sha256=sha256,
            seconds=seconds,
            time_trusted=clock_is_set(),
            batch=scan.place,
        )
        if known := self._history.same_answer(scan, document):
            self._history.note_duplicate(scan, document, known)
            return self._pass_over(scan, known.verdict_id)
        document = document.model_copy(update={"continues": self._history.earlier_part(scan, document)})
        verdict_id = verdict_id_for(scan, sha256)
        self._commit(scan, verdict_id, document, examined, size)
        self._concluded(scan, document)
        self._measurements.note(seconds, examined.stages_s)
        where = f" from page {scan.place.first_page}" if scan.place else ""
        log.info("%r%s: %s (verdict %s)", scan.label, where, document.verdict, verdict_id)
        return self._put_away(scan, verdict_id)

    def _pass_over(self, scan: Scan, verdict_id: str) -> bool:
        if not scan.unchanged():
            return False
        log.info("%r was delivered before: verdict %s stands", scan.label, verdict_id)
        self._measurements.duplicates += 1
        self._concluded(scan, None)
        return self._put_away(scan, verdict_id)

    def _commit(self, scan: Scan, verdict_id: str, document: Document, examined: Examined, size: int) -> None:
        """One transaction, so that a kill leaves neither a signature forgotten nor a sheet a repeat of itself."""
        while True:
            self._ledger.database.require_in_place()
            try:
                with self._ledger.database.transaction():
                    self._ledger.record(verdict_id, document, examined.pictures)
                    self._seen.add(verdict_id, examined.accepted)
                    self._upkeep.scans.note(verdict_id, document, size)
                    self._history.note(scan, verdict_id, document)
                    if self._results and (entry := self._ledger.find(verdict_id)):
                        self._results.add_verdict(entry)
                return
            except sqlite3.OperationalError as error:
                self.report(Fault("storage error", f"Cannot record a verdict: {error}"))
                self.rest(RETRY_S)
                if self.stopping:
                    raise Interrupted from error

    def _put_away(self, scan: Scan, verdict_id: str) -> bool:
        if not scan.unchanged():  # it has gained pages since, and is judged again with them
            return False
        try:
            self._upkeep.scans.keep(verdict_id, scan.files)
        except OSError as error:
            self._report_stuck(scan.label, error)
            return False
        self._report_damage()
        return True

    def _report_stuck(self, label: str, error: OSError) -> None:
        self.report(Fault("file stuck", f"{label} is judged but cannot be moved: {error.strerror}"))

    def _enrol(self, scan: Scan) -> bool:
        assert scan.references
        name, kind, _ = agree(scan.claims, scan.kind)
        try:
            [offered] = self._ask(Lift(scan.files, kind, name or ""))
            assert isinstance(offered, Offered)
            scan.references.set_result(offered)
        except InkgateError as error:
            scan.references.set_exception(error)
        self._concluded(scan, None)
        for file in scan.files:
            with suppress(OSError):  # the next start clears it
                file.unlink()
        return True
