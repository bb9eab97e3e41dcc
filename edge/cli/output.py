"""Messages, tables and progress bars. What users typed is shown as text, never as markup or escapes.

rich is imported where it is used, since a run with `--json` never needs it.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

ROWS_PER_TABLE = 500
PIPED_WIDTH = 1000  # characters; wide enough that a table in a pipe has one line for each row

TableRow = Sequence[object]


def tell(text: str) -> None:
    """Print a message on stderr, where it does not mix with tables or JSON."""
    print(f"inkgate: {text}", file=sys.stderr, flush=True)


def print_table(columns: Sequence[str], rows: Iterable[TableRow]) -> None:
    """Print the rows under the headings in `columns`. None is an empty cell."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    Console(width=width).print(table)


def _printable(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


class LongTable:
    """A table that is printed in pieces while its rows come in, so that a long run shows results and stays small."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._rows: list[TableRow] = []

    def add(self, rows: Iterable[TableRow]) -> None:
        """Add rows that belong together, and print a piece if enough have gathered."""
        self._rows.extend(rows)
        if len(self._rows) >= ROWS_PER_TABLE:
            self.flush()

    def flush(self) -> None:
        """Print the rows that have not been printed yet, if there are any."""
        if self._rows:
            print_table(self._columns, self._rows)
            self._rows.clear()


@contextmanager
def progress_bar(title: str, *, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the work that is done. The bar appears on a terminal only."""
    if not shown or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Without auto_refresh there is no thread, so the command may still fork.
    bar = Progress(
        console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=sys.stdout.isatty()
    )
    with bar:
        task = bar.add_task(title, total=1)
        yield lambda done: bar.update(task, completed=done, refresh=True)
