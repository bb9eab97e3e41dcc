"""Write CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

BOM = "\ufeff"  # without it, Excel does not read UTF-8
FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # also in their full-width forms
# Leading zeros, more digits than it shows, an exponent, or what looks like a date or a time: 007123, 12E3, 10-4.
REWRITTEN = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+|\d+([-/.,:]\d+)+")


def _needs_apostrophe(text: str) -> bool:
    """Whether a spreadsheet would run the text as a formula or rewrite its digits, unless an apostrophe came first."""
    return text.lstrip().startswith(FORMULA_SIGNS) or bool(REWRITTEN.fullmatch(text))


def _protected(cell: object) -> object:
    if isinstance(cell, str) and _needs_apostrophe(cell):
        return f"'{cell}"
    return cell


def as_typed(cell: str) -> str:
    """Return a cell without the apostrophe that `csv_lines`, or a person, put before it to keep it text."""
    if cell.startswith("'") and _needs_apostrophe(cell[1:]):
        return cell[1:]
    return cell


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    """Return the rows as CSV text that a spreadsheet shows as it is. A file should start with BOM."""
    out = io.StringIO()
    # Quotes keep a semicolon or a tab from starting a cell where those are the separators.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow([_protected(cell) for cell in row])
    return out.getvalue()
