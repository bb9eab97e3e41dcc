"""Read a CSV list of files, as people and spreadsheets save it."""

import csv
import io
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.errors import InkgateError

Row = tuple[int, list[str]]
"""A line number, and the cells."""


def _heading(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split())).casefold()


class FileList:
    """The rows under the header that names all `columns`. Lines above the header and other columns are ignored.

    The first of `columns` holds the file. Headings are compared without regard to case and spacing.
    A list with a fault is refused at once. Only its bytes are kept, so a long one takes little memory.
    """

    def __init__(self, path: Path, columns: Sequence[str], hint: str = "", optional: Sequence[str] = ()) -> None:
        """`hint` ends the message for a list without these columns. An `optional` one that it lacks is empty."""
        self._hint = hint
        self._path = path
        self._columns = columns
        self._optional = {column: _heading(column) for column in optional}
        self._headings = [_heading(column) for column in columns]
        if len(set(self._headings)) < len(columns):
            raise InkgateError(f"One column cannot serve twice: {', '.join(columns)}")
        try:
            self._content = path.read_bytes()
            self._delimiter = self._find_delimiter()
            self._count = sum(1 for _ in self)
        except UnicodeDecodeError:
            raise InkgateError(f"{path} is not UTF-8: save it as 'CSV UTF-8'") from None
        except csv.Error as error:
            raise InkgateError(f"{path} is not valid CSV: {error}") from None
        except OSError as error:
            raise InkgateError(f"Cannot read {path}: {error.strerror}") from None

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, str]]:
        rows = self._rows(self._delimiter)
        header = self._header(rows)
        if twice := [heading for heading in (*self._headings, *self._optional.values()) if header.count(heading) > 1]:
            raise InkgateError(f"{self._path} has the column {twice[0]} twice")
        for line, cells in rows:
            if any(cells[len(header) :]):
                raise InkgateError(
                    f"{self._path}, line {line}: more values than columns; put quotes around a value with a comma"
                )
            record = dict(zip(header, cells, strict=False))
            if not record.get(self._headings[0]):
                raise InkgateError(f"{self._path}, line {line}: the file is missing")
            if [_heading(cell) for cell in cells[: len(header)]] != header:
                values = [record.get(heading, "") for heading in self._headings]
                optional = {column: record.get(heading, "") for column, heading in self._optional.items()}
                yield dict(zip(self._columns, values, strict=True)) | optional

    def _rows(self, delimiter: str) -> Iterator[Row]:
        text = io.TextIOWrapper(io.BytesIO(self._content), encoding="utf-8-sig")
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells

    def _header(self, rows: Iterator[Row]) -> list[str]:
        """Uses up the rows through the header. Empty if there is none."""
        for _, cells in rows:
            header = [_heading(cell) for cell in cells]
            while not header[-1]:
                header.pop()
            if set(self._headings) <= set(header):
                return header
        return []

    def _find_delimiter(self) -> str:
        problem = f"{self._path} needs a header line with the columns {','.join(self._columns)}{self._hint}"
        for delimiter in ",;\t|":
            try:
                if self._header(self._rows(delimiter)):
                    return delimiter
            except csv.Error as error:
                if delimiter == ",":
                    problem = f"{self._path} is not valid CSV: {error}"
        raise InkgateError(problem)


def locate(file: str, listed_in: Path | None) -> Path:
    """A relative path in a list counts from the list's folder or, failing that, from the current one."""
    path = Path(os.path.expanduser(file))  # noqa: PTH111  (`Path.expanduser` raises for a file named ~a.png)
    if not listed_in:
        return path
    from_windows = Path(file.replace("\\", "/"))
    places = [listed_in.parent / path, path, listed_in.parent / from_windows, from_windows]
    return next(filter(os.path.exists, places), places[0])
