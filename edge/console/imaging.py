"""Work on images, in a child process: uploads and what desks send may crash a decoder."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from edge.errors import InkgateError, Refused
from edge.runtime.worker import Worker
from edge.verdict import Kind

Result = TypeVar("Result")

MOST_PAGES = 30


def _start() -> Callable[[Callable[[], Any]], Iterator[Any]]:
    return lambda job: iter([job()])


class Imaging:
    def __init__(self) -> None:
        self._worker, self._lock = Worker(_start, patience_s=180), threading.Lock()

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        with self._lock:
            result: Result
            [result] = self._worker.run(partial(function, *arguments))
        return result

    def stop(self) -> None:
        self._worker.stop()


def references_in(site_folder: Path, kind: Kind, name: str, upload: bytes) -> tuple[list[bytes], list[str]]:
    """The reference images that a file holds, and why pages were refused. Stores none."""
    from edge.api import Inkgate
    from edge.page.decode import read_pages

    images, refusals = list[bytes](), []
    with Inkgate(site_folder) as site:
        judge = site.judge(kind)
        try:
            for page in read_pages(upload):
                if page.number > MOST_PAGES:
                    raise Refused(f"Only the first {MOST_PAGES} pages were read")
                try:
                    images += judge.references(page, name)
                except Refused as refusal:
                    refusals.append(f"Page {page.number}: {refusal}" if page.number > 1 else str(refusal))
        except InkgateError as error:
            refusals.append(str(error))
    return images, refusals


def check_reference(site_folder: Path, kind: Kind, image: bytes) -> None:
    """Raises unless desks can derive a template from this image, which came from a desk."""
    from edge.api import Inkgate

    with Inkgate(site_folder) as site:
        site.judge(kind).template(image)


def copy_key(sample: bytes) -> bytes:
    from edge.judges.signature import copies

    return copies.copy_key(sample)


def likeliest(key: bytes, keys: list[bytes]) -> list[int]:
    """Which of the keys may be of copies, best first."""
    import numpy as np

    from edge.judges.signature.copies import cosines

    likeness = cosines(np.frombuffer(b"".join(keys), np.int8).reshape(len(keys), -1), np.frombuffer(key, np.int8))
    return [int(index) for index in np.argsort(-likeness)[:3]]


def is_copy(sample: bytes, other: bytes) -> bool:
    from edge.judges.signature import copies

    return copies.is_copy(sample, other)
