"""Cut a PDF into one PDF for each page."""

import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pikepdf

from edge.page import limits
from edge.page.files.pdf.document import entry, listed_pages, pdf_work, without_padding

PAGES_PER_OPENING = 500  # qpdf keeps every object that it has read

# A field is drawn from its page's own annotation, so the form's list of fields is not needed.
warnings.filterwarnings("ignore", category=pikepdf.PageCopyWarning)


def cut_pdf(file: BinaryIO, folder: Path, first_number: int) -> Iterator[Path]:
    """Write each page into `folder`, named by its number. A PDF of one page yields nothing."""
    file = without_padding(file)
    for start in itertools.count(0, PAGES_PER_OPENING):
        with listed_pages(file, limits.MAX_BATCH_PAGES) as (structure, pages):
            if len(pages) < 2 or start >= len(pages):
                return
            for index in range(start, min(start + PAGES_PER_OPENING, len(pages))):
                target = folder / f"{first_number + index}.pdf"
                target.write_bytes(_alone(structure, pages[index]))
                yield target
        del structure, pages  # free them before the next opening


def _alone(structure: pikepdf.Pdf, page: pikepdf.Page) -> bytes:
    """A PDF of this page and nothing else."""
    out = io.BytesIO()
    with pdf_work(), pikepdf.new() as single:
        page.remove_unreferenced_resources()  # some writers list every page's image on every page
        single.pages.append(page)
        layers = entry(structure.Root, "/OCProperties")
        if layers is not None:  # without them, what is switched off would show
            single.Root.OCProperties = single.copy_foreign(structure.make_indirect(layers))
        # The same page must give the same bytes, so that it is known when it comes again.
        single.save(
            out, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none, deterministic_id=True
        )
    return out.getvalue()
