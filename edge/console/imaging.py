"""Work on images, in a child process: uploads and what desks send may crash a decoder."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from edge.errors import Unreadable
from edge.runtime.worker import Worker
from edge.verdict import Kind

MOST_PAGES = 30


def _start() -> Callable[[Callable[[], Any]], Iterator[Any]]:
    return lambda job: iter([job()])


class Imaging:
    def __init__(self) -> None:
        self._worker, self._lock = Worker(_start, patience_s=180), threading.Lock()

    def call[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        with self._lock:
            result: Result
            [result] = self._worker.run(partial(function, *arguments))
        return result

    def stop(self) -> None:
        self._worker.stop()


def references_in(
    site_folder: Path, kind: Kind, name: str, uploads: Sequence[tuple[str, bytes]], waiting: Sequence[bytes]
) -> tuple[list[bytes], list[str]]:
    """The reference images that these named files hold, and what to tell the user about them. Stores none.

    `waiting` are the person's proposed references, which count as if they were approved.
    """
    from edge.api import Inkgate
    from edge.document.enrol import EnrolmentOrder, advice_of, propose

    enrolling = EnrolmentOrder(name, [content for _, content in uploads], kind, most_pages=MOST_PAGES)
    with Inkgate(site_folder) as site, site.judge(kind).gallery.trial() as add_on_trial:
        for image in waiting:
            with suppress(Unreadable, OSError):  # a desk may have sent anything
                add_on_trial(name, image)
        results = propose(site.records, enrolling)
    notes = []
    for result in results:
        if not result.images:
            page = f"Page {result.page}: " if result.page > 1 else ""
            notes.append(f"{uploads[result.file][0]}: {page}{result.reason}")
    if advice := advice_of(results):
        notes.append(advice)
    return [image for result in results for image in result.images], notes


def faults_of(site_folder: Path, samples: Sequence[tuple[str, Kind, bytes]]) -> list[str]:
    """For each name, kind and image, why it cannot be a reference, or an empty text."""
    from edge.api import Inkgate
    from edge.document.references import accepted

    with Inkgate(site_folder) as site:
        return accepted.faults_of(site.records, [accepted.ReferenceSample(*sample) for sample in samples])


def disagreeing(site_folder: Path, names: Sequence[str]) -> list[str]:
    """Those of these people who have a signature reference that does not fit their others."""
    from edge.api import Inkgate

    with Inkgate(site_folder) as site:
        return [name for name in names if site.records.signature_judge.has_misfit(name)]


def copy_key(sample: bytes) -> bytes:
    from edge.judges.signature import copies

    return copies.copy_key(sample)


def is_copy(sample: bytes, other: bytes) -> bool:
    from edge.judges.signature import copies

    return copies.is_copy(sample, other)
