"""The list of what an import refused. Once mended, it can be imported itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import InkgateError
from edge.spreadsheet import BOM, csv_lines

COLUMNS = ("file", "name", "page", "reason")

Refusal = tuple[str, str, int, str]
"""A value for each of COLUMNS."""


@contextmanager
def refused_list(path: Path) -> Iterator[list[Refusal]]:
    """Yields a list to add to. It is written when the block ends without an error; until then the old file stays."""
    draft = path.with_name(f".{path.name}.part")
    refusals: list[Refusal] = []
    with _writing(path):
        draft.touch(0o600)  # so that a wrong path shows before the work, and not after it
    try:
        yield refusals
        with _writing(path):
            draft.write_text(BOM + csv_lines([COLUMNS, *refusals]), encoding="utf-8", errors="replace", newline="")
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InkgateError(f"Cannot write {path}: {error.strerror}") from error
