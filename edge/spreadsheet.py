"""Write CSV in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

BOM = "\ufeff"  # without it, Excel does not read UTF-8
FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
# Leading zeros, more digits than it shows, an exponent, or what looks like a date or a time: 007123, 12E3, 10-4.
REWRITTEN = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+|\d+([-/.,:]\d+)+")


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula and rewrites some digits, unless an apostrophe comes first."""
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_SIGNS) or REWRITTEN.fullmatch(cell)):
        return f"'{cell}"
    return cell


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that `csv_lines`, or a person, put before it to keep it text."""
    return cell[1:] if _inert(cell[1:]) == cell else cell


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    # Quotes keep a semicolon or a tab from starting a cell where those are the separators.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(cell) for cell in row] for row in rows)
    return out.getvalue()
