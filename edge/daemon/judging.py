"""Takes each scan to its verdict: examine, commit, and only then publish and move the files. Pictures come last."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from edge.capture.scan import Scan
from edge.capture.spool import Spool
from edge.daemon.batching import Batching
from edge.daemon.client import ExaminerClient, Interrupted
from edge.daemon.health import Measurements, clock_is_set
from edge.daemon.history import History, content_of, verdict_id_for
from edge.daemon.jobs import Examined, ExaminerProcess, Lift
from edge.daemon.queued import QueuedScan
from edge.daemon.recording import VerdictRecorder
from edge.daemon.results import ResultsFolder
from edge.daemon.upkeep import Upkeep
from edge.document.claims import agree
from edge.document.decide import decide_failed
from edge.document.findings import Circumstances
from edge.errors import DeskFault, DiskFull, InkgateError, Unreadable
from edge.runtime.memory import MemoryTrimmer
from edge.runtime.part import RETRY_S, Fault, Part
from edge.store.documents import Document
from edge.store.people import People

log = logging.getLogger(__name__)

TRY_AGAIN_S = 30  # on a damaged desk


class JudgingHost(Protocol):
    """What judging needs of the desk."""

    def has_room(self) -> bool:
        """False while the disk is full."""

    def concluded(self, scan: Scan, document: Document | None) -> None:
        """The scan's verdict is committed. `document` is None for a scan that gets none, such as a duplicate."""

    def pictures_completed(self) -> None:
        """A verdict that is out already now has all the pictures that it will get."""


