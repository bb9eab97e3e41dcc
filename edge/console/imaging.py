"""Work on images, in a child process: uploads and what desks send may crash a decoder.

The functions here are run through `Imaging.call`. They import the judges themselves, so only the child loads those.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from edge.errors import Unreadable
from edge.runtime.worker import Worker
from edge.verdict import Kind

MOST_PAGES = 30  # of one uploaded file
PATIENCE_S = 180  # without a sign of progress, until the child is killed


class UploadedFile(NamedTuple):
    """A file from a browser, under the name that the browser gave."""

    name: str
    content: bytes


class LiftedReferences(NamedTuple):
    """What could become references in some uploaded files."""

    images: list[bytes]
    notes: list[str]
    """What to tell the user about the files."""


class ProposedImage(NamedTuple):
    """Writing that is to become a reference of the person with this name."""

    name: str
    kind: Kind
    image: bytes


def _run_job(job: Callable[[], Any]) -> Iterator[Any]:
    yield job()


def _start_child() -> Callable[[Callable[[], Any]], Iterator[Any]]:
    return _run_job


class Imaging:
    """One child process, which starts at the first call and serves one caller at a time."""

    def __init__(self) -> None:
        self._worker = Worker(_start_child, patience_s=PATIENCE_S)
        self._lock = threading.Lock()

    def call[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Run a module's top-level function in the child, and return its result.

        Raises the function's own InkgateError, or Unreadable if it fails otherwise, hangs or crashes.
        """
        result: Result
        with self._lock:
            [result] = self._worker.run(partial(function, *arguments))
        return result

    def stop(self) -> None:
        """End the child process."""
        self._worker.stop()


def references_in(
    site_folder: Path, kind: Kind, name: str, uploads: Sequence[UploadedFile], waiting: Sequence[bytes]
) -> LiftedReferences:
    """Lift the references for a person from uploaded files, with the checks of any enrolment. Stores none.

    `waiting` are the person's proposed references, which count as if they were approved.
    """
    from edge.api import Inkgate
    from edge.document.enrol import EnrolmentOrder, advice_of, propose

    order = EnrolmentOrder(name, [upload.content for upload in uploads], kind, most_pages=MOST_PAGES)
    with Inkgate(site_folder) as site, site.judge(kind).gallery.trial() as add_on_trial:
        for image in waiting:
            with suppress(Unreadable, OSError):  # a desk may have sent anything
                add_on_trial(name, image)
        results = propose(site.records, order)
    images = []
    notes = []
    for result in results:
        images += result.images
        if not result.images:
            page = f"Page {result.page}: " if result.page > 1 else ""
            notes.append(f"{uploads[result.file].name}: {page}{result.reason}")
    advice = advice_of(results)
    if advice:
        notes.append(advice)
    return LiftedReferences(images, notes)


def faults_of(site_folder: Path, proposed: Sequence[ProposedImage]) -> list[str]:
    """For each proposed image, why it cannot be a reference, or an empty text."""
    from edge.api import Inkgate
    from edge.document.references import accepted

    samples = [accepted.ReferenceSample(one.name, one.kind, one.image) for one in proposed]
    with Inkgate(site_folder) as site:
        return accepted.faults_of(site.records, samples)


def disagreeing(site_folder: Path, names: Sequence[str]) -> list[str]:
    """Those of these people who have a signature reference that does not fit their others."""
    from edge.api import Inkgate

    with Inkgate(site_folder) as site:
        return [name for name in names if site.records.signature_judge.has_misfit(name)]


def copy_key(sample: bytes) -> bytes:
    """The key by which the likely originals of a signature's image are found."""
    from edge.judges.signature import copies

    return copies.copy_key(sample)


def is_copy(sample: bytes, other: bytes) -> bool:
    """Whether the signature in the first image is a copy of that in the second."""
    from edge.judges.signature import copies

    return copies.is_copy(sample, other)
