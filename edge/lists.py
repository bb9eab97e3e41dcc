"""Read a CSV list of files, as people and spreadsheets save it."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from edge.errors import InkgateError


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    return [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(map(str.strip, row))]


def read_list(path: Path, columns: Sequence[str]) -> list[dict[str, str]]:
    """The rows under the header that names all `columns`. Lines above the header and other columns are ignored."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InkgateError(f"{path} is not UTF-8: save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise InkgateError(f"Cannot read {path}: {error.strerror}") from None
    problem = f"{path} needs a header line with the columns {','.join(columns)}"
    for delimiter in ",;\t|":
        try:
            rows = _rows(text, delimiter)
        except csv.Error as error:
            problem = f"{path} is not valid CSV: {error}" if delimiter == "," else problem
            continue
        for index, (_, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            while not header[-1]:
                header.pop()
            if set(columns) <= set(header):
                return _records(path, header, rows[index + 1 :], columns)
    raise InkgateError(problem)


def _records(
    path: Path, header: list[str], rows: list[tuple[int, list[str]]], columns: Sequence[str]
) -> list[dict[str, str]]:
    if twice := [column for column in columns if header.count(column) > 1]:
        raise InkgateError(f"{path} has the column {twice[0]} twice")
    records = []
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InkgateError(f"{path}, line {line}: more values than columns; put quotes around a value with a comma")
        record = dict(zip(header, cells, strict=False))
        if not record.get("file"):
            raise InkgateError(f"{path}, line {line}: the file is missing")
        if [cell.lower() for cell in cells[: len(header)]] != header:
            records.append({column: record.get(column, "") for column in columns})
    return records


def locate(file: str, listed_in: Path | None) -> Path:
    """A relative path in a list counts from the list's folder or, failing that, from the current one."""
    path = Path(file).expanduser()
    beside = listed_in.parent / path if listed_in else path
    return beside if beside.exists() or not path.exists() else path
