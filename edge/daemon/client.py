"""Has the examiners do each kind of job, and finds out whether a failure is the file's fault or the desk's."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from edge.daemon.jobs import (
    Answer,
    Cut,
    Examine,
    Examined,
    ExaminerProcess,
    Job,
    LatePictures,
    Lift,
    Load,
    ReadMarks,
)
from edge.daemon.pool import ExaminerPool
from edge.errors import DeskFault, InkgateError, TooLarge, Unreadable
from edge.runtime.part import Part
from edge.runtime.worker import PATIENCE_S
from edge.splitting import SplitSigns
from edge.store.documents import Picture
from edge.store.ledger import Ledger
from edge.verdict import Offered

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The desk is stopping. The scan stays where it is, and is taken up again at the next start."""


class ExaminerClient:
    """For the thread of the part `caller`, whose progress it notes. Any job may raise Interrupted.

    `examine`, `cut` and `read_marks` raise Unreadable where the file is to blame, and DeskFault where it is not.
    """

    def __init__(
        self, workers: Sequence[ExaminerProcess], ledger: Ledger, caller: Part, has_room: Callable[[], bool]
    ) -> None:
        self.pool = ExaminerPool(workers, ledger, self._on_progress)
        self._caller = caller
        self._has_room = has_room
        self._after_verdict: Iterator[Answer] = iter(())
        """What is left of the answers to the last `Examine`."""

    def load(self) -> None:
        """Load the models. Raises InkgateError if that fails."""
        self._all_answers(Load())

    def examine(self, job: Examine, upcoming: Sequence[Job]) -> Examined:
        """Return as soon as the verdict is known. The examiner goes on to draw the `late_pictures`."""

        def attempt(upcoming: Sequence[Job]) -> Answer:
            answers = self._answers(job, upcoming)
            first = next(answers)
            self._after_verdict = answers
            return first

        examined = self._try_twice(attempt, upcoming)
        assert isinstance(examined, Examined)
        return examined

    def late_pictures(self) -> list[Picture]:
        """Wait for the last document's pictures. There are none if drawing failed, or if they were taken before."""
        pictures: list[Picture] = []
        try:
            for answer in self._after_verdict:
                assert isinstance(answer, LatePictures)
                pictures += answer.pictures
        except (InkgateError, Interrupted) as error:  # the verdict stands without them
            log.warning("Some of a verdict's pictures were not drawn: %r", error)
        return pictures

    def lift(self, job: Lift) -> Offered:
        """The references on a sheet. Raises InkgateError if it gives none."""
        [offered] = self._all_answers(job)
        assert isinstance(offered, Offered)
        return offered

    def cut(self, job: Cut) -> list[Path]:
        """The pages that were written. A file that is a single image gives none."""
        answers = self._try_twice(lambda _: self._all_answers(job))
        return [page for page in answers if isinstance(page, Path)]

    def read_marks(self, job: ReadMarks, upcoming: Sequence[Job] = ()) -> SplitSigns:
        """What a page of a batch shows that bears on the split. A page that fails is marked as unreadable."""
        try:
            [marks] = self._try_twice(lambda upcoming: self._all_answers(job, upcoming), upcoming)
        except Unreadable:
            return SplitSigns(unreadable=True)
        assert isinstance(marks, SplitSigns)
        return marks

    def _on_progress(self) -> None:
        if self._caller.stopping:
            raise Interrupted
        self._caller.expect(PATIENCE_S)

    def _answers(self, job: Job, upcoming: Sequence[Job]) -> Iterator[Answer]:
        self.late_pictures()  # nobody wants them any more, but the examiner must be free
        self._caller.expect(PATIENCE_S)
        try:
            for answer in self.pool.run(job, upcoming):
                yield answer
                self._caller.expect(PATIENCE_S)
        except Unreadable:
            if self._caller.stopping:  # a signal to the whole group has ended the examiner too
                raise Interrupted from None
            raise

    def _all_answers(self, job: Job, upcoming: Sequence[Job] = ()) -> list[Answer]:
        return list(self._answers(job, upcoming))

    def _try_twice[Result](self, attempt: Callable[[Sequence[Job]], Result], upcoming: Sequence[Job] = ()) -> Result:
        """A second try tells a file that breaks the decoder from an examiner that was killed for another reason."""
        for jobs_ahead in (upcoming, ()):
            try:
                return attempt(jobs_ahead)
            except TooLarge, DeskFault:
                raise
            except Unreadable as error:
                problem = str(error)
                self.pool.stop_spares()  # the machine may have run out of memory
            except InkgateError as error:
                raise DeskFault(str(error)) from error
        if not self._has_room():
            raise OSError(f"Judging failed while the disk is full: {problem}")
        try:
            self._all_answers(Load(self_test=True))
        except InkgateError as error:
            raise DeskFault(f"The desk fails without any scan too: {error}") from error
        raise Unreadable(problem)
