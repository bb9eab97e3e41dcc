"""Judges the daemon's documents, in a process of its own."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from edge.config import Config
from edge.daemon.copying import copying_faults, no_room_for
from edge.daemon.health import free_mb
from edge.daemon.jobs import Answer, Cut, Examine, Examined, Job, LatePictures, Lift, Load, MayRepeat, ReadMarks
from edge.document.enrol import EnrolmentOrder, advice_of, propose
from edge.document.examine import Settings, Submission, examine
from edge.document.findings import Reason
from edge.document.page_marks import read_marks
from edge.document.records import Records
from edge.document.soundness import check_models, desk_faults
from edge.errors import Refused
from edge.page.cut import cut_into_pages
from edge.runtime.memory import MemoryTrimmer, hand_back_memory, keep_no_large_buffers
from edge.runtime.worker import still_working
from edge.store.database import Database
from edge.store.files import sync
from edge.store.seen import Accepted
from edge.verdict import Offered

LARGE_FILE_BYTES = 200_000  # more than a crop has, and less than a page in colour


class Examiner:
    """Holds the models and the desk's settings, and does one job at a time."""

    def __init__(self, config: Config) -> None:
        keep_no_large_buffers()
        self._trimmer = MemoryTrimmer()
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
            draw_later=True,
        )
        self._last_may_repeat: Callable[[Sequence[Accepted]], bool] | None = None
        """The test for repeats of the document last examined."""

    def work(self, job: Job) -> Iterator[Answer]:
        """Do a job, and yield its answers. Raises DeskFault where the desk is to blame for a failure."""
        with desk_faults():
            match job:
                case Load():
                    self._load(job)
                case Examine():
                    yield from self._examine(job)
                case MayRepeat():
                    yield self._may_repeat(job)
                case Lift():
                    yield self._lift(job)
                case Cut():
                    yield from self._cut(job)
                case ReadMarks():
                    yield read_marks(self._records, job.page, job.by, self._settings)
        self._trimmer.after_job()

    def _load(self, job: Load) -> None:
        if job.self_test:
            check_models()
        for kind in self._config.kinds():
            self._records.judge(kind).version()
            still_working()
        self._records.forms.catalogue()

    def _examine(self, job: Examine) -> Iterator[Examined | LatePictures]:
        self._last_may_repeat = None
        if any(map(_is_large, job.files)):
            hand_back_memory()  # what small jobs have left would add to the peak
        expects_claim = self._config.expects_claim(job.source)
        submission = Submission(job.files, job.label, job.kind, job.claims, job.incomplete, expects_claim)
        examination = examine(self._records, submission, self._settings)
        self._last_may_repeat = examination.may_repeat
        findings = [finding for page in examination.findings for finding in page.findings]
        kinds = dict.fromkeys(finding.kind for finding in findings)
        yield Examined(
            examination.verdicts,
            model=" ".join(self._records.judge(kind).version() for kind in kinds),
            pictures=examination.pictures,
            late_picture_count=examination.undrawn_count,
            accepted=examination.accepted,
            torn=any(finding.reason == Reason.BROKEN for finding in findings),
            stages_s=examination.stages_s,
            may_show=examination.may_show,
            findings=examination.pictured,
        )
        yield LatePictures(examination.draw_rest())

    def _may_repeat(self, job: MayRepeat) -> bool:
        if self._last_may_repeat is None:  # the process that examined the document has died since
            return True
        return self._last_may_repeat(job.accepted)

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


def _is_large(file: Path) -> bool:
    try:
        return file.stat().st_size > LARGE_FILE_BYTES
    except OSError:  # the decoder says what is wrong with it
        return False
