"""Takes each scan to its verdict: examine, commit, and only then publish and move the files."""

import hashlib
import logging
import secrets
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from edge.capture.claims import agree
from edge.capture.scan import Scan
from edge.daemon.health import Measurements, clock_is_set
from edge.daemon.jobs import Answer, Examine, ExaminerProcess, Job, Lift, Load, Remember, Restart, Summary
from edge.errors import InkgateError, Unreadable
from edge.runtime.part import RETRY_S, Fault, Part
from edge.store.documents import Document
from edge.store.ledger import Ledger
from edge.store.scans import Known, Scans
from edge.verdict import Verdict

log = logging.getLogger(__name__)

PATIENCE_S = 120  # for one page
ERASE_EVERY_S, EXPIRE_EVERY_S = 5, 60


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


def _document(scan: Scan, pages: list[Verdict], summary: Summary, **fields: object) -> Document:
    """Where it is not clear whose the document is, nobody is accused; where it is not whole, nobody is passed."""
    if summary.dispute:
        doubted = {"verdict": "review", "reason": summary.dispute, "log10_lr": None, "signers": None}
        pages = [page if page.verdict == "unreadable" else page.model_copy(update=doubted) for page in pages]
    document = Document.of(pages, model=summary.model, source=scan.source, time_trusted=clock_is_set(), **fields)
    if scan.incomplete and document.verdict in ("match", "missing"):
        reason = f"{scan.incomplete}, so pages may be missing: scan it again"
        return document.model_copy(update={"verdict": "review", "reason": reason})
    return document