class Judging(Part):
    """The one thread that commits verdicts, in the order in which the scans came."""

    name = "judge"

    def __init__(
        self,
        host: JudgingHost,
        workers: Sequence[ExaminerProcess],
        people: People,
        spool: Spool,
        upkeep: Upkeep,
        results: ResultsFolder | None,
    ) -> None:
        super().__init__()
        self.measurements = Measurements()
        self.examiners = ExaminerClient(workers, people.ledger, self, host.has_room)
        self.queue = deque[QueuedScan]()
        """Single documents. Each stays here until the desk is done with it."""
        self.held_back: list[Scan] = []
        """Spooled scans that wait for a repair of the desk."""
        self._host = host
        self._people = people
        self._upkeep = upkeep
        self._history = History(people)
        self._recorder = VerdictRecorder(people, self._history, results)
        self._batching = Batching(spool, people.ledger, results, self.examiners, self._judge, self._report_stuck)
        self._batches = deque[Scan]()
        """They are worked on while `queue` is empty, so that no customer waits for one."""
        self._batch_steps: Iterator[None] | None = None
        self._damage: dict[Path | None, Fault] = {}
        """Why each waiting file could not be judged. Under None, why the models did not load."""
        self._try_again_at = 0.0
        self._trimmer = MemoryTrimmer()

    def load(self) -> None:
        """Load the models. A desk on which that fails still runs, so that it can say so."""
        try:
            self.examiners.load()
        except (DeskFault, Unreadable) as error:
            self._note_damage(None, error)
        else:
            self._damage.pop(None, None)

    def submit(self, scan: Scan) -> None:
        """Queue a document or a batch. Any thread may call it."""
        if scan.tray or scan.stack:
            self._batches.append(scan)
        else:
            self.queue.append(QueuedScan.of(scan))
        self.wake()

    def waiting(self) -> int:
        """How many documents wait. A batch counts as one until it is split."""
        in_batch = self._batching.documents_left if self._batch_steps else 0
        return len(self.queue) + len(self.held_back) + len(self._batches) + in_batch

    def step(self) -> None:
        """Finish the last document's pictures, and then take one document or one step of a batch."""
        self._upkeep.run()
        self._complete_pictures()
        self.examiners.pool.stop_idle_spares()
        with suppress(Interrupted):
            if self._damage and time.monotonic() >= self._try_again_at:
                self._try_again()
            if self.queue:
                self._take_next()
            elif self._batches:
                self._advance_batch()
            else:
                self.examiners.pool.drop_jobs_ahead()
                self._trimmer.after_job()  # a long document's pictures have passed through here
                self.rest(min(self._upkeep.due_in_s(), TRY_AGAIN_S))

    def close(self) -> None:
        """Wait for the last verdict's pictures."""
        with suppress(sqlite3.DatabaseError):  # the next start ends the wait for them
            self._complete_pictures()

    def _take_next(self) -> None:
        queued, *following = self.queue.copy()  # it stays in the queue through an error, and is tried again
        scan = queued.scan
        try:
            is_done = self._lift_references(scan) if scan.references else self._judge(queued, following)
        except DeskFault as error:  # it may concern one kind or one person, so others go ahead
            self._note_damage(scan.files[0], error)
            if not scan.offered_again:
                self.held_back.append(scan)
                self.queue.popleft()
                return
            is_done = False
        self.queue.popleft()
        scan.finished(is_done)

    def _advance_batch(self) -> None:
        """Take one step with the oldest batch. After an error, its steps start again."""
        scan = self._batches[0]
        steps = self._batch_steps or self._batching.steps(scan)
        self._batch_steps = None
        try:
            next(steps)
        except StopIteration:
            self._batches.popleft()
            scan.finished(True)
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

    def _judge(self, queued: QueuedScan, following: Sequence[QueuedScan]) -> bool:
        """Take one document to its verdict, and put its files away. Returns whether the desk is done with it."""
        scan = queued.scan
        started_at = time.perf_counter()
        self._people.database.require_in_place()
        content = content_of(scan)
        earlier_id = self._history.verdict_of(scan, content.sha256)
        if earlier_id:
            return self._pass_over(scan, earlier_id)

        examined = self._examine(queued, following)
        if not scan.unchanged() or (scan.may_grow and examined.torn):
            return False
        waited_s = time.perf_counter() - started_at
        seconds = round(max(waited_s, sum(examined.stages_s.values())), 3)  # it may have been examined before its turn
        document = Document.of(
            examined.verdicts,
            model=examined.model,
            may_show=examined.may_show,
            findings=examined.findings,
            source=scan.source,
            sha256=content.sha256,
            seconds=seconds,
            time_trusted=clock_is_set(),
            batch=scan.place,
        )
        known = self._history.same_answer(scan, document)
        if known:
            self._history.note_duplicate(scan, document, known)
            return self._pass_over(scan, known.verdict_id)

        document = document.model_copy(update={"continues": self._history.earlier_part(scan, document)})
        verdict_id = verdict_id_for(scan, content.sha256)
        self._commit(scan, verdict_id, document, examined, content.size)
        self._host.concluded(scan, document)
        self.measurements.note(seconds, examined.stages_s)
        where = f" from page {scan.place.first_page}" if scan.place else ""
        log.info("%r%s: %s (verdict %s)", scan.label, where, document.verdict, verdict_id)
        return self._put_away(scan, verdict_id)

    def _examine(self, queued: QueuedScan, following: Sequence[QueuedScan]) -> Examined:
        if not queued.job:
            return _unreadable(queued.scan, queued.scan.problem)
        spare_count = self.examiners.pool.spare_count
        upcoming = [later.job for later in following[:spare_count] if later.job]
        try:
            return self.examiners.examine(queued.job, upcoming)
        except Unreadable as error:
            return _unreadable(queued.scan, str(error))

    def _commit(self, scan: Scan, verdict_id: str, document: Document, examined: Examined, scan_bytes: int) -> None:
        """Keep trying until the disk takes the verdict, or the desk stops."""
        self.examiners.pool.note_accepted(examined.accepted)
        while True:
            try:
                self._recorder.commit(scan, verdict_id, document, examined, scan_bytes)
                return
            except sqlite3.OperationalError as error:
                self.report(Fault("storage error", f"Cannot record a verdict: {error}"))
                self.rest(RETRY_S)
                if self.stopping:
                    raise Interrupted from error

    def _complete_pictures(self) -> None:
        if self._recorder.complete_pictures(self.examiners.late_pictures()):
            self._host.pictures_completed()

    def _pass_over(self, scan: Scan, verdict_id: str) -> bool:
        if not scan.unchanged():
            return False
        log.info("%r was delivered before: verdict %s stands", scan.label, verdict_id)
        self.measurements.duplicates += 1
        self._host.concluded(scan, None)
        return self._put_away(scan, verdict_id)

    def _put_away(self, scan: Scan, verdict_id: str) -> bool:
        if not scan.unchanged():  # it has gained pages since, and is judged again with them
            return False
        try:
            self._people.kept_scans.keep(verdict_id, scan.files)
        except OSError as error:
            self._report_stuck(scan.label, error)
            return False
        self._report_damage()
        return True

    def _lift_references(self, scan: Scan) -> bool:
        """Hand an enrolment sheet's references to whoever waits for them, and delete the sheet."""
        assert scan.references
        agreed = agree(scan.claims, scan.kind)
        try:
            scan.references.set_result(self.examiners.lift(Lift(scan.files, agreed.kind, agreed.name or "")))
        except InkgateError as error:
            scan.references.set_exception(error)
        self._host.concluded(scan, None)
        for file in scan.files:
            with suppress(OSError):  # the next start clears it
                file.unlink()
        return True

    def _note_damage(self, file: Path | None, error: InkgateError) -> None:
        self.examiners.pool.stop()  # the next examiner reads everything afresh
        if not self._damage:
            self._try_again_at = time.monotonic() + TRY_AGAIN_S
        state = "disk full" if isinstance(error, DiskFull) else "desk damaged"
        self._damage[file] = Fault(state, f"{error}. Scans wait meanwhile")
        self._report_damage()

    def _report_damage(self) -> None:
        """The fault lasts while any scan waits for the repair. Any other fault is cleared."""
        self._damage = {file: fault for file, fault in self._damage.items() if file is None or file.exists()}
        self.report(next(iter(self._damage.values()), None))

    def _report_stuck(self, label: str, error: OSError) -> None:
        self.report(Fault("file stuck", f"{label} is judged but cannot be moved: {error.strerror}"))

    def _try_again(self) -> None:
        """See whether the desk has been repaired."""
        self._try_again_at = time.monotonic() + TRY_AGAIN_S
        if None in self._damage:
            self.load()
        if not self.queue:  # new customers go first
            for scan in self.held_back:
                self.submit(scan)
            self.held_back.clear()
        self._report_damage()


def _unreadable(scan: Scan, problem: str) -> Examined:
    """The verdict on a scan that no examiner could read."""
    agreed = agree(scan.claims, scan.kind)
    claimed = sorted({claim.name for claim in scan.claims if claim.name})
    return Examined(decide_failed(problem, Circumstances(scan.label, agreed.kind, agreed.name)), may_show=claimed)
