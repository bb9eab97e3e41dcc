"""What a PDF page will draw, found out before PDFium loads it.

PDFium builds an object for every mark while it loads a page, and cannot be stopped. It also draws nothing, without a
word, for an image that is missing.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

import pikepdf

from edge.errors import Unreadable
from edge.page import limits
from edge.page.files.pdf.document import as_list, entry, unpacked

MAX_NESTING = 30  # of form objects within each other
# The operators that put something on the page, and those that make PDFium keep a state or a clipping path.
MARK = re.compile(rb"[\s\])>](?:[fFSsBbWq'\"]|[fBbW]\*|T[jJ]|Do|sh|BI)(?![^\s\[(</%])")
NAMED_USE = re.compile(rb"(/[^\s/\[\]()<>]+)\s+(Do|scn|SCN|gs)\b")


class ContentWalker:
    """Walks one page and all that it calls. Raises Unreadable as soon as that passes a limit."""

    def __init__(self, page: pikepdf.Page) -> None:
        self._images: dict[tuple[int, int], pikepdf.Object] = {}
        self._marks = 0
        self._bytes = 0
        self._page_resources = entry(page.obj, "/Resources")
        self._walk(as_list(entry(page.obj, "/Contents")), self._page_resources, times=1, depth=0)
        self.annotated = False
        """Whether an annotation or a form field adds something to the page."""
        for annotation in as_list(entry(page.obj, "/Annots")):
            self.annotated |= entry(annotation, "/Subtype") not in (None, "/Link", "/Popup")
            for appearance in _appearances(annotation):
                self._walk([appearance], entry(appearance, "/Resources"), times=1, depth=1)

    @property
    def images(self) -> list[pikepdf.Object]:
        """Each image that is drawn, once, without its masks."""
        return list(self._images.values())

    def _walk(self, streams: list[pikepdf.Object], resources: pikepdf.Object | None, times: int, depth: int) -> None:
        """Count a drawing that is used `times` times, and follow the names in it."""
        if depth > MAX_NESTING:
            raise Unreadable(f"The page's drawings are nested past the limit of {MAX_NESTING}")
        drawing = b" ".join([b"", *(self._read(stream, times) for stream in streams)])
        self._marks += times * sum(1 for _ in itertools.islice(MARK.finditer(drawing), limits.MAX_MARKS + 1))
        if self._marks > limits.MAX_MARKS:
            raise _too_intricate()
        for (name, operator), uses in Counter(use.groups() for use in NAMED_USE.finditer(drawing)).items():
            called = self._called(resources, name, operator)
            if not isinstance(called, pikepdf.Stream):
                continue
            if entry(called, "/Subtype") == "/Image":
                self._images[called.objgen] = called
            else:
                # PDFium loads a form object anew for each use, but a pattern or a mask only once.
                own_times = times * uses if operator == b"Do" else 1
                self._walk([called], entry(called, "/Resources") or resources, own_times, depth + 1)

    def _read(self, stream: pikepdf.Object, times: int) -> bytes:
        if not isinstance(stream, pikepdf.Stream):
            raise Unreadable("The PDF is damaged: part of the page is missing")
        data = unpacked(stream, limits.MAX_DRAWING_BYTES)
        if data is None:
            raise _too_intricate()
        self._bytes += times * len(data)
        if self._bytes > limits.MAX_DRAWING_BYTES:
            raise _too_intricate()
        return data

    def _called(self, resources: pikepdf.Object | None, name: bytes, operator: bytes) -> pikepdf.Object | None:
        """The image, form object, pattern or soft mask that an operator names."""
        group = {b"Do": "/XObject", b"gs": "/ExtGState"}.get(operator, "/Pattern")
        named = entry(resources, group) or entry(self._page_resources, group)
        key = pikepdf.Object.parse(name)  # undoes escapes such as #20
        called = named.get(key) if isinstance(named, pikepdf.Dictionary) and isinstance(key, pikepdf.Name) else None
        if operator == b"Do" and not isinstance(called, pikepdf.Stream):
            raise Unreadable("The PDF is damaged: an image or drawing of the page is missing")
        return entry(called, "/SMask", "/G") if operator == b"gs" else called


def _appearances(annotation: pikepdf.Object) -> Iterator[pikepdf.Object]:
    """An annotation has one normal appearance, or one for each of its states."""
    normal = entry(annotation, "/AP", "/N")
    states = [state for _, state in normal.items()] if isinstance(normal, pikepdf.Dictionary) else [normal]
    return (state for state in states if isinstance(state, pikepdf.Stream))


def _too_intricate() -> Unreadable:
    return Unreadable(
        f"The page's drawing is past the limit of {limits.MAX_MARKS:,} marks or {limits.MAX_DRAWING_BYTES // 10**6} MB"
    )
