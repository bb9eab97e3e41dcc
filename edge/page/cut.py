"""Cut a file into one file for each page. Nothing is decoded, so each page stays as it was scanned, damage and all."""

import io
from collections.abc import Iterator
from pathlib import Path

from edge.page import limits
from edge.page.decode import image_in, open_source, pdf_in
from edge.page.files.tiff_pages import cut_tiff


def cut_into_pages(path: Path, folder: Path, first_number: int) -> Iterator[Path]:
    """Write each page of a file into `folder`, named by its number from `first_number` on. Yields each new file.

    A file that has no more than one page yields nothing. Raises Unreadable if the pages cannot be listed.
    """
    with open_source(path) as file:
        limits.check_bytes(file.seek(0, io.SEEK_END), limits.MAX_BATCH_BYTES)
        pdf = pdf_in(file)
        if pdf is not None:
            from edge.page.files.pdf.cut import cut_pdf  # its libraries cost time and memory that many desks never need

            pages = cut_pdf(pdf, folder, first_number)
        else:
            pages = cut_tiff(image_in(file), folder, first_number)
        written_bytes = 0
        for page in pages:
            written_bytes += page.stat().st_size  # pages may share data, which each gets a copy of
            limits.check_bytes(written_bytes, limits.MAX_BATCH_BYTES)
            yield page
