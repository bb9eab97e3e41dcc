"""Check many files on all cores, in order. Each is judged in a worker process, so a crash costs one file only."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.api import Inkgate
from edge.document.claims import CodePolicy, as_name
from edge.document.decide import decide_failed
from edge.document.findings import Circumstances
from edge.errors import Unreadable
from edge.judges.picture import save_picture
from edge.page.sheet import Zone
from edge.runtime.worker import Worker
from edge.store.database import existing_data_folder
from edge.strictness import NOT_CHOSEN, Strictness
from edge.verdict import Kind, Verdict

FILES_PER_WORKER = 4  # fewer would not repay loading the models again


class RunSettings(NamedTuple):
    """What all files of a run have in common. The fields mean what they do in a desk's config file."""

    data: Path
    kind: Kind
    zones: Sequence[Zone] = ()
    codes: CodePolicy = "ids"
    claim_pattern: str = ""
    strictness: Strictness = NOT_CHOSEN


class CheckOrder(NamedTuple):
    """One file to check."""

    file: str
    """The file's name as the user gave it."""
    path: Path
    claim: str
    """Empty for a search."""
    explain: Path | None = None
    """Where to draw the first page; later pages get their number added."""


CheckWorker = Worker[CheckOrder, list[Verdict]]


def check_files(orders: Iterator[CheckOrder], count: int, settings: RunSettings) -> Iterator[list[Verdict]]:
    """Yield the verdicts on the pages of each of `count` files. Forks, so call it before starting any thread."""
    existing_data_folder(settings.data.expanduser())
    Inkgate(settings.data).close()  # migrate the stores once, not in every worker
    workers = _make_workers(count, settings)
    busy = deque(zip(workers, orders, strict=False))
    try:
        for worker, order in busy:
            worker.submit(order)
        while busy:
            worker, order = busy.popleft()
            verdicts = _await_verdicts(worker, order, settings.kind)
            if next_order := next(orders, None):
                worker.submit(next_order)
                busy.append((worker, next_order))
            yield verdicts
    finally:
        for worker in workers:
            worker.stop()


def _make_workers(file_count: int, settings: RunSettings) -> list[CheckWorker]:
    cores = len(os.sched_getaffinity(0))
    worker_count = min(cores, math.ceil(file_count / FILES_PER_WORKER))
    workers = [Worker(partial(_start_in_worker, settings), method="fork") for _ in range(worker_count)]
    for worker in workers:
        worker.siblings = [other for other in workers if other is not worker]
    return workers


def _await_verdicts(worker: CheckWorker, order: CheckOrder, kind: Kind) -> list[Verdict]:
    try:
        [verdicts] = worker.results()
    except Unreadable as error:  # the worker crashed, hung or grew too large
        return decide_failed(str(error), Circumstances(order.file, kind, as_name(order.claim)))
    return verdicts


def _start_in_worker(settings: RunSettings) -> Callable[[CheckOrder], Iterator[list[Verdict]]]:
    desk = Inkgate(
        settings.data,
        settings.zones,
        settings.codes,
        claim_pattern=settings.claim_pattern,
        strictness=settings.strictness,
    )
    return partial(_check_in_worker, desk, settings.kind)


def _check_in_worker(desk: Inkgate, kind: Kind, order: CheckOrder) -> Iterator[list[Verdict]]:
    if order.explain:
        verdicts = []
        for judgement in desk.examine(order.path, order.claim, kind):
            if judgement.explain:
                save_picture(judgement.explain(), order.explain, judgement.verdict.page)
            verdicts.append(judgement.verdict)
    else:
        verdicts = desk.check(order.path, order.claim, kind)
    yield [verdict.model_copy(update={"file": order.file}) for verdict in verdicts]
