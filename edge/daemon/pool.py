"""Keeps several examiners at work on a queue, with the same outcome as one would have.

Verdicts are still committed one at a time and in order. While the caller waits for one job, spare examiners work ahead
on those that follow it. What they found is used only if nothing that was recorded meanwhile could change it. So of two
copies of one signature that are examined at once, the second is examined again, and is then known as a repeat.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from edge.config import Config
from edge.daemon.jobs import Answer, Examine, ExaminerProcess, Job, Load, MayRepeat, start_examiner
from edge.runtime.memory import bytes_available
from edge.runtime.worker import MOST_BYTES, Worker
from edge.store.ledger import Ledger
from edge.store.seen import Accepted

log = logging.getLogger(__name__)

MOST_WORKERS_BY_DEFAULT = 4  # a Raspberry Pi's cores
FURTHER_WORKER_BYTES = 300_000_000  # an examiner's peak on a large page, with room to spare
BACKLOG_S = 1.0  # how long jobs must have been waiting before a spare examiner is started; about the cost of a start
IDLE_S = 60  # how long a spare examiner stays without a job


def default_worker_count(cores: int, available_bytes: int) -> int:
    """As many as there are cores, as long as one of them can still grow to the memory limit of a worker."""
    further_workers = max(available_bytes - MOST_BYTES, 0) // FURTHER_WORKER_BYTES
    return min(1 + further_workers, cores, MOST_WORKERS_BY_DEFAULT)


def examiners_for(config: Config) -> list[ExaminerProcess]:
    """The desk's workers. None has a process until it gets a job."""
    count = config.workers or default_worker_count(os.process_cpu_count() or 1, bytes_available())
    return [Worker(partial(start_examiner, config)) for _ in range(count)]


@dataclass
class _JobAhead:
    """A job that was begun before its turn."""

    job: Job
    answers: Iterator[Answer]
    last_entry: int
    """The ledger's last number when it was begun."""
    accepted_since: list[Accepted] = field(default_factory=list)


@dataclass
class _Member:
    """One of the pool's workers, and what it is doing."""

    worker: ExaminerProcess
    last_job_at: float | None = None
    """None while it has no process."""
    ahead: _JobAhead | None = None
    has_unwanted_job: bool = False
    """It is loading the models, or is still at a job whose turn will not come."""

    def begin(self, job: Job) -> Iterator[Answer]:
        self.last_job_at = time.monotonic()
        return self.worker.run(job)

    def stop(self) -> None:
        self.worker.stop()
        self.last_job_at = None
        self.ahead = None
        self.has_unwanted_job = False


class ExaminerPool:
    """A desk's examiners, for use by one thread. Only one has a process, unless jobs have been waiting."""

    def __init__(self, workers: Sequence[ExaminerProcess], ledger: Ledger, on_progress: Callable[[], None]) -> None:
        """`on_progress` is called for each sign of life from the worker that is waited for."""
        for worker in workers:
            worker.siblings = [other for other in workers if other is not worker]
            worker.on_progress = on_progress
        self._members = [_Member(worker) for worker in workers]
        self._ledger = ledger
        self._current = self._members[0]
        """It has the job whose turn it is, and so is free when the next turn comes."""
        self._backlog_since: float | None = None

    @property
    def spare_count(self) -> int:
        """How many jobs can be worked on ahead of their turn."""
        return len(self._members) - 1

    def run(self, job: Job, upcoming: Sequence[Job] = ()) -> Iterator[Answer]:
        """Return a job's answers, which must be used up before the next call. Raises what `Worker.results` does.

        `upcoming` are the jobs that will probably follow, in order.
        """
        self._drop_jobs_ahead(but=[job, *upcoming])
        holder = self._member_with(job)
        ahead = holder.ahead if holder else None
        if holder and ahead:
            self._current = holder
            holder.ahead = None
            self._work_ahead(upcoming)
            return self._valid_answers(ahead)
        answers = self._current.begin(job)
        self._work_ahead(upcoming)
        return answers

    def note_accepted(self, accepted: Sequence[Accepted]) -> None:
        """Call it for all writing that the desk is about to remember, which jobs under way may not have seen."""
        for member in self._members:
            if member.ahead:
                member.ahead.accepted_since += accepted

    def stop_idle_spares(self) -> None:
        """Give back the memory of the spare examiners that have had no job for a while."""
        now = time.monotonic()
        for member in self._spares():
            if member.last_job_at is not None and now - member.last_job_at > IDLE_S and not member.ahead:
                member.stop()

    def stop_spares(self) -> None:
        """Leave all memory to one examiner."""
        for member in self._spares():
            member.stop()

    def stop(self) -> None:
        """End all processes. The next job starts a fresh one."""
        for member in self._members:
            member.stop()

    def drop_jobs_ahead(self) -> None:
        """Call it when nothing waits any more."""
        self._drop_jobs_ahead(but=[])
        self._backlog_since = None

    def _spares(self) -> list[_Member]:
        return [member for member in self._members if member is not self._current]

    def _member_with(self, job: Job) -> _Member | None:
        return next((member for member in self._members if member.ahead and member.ahead.job is job), None)

    def _drop_jobs_ahead(self, but: Sequence[Job]) -> None:
        for member in self._spares():
            if member.ahead and member.ahead.job not in but:
                member.ahead = None
                member.has_unwanted_job = True
            if member.has_unwanted_job:
                member.has_unwanted_job = not member.worker.skip_results()

    def _work_ahead(self, upcoming: Sequence[Job]) -> None:
        """Give upcoming jobs to the spare examiners that are ready, and start more if the backlog lasts."""
        now = time.monotonic()
        if not upcoming:
            self._backlog_since = None
            return
        if self._backlog_since is None:
            self._backlog_since = now

        free = [member for member in self._spares() if not member.ahead and not member.has_unwanted_job]
        free.sort(key=lambda member: member.last_job_at is None)  # first those that are running
        not_begun = [job for job in upcoming if not self._member_with(job)]
        for member, job in zip(free, not_begun, strict=False):
            if member.last_job_at is not None:
                last_entry = self._ledger.last()
                member.ahead = _JobAhead(job, member.begin(job), last_entry)
            elif now - self._backlog_since >= BACKLOG_S:
                log.info("Documents are waiting: starting another worker")
                member.begin(Load())  # no document waits for this
                member.has_unwanted_job = True

    def _valid_answers(self, ahead: _JobAhead) -> Iterator[Answer]:
        """The answers to a job that was begun early. If they may be out of date, the job is done again."""
        answers = list(ahead.answers)
        if self._may_be_out_of_date(ahead):
            return self._current.begin(ahead.job)
        return iter(answers)

    def _may_be_out_of_date(self, ahead: _JobAhead) -> bool:
        if isinstance(ahead.job, Examine) and ahead.accepted_since:
            [may_repeat] = self._current.begin(MayRepeat(ahead.accepted_since))
            if may_repeat:
                return True
        # Every change to people, forms and calibration has an entry in the ledger.
        return any(entry.type != "verdict" for entry in self._ledger.entries(ahead.last_entry))
