"""Check many files on all cores, in order, each shielded from the others' crashes."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edge.api import Inkgate
from edge.document.claims import CodePolicy, as_name
from edge.document.decide import decide_failed
from edge.document.findings import Circumstances
from edge.errors import InkgateError, Unreadable
from edge.judges.base import Judgement
from edge.page.sheet import Zone
from edge.runtime.worker import Worker
from edge.store.database import existing_data_folder
from edge.strictness import NOT_CHOSEN, Strictness
from edge.verdict import Kind, Verdict

FILES_PER_WORKER = 4  # fewer would not repay loading the models again


class RunSettings(NamedTuple):
    """What all files of a batch have in common."""

    data: Path
    kind: Kind
    zones: Sequence[Zone] = ()
    codes: CodePolicy = "ids"
    claim_pattern: str = ""
    strictness: Strictness = NOT_CHOSEN


class CheckOrder(NamedTuple):
    file: str
    """As the user gave it."""
    path: Path
    claim: str
    explain: Path | None = None
    """Where to draw the first page; later pages get their number added."""


def _save_explanation(judgement: Judgement, first_page: Path) -> None:
    if not judgement.explain:
        return
    number = judgement.verdict.page
    try:
        out = first_page.with_stem(f"{first_page.stem}-{number}") if number > 1 else first_page
        Image.fromarray(judgement.explain()).save(out)
    except (OSError, ValueError) as error:
        raise InkgateError(f"Cannot write {first_page}: {error}") from error


def _open(setup: RunSettings) -> Callable[[CheckOrder], Iterator[list[Verdict]]]:
    desk = Inkgate(setup.data, setup.zones, setup.codes, claim_pattern=setup.claim_pattern, strictness=setup.strictness)

    def check(request: CheckOrder) -> Iterator[list[Verdict]]:
        if request.explain:
            verdicts = []
            for judgement in desk.examine(request.path, request.claim, setup.kind):
                _save_explanation(judgement, request.explain)
                verdicts.append(judgement.verdict)
        else:
            verdicts = desk.check(request.path, request.claim, setup.kind)
        yield [verdict.model_copy(update={"file": request.file}) for verdict in verdicts]

    return check


def check_files(requests: Iterator[CheckOrder], count: int, setup: RunSettings) -> Iterator[list[Verdict]]:
    """The pages' verdicts for each of `count` requests. Forks, so call it before starting any thread."""
    existing_data_folder(setup.data.expanduser())
    Inkgate(setup.data).close()  # migrate the store once, not in every worker
    worker_count = min(len(os.sched_getaffinity(0)), math.ceil(count / FILES_PER_WORKER))
    workers = [Worker(partial(_open, setup), method="fork") for _ in range(worker_count)]
    for worker in workers:
        worker.siblings = [other for other in workers if other is not worker]
    busy = deque(zip(workers, requests, strict=False))
    try:
        for worker, request in busy:
            worker.submit(request)
        while busy:
            worker, request = busy.popleft()
            try:
                [verdicts] = worker.results()
            except Unreadable as error:
                verdicts = decide_failed(str(error), Circumstances(request.file, setup.kind, as_name(request.claim)))
            if following := next(requests, None):
                worker.submit(following)
                busy.append((worker, following))
            yield verdicts
    finally:
        for worker in workers:
            worker.stop()
