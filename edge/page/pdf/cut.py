"""Cut a PDF into one PDF for each page."""

import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pikepdf

from edge.page import limits
from edge.page.pdf.document import entry, listed_pages, pdf_work, without_padding

# A field is drawn from its page's own annotation, so the form's list of fields is not needed.
warnings.filterwarnings("ignore", category=pikepdf.PageCopyWarning)


def cut_pdf(file: BinaryIO, folder: Path, first_number: int) -> Iterator[Path]:
    """Write each page into `folder`, named by its number. A PDF of one page yields nothing."""
    with listed_pages(without_padding(file), limits.MAX_BATCH_PAGES) as (structure, pages):
        if len(pages) < 2:
            return
        for number, page in enumerate(pages, first_number):
            target = folder / f"{number}.pdf"
            single = io.BytesIO()  # so that a full disk is not taken for damage in the PDF
            with pdf_work():
                _write_page(structure, page, single)
            target.write_bytes(single.getbuffer())
            yield target


def _write_page(structure: pikepdf.Pdf, page: pikepdf.Page, out: BinaryIO) -> None:
    page.remove_unreferenced_resources()  # some writers list every page's image on every page
    with pikepdf.new() as single:
        single.pages.append(page)
        layers = entry(structure.Root, "/OCProperties")
        if layers is not None:  # without them, what is switched off would show
            single.Root.OCProperties = single.copy_foreign(structure.make_indirect(layers))
        # The same page must give the same bytes, so that it is known when it comes again.
        single.save(
            out, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none, deterministic_id=True
        )
