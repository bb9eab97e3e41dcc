"""Check many files on all cores, in order, each shielded from the others' crashes."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edge.api import Inkgate
from edge.errors import InkgateError, Unreadable
from edge.runtime.worker import Worker
from edge.verdict import Kind, Verdict

FILES_PER_WORKER = 4  # fewer would not repay loading the models again


class Request(NamedTuple):
    file: str
    """As the user gave it."""
    path: Path
    claim: str
    explain: Path | None = None
    """Where to draw the first page; later pages get their number added."""


def _open(data: Path, kind: Kind) -> Callable[[Request], Iterator[Verdict]]:
    desk = Inkgate(data)

    def check(request: Request) -> Iterator[Verdict]:
        for judgement in desk.examine(request.path, request.claim, kind):
            if (out := request.explain) and judgement.explain:
                page = judgement.verdict.page
                try:
                    Image.fromarray(judgement.explain()).save(out.with_stem(f"{out.stem}-{page}") if page > 1 else out)
                except (OSError, ValueError) as error:
                    raise InkgateError(f"Cannot write {out}: {error}") from error
            yield judgement.verdict.model_copy(update={"file": request.file})

    return check


def check_files(requests: Sequence[Request], kind: Kind, data: Path) -> Iterator[list[Verdict]]:
    """The pages' verdicts for each file. Forks, so call it before starting any thread."""
    Inkgate(data).close()  # create or migrate the store once, not in every worker
    count = min(len(os.sched_getaffinity(0)), -(-len(requests) // FILES_PER_WORKER))
    workers = [Worker(partial(_open, data, kind), method="fork") for _ in range(count)]
    try:
        for worker, request in zip(workers, requests, strict=False):
            worker.submit(request)
        for index, request in enumerate(requests):
            worker, pages = workers[index % count], []
            try:
                for verdict in worker.results():
                    pages.append(verdict)
            except Unreadable as error:
                pages.append(Verdict.unreadable(request.file, len(pages) + 1, kind, request.claim, str(error)))
            if index + count < len(requests):
                worker.submit(requests[index + count])
            yield pages
    finally:
        for worker in workers:
            worker.stop()
