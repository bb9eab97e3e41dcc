"""Open a PDF with either library, and turn their faults into Unreadable."""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import pikepdf
import pypdfium2
from pypdfium2 import raw

from edge.errors import Unreadable
from edge.page.files.raster import DAMAGE
from edge.page.files.window import window
from edge.page.limits import check_pages

TAIL_BYTES = 2048  # within which the end-of-file marker must stand
BLOCK_BYTES = 1 << 16
PADDING = b"\0 \t\r\n\x1a\xff"
_LOCK = threading.RLock()  # PDFium is not thread-safe, and qpdf's limits are the whole process's


def without_padding(file: BinaryIO) -> BinaryIO:
    """Return the file up to its end-of-file marker. Some scanners and transfers fill their last block with zeros."""
    end = file.seek(0, io.SEEK_END)
    while end:
        start = max(end - BLOCK_BYTES, 0)
        file.seek(start)
        kept = len(file.read(end - start).rstrip(PADDING))
        end = start + kept
        if kept:
            break
    file.seek(max(end - TAIL_BYTES, 0))
    if b"%%EOF" not in file.read(TAIL_BYTES):  # PDFium would repair it, and quietly draw what is missing as blank
        raise Unreadable("The PDF is truncated")
    return window(file, 0, end)


@contextmanager
def pdf_work() -> Iterator[None]:
    """Wraps all work on a PDF: one thread at a time, and with every fault of the file as an Unreadable."""
    try:
        with _LOCK:
            yield
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("The PDF is encrypted: save it without a password") from error
        raise Unreadable(f"The PDF is damaged: {error}") from error
    except (pikepdf.PdfError, pikepdf.PasswordError, pikepdf.DataDecodingError, *DAMAGE) as error:
        cause = str(error).rpartition(": ")[2]  # qpdf starts with a description of the Python stream
        raise Unreadable(f"The PDF is damaged: {cause}") from error


@contextmanager
def open_for_drawing(file: BinaryIO) -> Iterator[pypdfium2.PdfDocument]:
    """Open a PDF with PDFium, as `pdf_work`."""
    with pdf_work(), closing(pypdfium2.PdfDocument(file)) as document:
        yield document


def open_structure(file: BinaryIO) -> pikepdf.Pdf:
    """Open a PDF's objects with qpdf. The caller closes it."""
    with pdf_work():
        return pikepdf.open(window(file, 0, file.seek(0, io.SEEK_END)))


@contextmanager
def listed_pages(file: BinaryIO, most: int) -> Iterator[tuple[pikepdf.Pdf, list[pikepdf.Page]]]:
    """Give the PDF's objects and pages. Raises Unreadable for more than `most`, or if the two libraries disagree."""
    with open_for_drawing(file) as document:
        count = len(document)
    check_pages(count, most)
    with open_structure(file) as structure:
        with pdf_work():
            pages = list(structure.pages)
        if len(pages) != count:
            raise Unreadable("The PDF is damaged: its list of pages is inconsistent")
        yield structure, pages


def unpacked(stream: pikepdf.Object, most_bytes: int) -> bytes | None:
    """Return a stream's data with its lossless filters undone, or None if it grows past `most_bytes`."""
    refusals = pikepdf.settings.qpdf_limit_errors()
    earlier = pikepdf.settings.set_qpdf_limits(flate_max_memory=most_bytes, run_length_max_memory=most_bytes)
    try:
        data = stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    except (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError) as error:
        if pikepdf.settings.qpdf_limit_errors() > refusals or "limit" in str(error):
            return None
        raise
    finally:
        pikepdf.settings.set_qpdf_limits(**earlier)  # type: ignore[arg-type]
    return data if len(data) <= most_bytes else None


def as_list(value: pikepdf.Object | None) -> list[pikepdf.Object]:
    """Return as a list an entry that may be absent, one object, or an array of them."""
    if value is None:
        return []
    return list(value) if isinstance(value, pikepdf.Array) else [value]


def entry(holder: pikepdf.Object | None, *keys: str) -> pikepdf.Object | None:
    """Follow keys through nested dictionaries. None if one is absent, or leads to something else."""
    for key in keys:
        if not isinstance(holder, pikepdf.Dictionary | pikepdf.Stream):
            return None
        holder = holder.get(key)
    return holder
