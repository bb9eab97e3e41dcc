"""Takes each scan to its verdict: examine, commit, and only then publish and move the files."""

import hashlib
import logging
import secrets
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from edge.capture.scan import Scan
from edge.daemon.health import Measurements, clock_is_set
from edge.daemon.jobs import Answer, Examine, Examined, ExaminerProcess, Job, Lift, Load
from edge.daemon.upkeep import Upkeep
from edge.document.claims import agree
from edge.document.decide import decide_failed
from edge.document.findings import Circumstances
from edge.errors import InkgateError, Unreadable
from edge.runtime.part import RETRY_S, Fault, Part
from edge.store.documents import Document
from edge.store.ledger import Ledger
from edge.store.scans import Known, Scans
from edge.store.seen import Seen
from edge.verdict import Offered

log = logging.getLogger(__name__)

PATIENCE_S = 120  # for one page


class Interrupted(Exception):
    """The desk is stopping. The scan stays where it is, and is taken up again at the next start."""


def _content(scan: Scan) -> tuple[str, int]:
    """The SHA-256 of all its files, and their size."""
    digest, size = hashlib.sha256(), 0
    for path in scan.files:
        with suppress(OSError), path.open("rb") as file:  # the decoder says what is wrong with it
            hashlib.file_digest(file, lambda: digest)
            size += file.tell()
    return digest.hexdigest(), size


class Judging(Part):
    name = "judge"

    def __init__(
        self,
        examiner: ExaminerProcess,
        ledger: Ledger,
        scans: Scans,
        seen: Seen,
        upkeep: Upkeep,
        measurements: Measurements,
        has_room: Callable[[], bool],
        concluded: Callable[[Scan, Document | None], None],
    ) -> None:
        super().__init__()
        self._examiner, self._ledger, self._scans, self._measurements = examiner, ledger, scans, measurements
        self._seen = seen
        self._upkeep = upkeep
        self._has_room, self._concluded = has_room, concluded
        self.queue = deque[Scan]()
        examiner.on_progress = self._progressing

    def _progressing(self) -> None:
        if self.stopping:
            raise Interrupted
        self.expect(PATIENCE_S)

    def load(self) -> None:
        self._ask(Load())

    def submit(self, scan: Scan) -> None:
        self.queue.append(scan)
        self.wake()

    def step(self) -> None:
        self._upkeep.run()
        if not self.queue:
            self.rest(self._upkeep.due_in_s())
            return
        scan = self.queue[0]  # it stays there through an error, and is tried again
        try:
            done = self._enrol(scan) if scan.references else self._judge(scan)
        except Interrupted:
            return
        self.queue.popleft()
        scan.finished(done)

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
        """A second try tells a file that breaks the decoder from an examiner that was killed for another reason."""
        problem = ""
        for _ in range(2):
            try:
                [examined] = self._ask(Examine(scan.files, scan.label, scan.kind, scan.claims, scan.incomplete))
            except InkgateError as error:
                problem = str(error)
            else:
                assert isinstance(examined, Examined)
                return examined
        if not self._has_room():
            raise OSError(f"Judging failed while the disk is full: {problem}")
        name, kind, _ = agree(scan.claims, scan.kind)
        claimed = sorted({claim.name for claim in scan.claims if claim.name})
        return Examined(decide_failed(problem, Circumstances(scan.label, kind, name)), may_show=claimed)

    def _earlier_verdict(self, scan: Scan, sha256: str) -> Known | None:
        if scan.key:
            return self._scans.find_pass(scan.key)
        name, kind, _ = agree(scan.claims, scan.kind)
        stated_kind = kind if any(claim.kind for claim in scan.claims) else None
        return self._scans.find_file(sha256, scan.label, name, stated_kind)

    def _judge(self, scan: Scan) -> bool:
        """Returns whether the desk is done with the scan."""
        start = time.perf_counter()
        sha256, size = _content(scan)
        key = scan.key or sha256
        if known := self._earlier_verdict(scan, sha256):
            if not scan.unchanged():
                return False
            log.info("%r was delivered before: verdict %s stands", scan.label, known.verdict_id)
            self._measurements.duplicates += 1
            self._concluded(scan, None)
            return self._put_away(scan, known)

        examined = self._examine(scan)
        if not scan.unchanged() or (scan.may_grow and examined.torn):
            return False
        seconds = round(time.perf_counter() - start, 3)
        document = Document.of(
            examined.verdicts,
            model=examined.model,
            may_show=examined.may_show,
            source=scan.source,
            sha256=sha256,
            seconds=seconds,
            time_trusted=clock_is_set(),
        )
        known = self._commit(key, document, examined, size)
        self._concluded(scan, document)
        self._measurements.note(seconds, examined.stages_s)
        log.info("%r: %s (verdict %s)", scan.label, document.verdict, known.verdict_id)
        return self._put_away(scan, known)

    def _commit(self, key: str, document: Document, examined: Examined, size: int) -> Known:
        """One transaction, so that a kill leaves neither a signature forgotten nor a sheet a repeat of itself."""
        verdict_id = secrets.token_hex(12)
        while True:
            try:
                with self._ledger.database.transaction():
                    self._ledger.record(verdict_id, document, examined.pictures)
                    self._seen.add(verdict_id, examined.accepted)
                    self._upkeep.scans.note(verdict_id, document, size)
                    return self._scans.note(key, verdict_id, document)
            except sqlite3.OperationalError as error:
                self.report(Fault("storage error", f"Cannot record a verdict: {error}"))
                self.rest(RETRY_S)
                if self.stopping:
                    raise Interrupted from error

    def _put_away(self, scan: Scan, known: Known) -> bool:
        try:
            if scan.unchanged():  # else it has gained pages since, and is judged again with them
                self._upkeep.scans.keep(known.verdict_id, scan.files)
        except OSError as error:
            self.report(Fault("file stuck", f"{scan.label} is judged but cannot be moved: {error.strerror}"))
            return False
        self.report(None)
        return True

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
