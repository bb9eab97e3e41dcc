"""Decode a file into pages. The content decides the format, never the name."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from edge.errors import Unreadable
from edge.page.files.polarity import dark_on_light
from edge.page.files.raster import is_image, raster_pages
from edge.page.files.window import window
from edge.page.limits import MAX_BYTES, check_bytes
from edge.page.sheet import Page, Widget

Source = str | Path | bytes

PDF_HEADER = b"%PDF-"
ZIP_HEADER = b"PK\x03\x04"
TAR_MAGIC = b"ustar"
TAR_MAGIC_OFFSET = 257
MAX_PREAMBLE_BYTES = 65_536  # before the header: a byte order mark, or a mail's or a print job's own headers
# An image counts only behind text or zeros. In another kind of binary file it would be a mere preview.
IMAGE_BEHIND_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?[\0\t-\r\x1b -~]*?(?=\xff\xd8\xff|\x89PNG|II\*\0|MM\0\*)")


def open_source(source: Source) -> BinaryIO:
    """Open a path or bytes for reading. Raises Unreadable, with the cause, for anything but a regular file."""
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
        with open_source(source) as file:
            for page in _pages_by_format(file):
                yield page if isinstance(page, Unreadable) else dark_on_light(page)
                del page  # free it before the next is decoded
    except Unreadable as error:
        yield error


def read_pages(source: Source) -> Iterator[Page]:
    """Like `each_page`, but raises the first Unreadable, for callers that need the whole file."""
    for page in each_page(source):
        if isinstance(page, Unreadable):
            raise page
        yield page
        del page  # free it before the next is decoded


def read_widgets(source: Source) -> list[Widget]:
    """Return the signature and text fields of a fillable PDF. Any other file has none."""
    with open_source(source) as file:
        pdf = pdf_in(file)
        if pdf is None:
            return []
        from edge.page.files.pdf.widgets import pdf_widgets

        return pdf_widgets(pdf)


def _pages_by_format(file: BinaryIO) -> Iterator[Page | Unreadable]:
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise Unreadable("The file is empty")
    check_bytes(size, MAX_BYTES)
    pdf = pdf_in(file)
    if pdf is not None:
        from edge.page.files.pdf.pages import pdf_pages  # its libraries cost time and memory that many desks never need

        return pdf_pages(pdf)
    return raster_pages(image_in(file))


def image_in(file: BinaryIO) -> BinaryIO:
    """Return the file from its image's header on."""
    head = _head_of(file)
    preamble = None if is_image(head) else IMAGE_BEHIND_TEXT.match(head)
    if preamble and not _is_archive(head):
        return window(file, preamble.end(), file.seek(0, io.SEEK_END))
    return file


def pdf_in(file: BinaryIO) -> BinaryIO | None:
    """Return the file from its PDF header on, or None if it is no PDF."""
    head = _head_of(file)
    if is_image(head) or _is_archive(head) or PDF_HEADER not in head:
        return None
    return window(file, head.index(PDF_HEADER), file.seek(0, io.SEEK_END))


def _head_of(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(MAX_PREAMBLE_BYTES)


def _is_archive(head: bytes) -> bool:
    """A zip or tar file may hold several documents, and reading one of them would hide the others."""
    return head.startswith(ZIP_HEADER) or head.startswith(TAR_MAGIC, TAR_MAGIC_OFFSET)
