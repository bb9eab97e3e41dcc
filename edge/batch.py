"""Check many files on all cores, in order. Each is judged in a worker process, so a crash costs one file only."""

import io
import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge.document.claims import Claim, as_name
from edge.document.decide import decide_failed
from edge.document.examine import Settings, Submission, examine
from edge.document.findings import Circumstances
from edge.document.records import Records
from edge.document.soundness import desk_faults
from edge.errors import Unreadable
from edge.judges.picture import save_picture
from edge.runtime.worker import Worker
from edge.store.database import Database, existing_data_folder
from edge.verdict import Kind, Verdict

FILES_PER_WORKER = 4  # fewer would not repay loading the models again


class RunSettings(NamedTuple):
    """What all files of a run have in common."""

    data: Path
    kind: Kind
    examining: Settings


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
    with closing(Database(existing_data_folder(settings.data))) as database:
        Records(database)  # migrates the stores once, not in every worker
    Verdict.model_rebuild()  # builds its validator once, and not on both sides of the fork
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
    records = Records(Database(settings.data))
    return partial(_check_in_worker, records, settings)


def _check_in_worker(records: Records, settings: RunSettings, order: CheckOrder) -> Iterator[list[Verdict]]:
    claim = Claim("the caller", as_name(order.claim))
    submission = Submission([order.path], order.file, settings.kind, [claim])
    if order.explain:
        examining = replace(settings.examining, pictures="explanation")
    else:
        examining = replace(settings.examining, verdicts_only=True)
    with desk_faults():
        examination = examine(records, submission, examining)
    for picture in examination.pictures:
        if order.explain and picture.role == "explanation":
            with Image.open(io.BytesIO(picture.image)) as image:
                save_picture(np.asarray(image), order.explain, picture.page)
    yield examination.verdicts
