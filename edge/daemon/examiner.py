"""Judges the daemon's documents, in a process of its own."""

from collections.abc import Iterator
from pathlib import Path

from edge.config import Config
from edge.daemon.cutting import copying_faults, no_room_for
from edge.daemon.health import free_mb
from edge.daemon.jobs import Answer, Cut, Examine, Examined, Job, Lift, Load, ReadMarks
from edge.document.enrol import EnrolmentOrder, advice_of, propose
from edge.document.examine import Settings, Submission, examine
from edge.document.findings import Reason
from edge.document.page_marks import read_marks
from edge.document.records import Records
from edge.document.soundness import check_models, desk_faults
from edge.errors import Refused
from edge.page.cut import cut_into_pages
from edge.runtime.memory import hand_back_memory, keep_no_large_buffers
from edge.store.database import Database
from edge.store.files import sync
from edge.verdict import Offered


class Examiner:
    def __init__(self, config: Config) -> None:
        keep_no_large_buffers()
        self._config = config
        with desk_faults():
            self._records = Records(Database(config.data))
        # Without a broker or the HTTP API, nobody would see the pictures. `inkgate accept` needs the signatures.
        self._settings = Settings(
            config.zones,
            config.codes,
            pictures="evidence" if config.mqtt or config.http else "references",
            claim_pattern=config.claim_pattern,
            strictness=config.strictness,
        )

    def work(self, job: Job) -> Iterator[Answer]:
        with desk_faults():
            match job:
                case Load():
                    yield from self._load(job)
                case Examine():
                    yield self._examine(job)
                case Lift():
                    yield self._lift(job)
                case Cut():
                    yield from self._cut(job)
                case ReadMarks():
                    yield read_marks(self._records, job.page, job.by, self._settings)
        hand_back_memory()

    def _load(self, job: Load) -> Iterator[None]:
        if job.self_test:
            check_models()
        for kind in self._config.kinds():
            self._records.judge(kind).version()
            yield None
        self._records.forms.catalogue()

    def _examine(self, job: Examine) -> Examined:
        expects_claim = self._config.expects_claim(job.source)
        submission = Submission(job.files, job.label, job.kind, job.claims, job.incomplete, expects_claim)
        examination = examine(self._records, submission, self._settings)
        findings = [finding for page in examination.findings for finding in page.findings]
        kinds = dict.fromkeys(finding.kind for finding in findings)
        return Examined(
            examination.verdicts,
            model=" ".join(self._records.judge(kind).version() for kind in kinds),
            pictures=examination.pictures,
            accepted=examination.accepted,
            torn=any(finding.reason == Reason.BROKEN for finding in findings),
            stages_s=examination.stages_s,
            may_show=examination.may_show,
            findings=examination.pictured,
        )

    def _cut(self, job: Cut) -> Iterator[Path]:
        with copying_faults(job.file):
            for page in cut_into_pages(job.file, job.folder, job.first_number):
                sync(page)
                if free_mb(job.folder) < self._config.min_free_mb:
                    raise no_room_for(job.file)
                yield page

    def _lift(self, job: Lift) -> Offered:
        """The back of a sheet is usually blank, so one side with references is enough."""
        results = propose(self._records, EnrolmentOrder(job.name, job.files, job.kind, self._config.zones))
        images = [image for result in results for image in result.images]
        if not images:
            raise Refused(results[0].reason)
        return Offered(images, advice_of(results))
