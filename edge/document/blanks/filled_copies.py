"""Sort the pages of filled-in copies of a form by their page number, without holding them all in memory."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edge.errors import Refused, Unreadable
from edge.page.decode import Source, each_page
from edge.page.forms.learn import FEWEST_COPIES
from edge.page.sheet import Page
from edge.store.form_checks import check_page_count

MOST_SHEETS = 200  # in all the scans together


def whole_file(source: Source) -> Iterator[Page]:
    """The pages of a file. Raises Unreadable, naming the file and the page, if any of them is."""
    for number, page in enumerate(each_page(source), 1):
        if isinstance(page, Unreadable):
            place = name_of(source) if number == 1 else f"{name_of(source)}, page {number}"
            raise Unreadable(f"{place}: {page}")
        yield page


def name_of(source: Source) -> str:
    """What a message calls a file, which may have been given as bytes."""
    return "The file" if isinstance(source, bytes) else str(source)


class ParkedPages:
    """The decoded pages of all scans, kept in a file until they are needed."""

    def __init__(self, file: IO[bytes], scans: Sequence[Source], pages: int | None) -> None:
        self._file = file
        self._offsets: list[int] = []
        counts = [self._park(scan) for scan in scans]
        self.pages = _pages_per_copy(scans, counts, pages)
        """How many pages each copy has."""
        is_guess = pages is None and max(counts) > self.pages
        self.hint = ". If the form has several pages, give --pages" if is_guess else ""
        """What to add to a refusal."""

    def _park(self, scan: Source) -> int:
        """Write a scan's pages to the file, and return how many it has."""
        before = len(self._offsets)
        for page in whole_file(scan):
            if len(self._offsets) == MOST_SHEETS:
                raise Refused(f"A form is learnt from up to {MOST_SHEETS} scanned pages: give fewer copies")
            self._offsets.append(self._file.tell())
            pickle.dump(page, self._file, pickle.HIGHEST_PROTOCOL)
        return len(self._offsets) - before

    def of_page(self, number: int) -> Iterator[Page]:
        """Yield the page with this number from every copy."""
        for offset in self._offsets[number - 1 :: self.pages]:
            self._file.seek(offset)
            yield pickle.load(self._file)


@contextmanager
def sorted_copies(scans: Sequence[Source], pages: int | None, folder: Path) -> Iterator[ParkedPages]:
    """Decode the scans of copies that have `pages` pages each. Raises Refused if they do not add up.

    The scans hold customers' handwriting, so they wait in a nameless file in the data `folder`.
    """
    with tempfile.TemporaryFile(dir=folder) as file:
        yield ParkedPages(file, scans, pages)


def _pages_per_copy(scans: Sequence[Source], counts: Sequence[int], stated: int | None) -> int:
    """How many pages one copy has, given how many each scan has.

    Unless it is stated, each file is one copy. Where the files are too few for that, they are stacks of one-page
    copies.
    """
    one_copy_each = stated is None and len(scans) >= FEWEST_COPIES
    pages = counts[0] if one_copy_each else stated or 1
    check_page_count(pages)
    for scan, count in zip(scans, counts, strict=True):
        if one_copy_each and count != pages:
            raise Refused(
                f"The scans differ in length: {name_of(scans[0])} has {pages} pages and {name_of(scan)} has {count}. "
                "If a file holds several copies, give --pages"
            )
        if count % pages:
            raise Refused(f"{name_of(scan)} has {count} pages, which is no whole number of copies of {pages}")
    copies = sum(counts) // pages
    if copies < FEWEST_COPIES:
        raise Refused(f"A form is learnt from {FEWEST_COPIES} or more filled-in copies, not {copies}")
    return pages