class Judging(Part):
    name = "judge"

    def __init__(
        self,
        examiner: ExaminerProcess,
        ledger: Ledger,
        scans: Scans,
        measurements: Measurements,
        has_room: Callable[[], bool],
        concluded: Callable[[Scan, Document | None], None],
    ) -> None:
        super().__init__()
        self._examiner, self._ledger, self._scans, self._measurements = examiner, ledger, scans, measurements
        self._has_room, self._concluded = has_room, concluded
        self.queue = deque[Scan]()
        self._erase_at = self._expire_at = 0.0
        examiner.on_progress = self._progressing

    def _progressing(self) -> None:
        if self.stopping:
            raise Interrupted
        self.expect(PATIENCE_S)

    def load(self) -> None:
        list(self._ask(Load()))

    def submit(self, scan: Scan) -> None:
        self.queue.append(scan)
        self.wake()

    def step(self) -> None:
        if (now := time.monotonic()) >= self._erase_at:
            if now >= self._expire_at:
                self._expire_at = now + EXPIRE_EVERY_S
                self._scans.expire()
            self._erase_at = now + ERASE_EVERY_S
            self._scans.erase_expired()
        if not self.queue:
            self.rest(ERASE_EVERY_S)
            return
        scan = self.queue[0]  # it stays there through an error, and is tried again
        try:
            done = self._enrol(scan) if scan.references else self._judge(scan)
        except Interrupted:
            return
        self.queue.popleft()
        scan.finished(done)

    def _ask(self, job: Job) -> Iterator[Answer]:
        self.expect(PATIENCE_S)
        try:
            for answer in self._examiner.run(job):
                if self.stopping and isinstance(answer, Verdict | None) and not isinstance(job, Remember):
                    raise Interrupted
                self.expect(PATIENCE_S)
                yield answer
        except Unreadable:
            if self.stopping:  # a signal to the whole group has ended the examiner too
                raise Interrupted from None
            raise

    def _examine(self, scan: Scan) -> tuple[list[Verdict], Summary]:
        """A second try tells a file that breaks the decoder from an examiner that was killed for another reason."""
        pages, problem = list[Verdict](), ""
        for _ in range(2):
            pages, summary = [], None
            try:
                for answer in self._ask(Examine(scan.files, scan.label, scan.kind, scan.claims)):
                    if isinstance(answer, Verdict):
                        pages.append(answer)
                    elif isinstance(answer, Restart):
                        pages = []
                    elif isinstance(answer, Summary):
                        summary = answer
            except InkgateError as error:
                problem = str(error)
            if summary and pages:
                return pages, summary
        if not self._has_room():
            raise OSError(f"Judging failed while the disk is full: {problem}")
        name, kind, _ = agree(scan.claims, scan.kind)
        pages.append(Verdict.unreadable(scan.label, len(pages) + 1, kind, name, problem or "The file has no pages"))
        return pages, Summary("", "", [], {})

    def _judge(self, scan: Scan) -> bool:
        start, (sha256, size) = time.perf_counter(), _content(scan)
        key, (name, kind, _) = scan.key or sha256, agree(scan.claims, scan.kind)
        stated = kind if any(claim.kind for claim in scan.claims) else None
        if known := self._scans.find_pass(key) if scan.key else self._scans.find_file(key, scan.label, name, stated):
            if not scan.unchanged():
                return False
            log.info("%r was delivered before: verdict %s stands", scan.label, known.verdict_id)
            folder = self._scans.folder(known)
            if not folder.exists() and known.outcome != "unreadable":  # the desk may have been killed before this
                self._remember(known, self._examine(scan)[1])
            if not (folder / scan.files[0].name).exists():
                self._scans.note_again(key, known, size)
            self._measurements.duplicates += 1
            self._concluded(scan, None)
        else:
            pages, summary = self._examine(scan)
            # A page that was decoded but is too poor to judge has regions, and will get no better.
            torn = pages[-1].verdict == "unreadable" and not pages[-1].regions
            if not scan.unchanged() or (scan.may_grow and torn):
                return False
            seconds = round(time.perf_counter() - start, 3)
            document = _document(scan, pages, summary, sha256=sha256, seconds=seconds)
            known = self._commit(key, document, summary, size)
            self._concluded(scan, document)
            self._measurements.note(seconds, summary.stages_s)
            log.info("%r: %s (verdict %s)", scan.label, document.verdict, known.verdict_id)
            self._remember(known, summary)
        return self._put_away(scan, known)

    def _commit(self, key: str, document: Document, summary: Summary, size: int) -> Known:
        verdict_id = secrets.token_hex(12)
        while True:
            try:
                with self._ledger.database.transaction():
                    self._ledger.record(verdict_id, document, summary.pictures)
                    return self._scans.note(key, verdict_id, document, size)
            except sqlite3.OperationalError as error:
                self.report(Fault("storage error", f"Cannot record a verdict: {error}"))
                self.rest(RETRY_S)
                if self.stopping:
                    raise Interrupted from error

    def _remember(self, known: Known, summary: Summary) -> None:
        """After the commit, or a sheet that is judged again after a kill would be a copy of itself."""
        try:
            if summary.model and not summary.dispute:
                list(self._ask(Remember(known.verdict_id)))
        except (InkgateError, Interrupted) as error:
            log.warning("Later copies of verdict %s will not be known: %s", known.verdict_id, error)

    def _put_away(self, scan: Scan, known: Known) -> bool:
        try:
            if scan.unchanged():  # else it has gained pages since, and is judged again with them
                self._scans.keep(known, scan.files)
        except OSError as error:
            self.report(Fault("file stuck", f"{scan.label} is judged but cannot be moved: {error.strerror}"))
            return False
        self.report(None)
        return True

    def _enrol(self, scan: Scan) -> bool:
        assert scan.references
        name, kind, _ = agree(scan.claims, scan.kind)
        try:
            answers = self._ask(Lift(scan.files, kind, name or ""))
            scan.references.set_result([image for image in answers if isinstance(image, bytes)])
        except InkgateError as error:
            scan.references.set_exception(error)
        self._concluded(scan, None)
        for file in scan.files:
            with suppress(OSError):  # the next start clears it
                file.unlink()
        return True
