"""Write CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

BOM = "\ufeff"  # without it, Excel does not read UTF-8


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
        else cell
    )


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    # Quotes keep a semicolon or a tab from starting a cell where those are the separators.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(cell) for cell in row] for row in rows)
    return out.getvalue()
