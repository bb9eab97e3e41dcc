"""Decode a file into pages. The content decides the format, never the name."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from edge.errors import Unreadable
from edge.page.limits import MAX_BYTES
from edge.page.raster import raster_pages
from edge.page.sheet import Page

Source = str | Path | bytes


def _open(source: Source) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    path = Path(source)
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            raise Unreadable("This is not a regular file" if path.exists() else "The file does not exist")
        return path.open("rb")
    except OSError as error:
        raise Unreadable(f"The file cannot be opened: {error.strerror}") from error


def each_page(source: Source) -> Iterator[Page | Unreadable]:
    """Decode the pages of a file in order, with one in memory at a time.

    A page that is broken or past a limit gives an Unreadable in its place, and later pages still follow. A file that
    cannot be read at all gives a single Unreadable. So the nth item always stands for page n.
    """
    try:
        with _open(source) as file:
            yield from _pages_by_format(file)
    except Unreadable as error:
        yield error


def read_pages(source: Source) -> Iterator[Page]:
    """Like `each_page`, but raises the first Unreadable, for callers that need the whole file."""
    for page in each_page(source):
        if isinstance(page, Unreadable):
            raise page
        yield page
        del page  # free it before the next is decoded


def _pages_by_format(file: BinaryIO) -> Iterator[Page | Unreadable]:
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise Unreadable("The file is empty")
    if size > MAX_BYTES:
        raise Unreadable(f"The file has {size // 10**6} MB; the limit is {MAX_BYTES // 10**6} MB")
    file.seek(0)
    if file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        from edge.page.pdf import pdf_pages  # PDFium costs time and memory that most desks never need

        return pdf_pages(file)
    return raster_pages(file)
