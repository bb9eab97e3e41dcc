"""The pages of a document, which may come in several files."""

from collections.abc import Iterator, Sequence

from edge.errors import Unreadable
from edge.page.decode import Source, each_page
from edge.page.sheet import Page
from edge.runtime.memory import hand_back_memory
from edge.runtime.worker import still_working

KEPT_PAGES = 2  # both sides of one sheet fit a desk's memory


def _numbered_pages(files: Sequence[Source]) -> Iterator[tuple[int, Page | Unreadable]]:
    """Each page with its number in the document, or the error in its place. It gives at least one."""
    number = 0
    for file in files:
        for page in each_page(file):
            number += 1
            if isinstance(page, Page):
                page.number = number
            still_working()
            yield number, page
            del page  # free it before the next is decoded
            if number > 1:
                hand_back_memory()
    if not number:
        yield 1, Unreadable("The file has no pages")


class Pages:
    """Yields each page with its number, or the error in its place.

    It can be gone through more than once. A document of one sheet is decoded only the first time.
    """

    def __init__(self, files: Sequence[Source]) -> None:
        self._files = files
        self._kept: list[tuple[int, Page | Unreadable]] = []

    @property
    def all_in_memory(self) -> bool:
        """Whether the document has been gone through, and was short enough for its pages to be kept."""
        return bool(self._kept)

    @property
    def is_single_page(self) -> bool:
        """Whether the document has been gone through, and has turned out to have one page."""
        return len(self._kept) == 1

    def __iter__(self) -> Iterator[tuple[int, Page | Unreadable]]:
        if self._kept:
            yield from self._kept
            return
        kept = []
        for number, page in _numbered_pages(self._files):
            if number <= KEPT_PAGES:
                kept.append((number, page))
            else:
                kept.clear()
            yield number, page
            del page
        self._kept = kept
