"""Read a CSV list of files, as people and spreadsheets save it."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.errors import InkgateError
from edge.spreadsheet import as_typed

DELIMITERS = ",;\t|"  # tried in this order
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")  # how a spreadsheet saves a long id: 1.04201E+11
SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def _heading(cell: str) -> str:
    """The form in which headings are compared: without regard to case and spacing."""
    return unicodedata.normalize("NFC", " ".join(cell.split())).casefold()


class FileList:
    """The rows of a CSV list, each as a dict from column to value.

    The header is the first line that names all `columns`. Lines above it and other columns are ignored, and so is
    the apostrophe that keeps `'007` text in a spreadsheet. Only the file's bytes are kept, so a long list takes little
    memory.
    """

    def __init__(self, path: Path, columns: Sequence[str], hint: str = "", optional: Sequence[str] = ()) -> None:
        """Read and check the whole list. Raises InkgateError for its first fault.

        The first of `columns` holds the file. `hint` ends the message for a list that lacks one of them. The values
        of an `optional` column are empty if the list lacks it.
        """
        self._path = path
        self._columns = columns
        self._hint = hint
        self._headings = {column: _heading(column) for column in (*columns, *optional)}
        self._required_headings = {_heading(column) for column in columns}
        if len(self._required_headings) < len(columns):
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
        header = self._read_header(rows)
        for heading in self._headings.values():
            if header.count(heading) > 1:
                raise InkgateError(f"{self._path} has the column {heading} twice")
        for row in rows:
            is_header_again = [_heading(cell) for cell in row.cells[: len(header)]] == header
            if not is_header_again:  # as in lists that were joined
                yield self._values(row, header)

    def _values(self, row: _Row, header: list[str]) -> dict[str, str]:
        place = f"{self._path}, line {row.line}"
        if any(row.cells[len(header) :]):
            raise InkgateError(f"{place}: more values than columns; put quotes around a value with a comma")
        by_heading = dict(zip(header, row.cells, strict=False))
        values = {column: as_typed(by_heading.get(heading, "")) for column, heading in self._headings.items()}
        file = values[self._columns[0]]
        if not file:
            raise InkgateError(f"{place}: the file is missing")
        if "\0" in file:
            raise InkgateError(f"{place}: the file's name holds a NUL character")
        return values

    def _rows(self, delimiter: str) -> Iterator[_Row]:
        """The rows that are not empty, with their cells stripped."""
        text = io.TextIOWrapper(io.BytesIO(self._content), encoding="utf-8-sig")
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield _Row(reader.line_num, cells)

    def _read_header(self, rows: Iterator[_Row]) -> list[str]:
        """Use up the rows through the header, and return its headings. They are empty if there is no header."""
        for row in rows:
            header = [_heading(cell) for cell in row.cells]
            while not header[-1]:
                header.pop()
            if self._required_headings <= set(header):
                return header
        return []

    def _find_delimiter(self) -> str:
        """The first delimiter with which a header is found. Raises InkgateError if there is none."""
        problem = f"{self._path} needs a header line with the columns {','.join(self._columns)}{self._hint}"
        for delimiter in DELIMITERS:
            try:
                if self._read_header(self._rows(delimiter)):
                    return delimiter
            except csv.Error as error:
                if delimiter == ",":
                    problem = f"{self._path} is not valid CSV: {error}"
        raise InkgateError(problem)


def spoilt_by_spreadsheet(name: str) -> str:
    """Say why a name in a list cannot be the one that was typed. Returns an empty text for a sound name."""
    if ROUNDED_NUMBER.fullmatch(name):
        return f"A spreadsheet has rounded the name to {name}: format that column as text"
    if SPREADSHEET_ERROR.fullmatch(name):
        return f"In place of a name there is a spreadsheet's error, {name}"
    return ""


def locate(file: str, list_path: Path | None) -> Path:
    """Return the path of a file that was named in the list at `list_path`, or on the command line if that is None.

    A relative path in a list counts from the list's folder or, if no such file is there, from the current one.
    """
    path = Path(os.path.expanduser(file))  # noqa: PTH111  (`Path.expanduser` raises for a file named ~a.png)
    if not list_path:
        return path
    windows_path = Path(file.replace("\\", "/"))
    places = [list_path.parent / path, path, list_path.parent / windows_path, windows_path]
    for place in places:
        if os.path.exists(place):  # noqa: PTH110  (`Path.exists` raises for a name that is too long)
            return place
    return places[0]
