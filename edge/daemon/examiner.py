"""Judges the daemon's documents, in a process of its own."""

import io
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from edge.api import Inkgate
from edge.capture.claims import Agreed, agree
from edge.config import Config
from edge.daemon.jobs import Answer, Examine, Job, Lift, Load, Remember, Restart, Summary
from edge.daemon.sheet_claims import SheetClaims
from edge.errors import Refused, Unreadable
from edge.judges.base import Judgement
from edge.page.codes import read_codes
from edge.page.decode import read_pages
from edge.page.sheet import Page
from edge.runtime.memory import hand_back_memory, keep_no_large_buffers
from edge.store.documents import Picture
from edge.verdict import Verdict

log = logging.getLogger(__name__)
PICTURED_PAGES = 3
MOST_TELLING = ("suspect", "unreadable", "unknown", "review", "match", "missing")


def _pages(files: Sequence[Path]) -> Iterator[Page]:
    number = 0
    for file in files:
        for page in read_pages(file):
            page.number = number = number + 1
            hand_back_memory()
            yield page
            del page  # before the next is decoded
            hand_back_memory()


def _pictures(judgement: Judgement) -> list[Picture]:
    pictures, number = [], judgement.verdict.page
    try:
        if judgement.sample:
            pictures.append(Picture("sample", judgement.sample(), number))
        if judgement.explain:
            out = io.BytesIO()
            Image.fromarray(judgement.explain()).save(out, "JPEG", quality=75)
            pictures.append(Picture("explanation", out.getvalue(), number))
    except Exception:  # the verdict stands without them
        log.exception("Cannot draw the evidence")
    return pictures


class Examiner:
    def __init__(self, config: Config) -> None:
        keep_no_large_buffers()
        self._config, self._desk = config, Inkgate(config.data, config.zones)
        self._files: Sequence[Path] = ()
        self._agreed = Agreed(None, "signature", "")
        self._accepted: dict[int, tuple[Page, Judgement] | None] = {}
        self._pictured: list[tuple[tuple[int, float], list[Picture]]] = []
        self._stages_s = defaultdict[str, float](float)

    def work(self, job: Job) -> Iterator[Answer]:
        match job:
            case Load():
                yield from self._load()
            case Examine():
                yield from self._examine(job)
            case Remember():
                yield from self._remember(job.verdict_id)
            case Lift():
                yield from self._lift(job)
        hand_back_memory()

    def _load(self) -> Iterator[None]:
        for kind in self._config.kinds():
            self._desk.judge(kind).version()
            yield None

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self._stages_s[stage] += time.perf_counter() - start

    def _examine(self, job: Examine) -> Iterator[Answer]:
        claims = SheetClaims(self._desk.people, self._config.codes, job.claims)
        self._files, self._agreed, self._accepted, self._pictured = job.files, agree(job.claims, job.kind), {}, []
        self._stages_s.clear()
        pages, judged, searched = _pages(job.files), 0, 0
        try:
            while True:
                with self._timed("decode"):
                    page = next(pages, None)
                if page is None:
                    break
                before = self._agreed
                if page.number > searched and self._config.codes != "off":
                    with self._timed("codes"):
                        claims.add(read_codes(page), page.number)
                    searched, self._agreed = page.number, agree(claims.all(), job.kind)
                if judged and self._agreed[:2] != before[:2]:
                    pages, judged, self._accepted, self._pictured = _pages(job.files), 0, {}, []
                    yield Restart()
                else:
                    judged += 1
                    yield self._judge(page, job.label)
                del page
        except Unreadable as error:
            yield Verdict.unreadable(job.label, judged + 1, self._agreed.kind, self._agreed.name, str(error))
        model, pictures = self._desk.judge(self._agreed.kind).version(), [p for _, own in self._pictured for p in own]
        yield Summary(model, self._agreed.dispute, pictures, dict(self._stages_s))

    def _judge(self, page: Page, label: str) -> Verdict:
        with self._timed("judge"):
            judgement = self._desk.examine_page(page, self._agreed.name, self._agreed.kind, label)
        verdict = judgement.verdict
        if verdict.verdict == "match" or verdict.signers:
            self._accepted[page.number] = None if self._accepted else (page, judgement)
        # Memory allows for holding one side of one sheet. Other pages are read again once the verdict is recorded.
        if page.number > 2:
            self._accepted = dict.fromkeys(self._accepted)
        rank = MOST_TELLING.index(verdict.verdict), verdict.log10_lr or 0
        # Without a broker nobody would see the pictures, and nothing would ever prune them.
        if self._config.mqtt and (len(self._pictured) < PICTURED_PAGES or rank < self._pictured[-1][0]):
            with self._timed("evidence"):
                self._pictured = sorted([*self._pictured, (rank, _pictures(judgement))])[:PICTURED_PAGES]
        return verdict

    def _remember(self, verdict_id: str) -> Iterator[None]:
        accepted, self._accepted, (name, kind, _) = self._accepted, {}, self._agreed
        judge = self._desk.judge(kind)
        if held := next(iter(accepted.values()), None):
            judge.remember(*held, verdict_id)
        again = {number for number, held in accepted.items() if not held}
        del accepted, held
        for page in itertools.islice(_pages(self._files), max(again, default=0)):
            if page.number in again:
                judge.remember(page, self._desk.examine_page(page, name, kind), verdict_id)
            del page
            yield None

    def _lift(self, job: Lift) -> Iterator[bytes]:
        """The back of a sheet is usually blank, so one side with references is enough."""
        images, refusals = [], []
        for page in _pages(job.files):
            try:
                images += self._desk.judge(job.kind).references(page, job.name)
            except Refused as refusal:
                refusals.append(refusal)
        if refusals and not images:
            raise refusals[0]
        yield from images
