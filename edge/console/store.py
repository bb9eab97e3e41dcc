"""The console's database. Each site's people and forms have a file of their own (see `sites`)."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge.console.schema import MIGRATIONS
from edge.store.database import Database
from edge.store.ledger import Ledger

CONSOLE_FILE = "console.db"
LARGEST_ID = 2**62  # above every id and case number, and within what SQLite can hold


class Store(Database):
    """The connection that writes, with the audit trail in `trail`. Its rows can be read by column name."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, CONSOLE_FILE)
        self.connection.row_factory = sqlite3.Row
        self.trail = Ledger(self)  # first, for it brings the tables of `Shown`
        self.require("console", MIGRATIONS)
        if self.revision:  # a migration may have erased pictures
            self.flush_erased()
        self.wake: Callable[[], None] = lambda: None
        """Called when there may be something to publish."""
        self._idle_readers: list[Database] = []
        self._readers_lock = threading.Lock()

    def audit(self, action: str, by: str, **details: object) -> None:
        """Write into the audit trail that `by`, a login or a desk or "console", has done something."""
        self.trail.append(action, {"by": by, **details})

    def row(self, statement: str, *values: object) -> Any:
        """Run a statement, and return its first row, or None if it has no rows."""
        rows = self.rows(statement, *values)
        return rows[0] if rows else None

    @property
    def revision(self) -> int:
        """A number that grows with every change made through this connection."""
        return self.connection.total_changes

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Inside a transaction: if the block raises, undo only what the block wrote."""
        self.rows("SAVEPOINT block")
        try:
            yield
        except sqlite3.OperationalError:  # such as a full disk, after which SQLite may have ended the transaction
            raise
        except Exception:
            self.rows("ROLLBACK TO block")
            self.rows("RELEASE block")
            raise
        self.rows("RELEASE block")

    @contextmanager
    def reader(self) -> Iterator[Database]:
        """Lend a connection of its own to the block, so that a long search never holds up arriving verdicts."""
        with self._readers_lock:
            reader = self._idle_readers.pop() if self._idle_readers else Database(self.folder, CONSOLE_FILE)
        reader.connection.row_factory = sqlite3.Row
        try:
            yield reader
        finally:
            self._idle_readers.append(reader)

    def close(self) -> None:
        """Close this connection and the readers'."""
        while self._idle_readers:
            self._idle_readers.pop().close()
        super().close()
