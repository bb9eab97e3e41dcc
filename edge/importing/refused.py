"""The list of what an import refused. Once mended, it can be imported itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from edge.errors import writing_to
from edge.spreadsheet import BOM, csv_lines


class RefusedPage(NamedTuple):
    """One row of the list. The fields are its columns."""

    file: str
    name: str
    page: int
    reason: str


@contextmanager
def refused_list(path: Path) -> Iterator[list[RefusedPage]]:
    """Yield a list to add to. It is written when the block ends without an error; until then the old file stays."""
    draft = path.with_name(f".{path.name}.part")
    refusals: list[RefusedPage] = []
    with writing_to(path):
        draft.touch(0o600)  # so that a wrong path shows before the work, and not after it
    try:
        yield refusals
        text = BOM + csv_lines([RefusedPage._fields, *refusals])
        with writing_to(path):
            draft.write_text(text, encoding="utf-8", errors="replace", newline="")
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
