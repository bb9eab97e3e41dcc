"""One SQLite file in a private folder, shared by stores that each version their own tables."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge.errors import DeskFault, InkgateError

DESK_FILE = "inkgate.db"
BUSY_TIMEOUT_S = 30
"""How long a statement waits for another process's transaction."""
PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",  # keeps a commit through a power cut
    "secure_delete=ON",  # overwrites the images of removed people
    "foreign_keys=ON",
)

Migration = Sequence[str | Callable[["Database"], None]]
"""SQL statements, and functions for the steps that SQL cannot take."""


def existing_data_folder(folder: Path) -> Path:
    """Return the folder if a desk's data is in it, and raise InkgateError if not.

    Commands that only read call this, so that a typing error does not create an empty data folder.
    """
    try:
        _refuse_if_vanished(folder / DESK_FILE)
        if not (folder / DESK_FILE).exists():
            raise InkgateError(f"{folder} is not a desk's data folder: check --data, or enrol somebody first")
    except OSError as error:
        raise InkgateError(f"Cannot open the data folder {folder}: {error.strerror}") from error
    return folder


def _refuse_if_vanished(path: Path) -> None:
    """Raise DeskFault if a desk has run in this folder and its database is gone. A fresh start would hide the loss."""
    has_run = path.name == DESK_FILE and any((path.parent / name).exists() for name in ("spool", "scans"))
    if has_run and (not path.exists() or not path.stat().st_size):
        raise DeskFault(
            f"The database {path} has vanished, with the people and the ledger. Run `inkgate restore`, "
            "or move the data folder aside to start afresh"
        )


def open_for_owner(path: Path) -> int:
    """Open a private file for reading, creating it if need be. Returns its descriptor.

    One that root creates goes to the owner of its folder, or the desk's own user could not open it after a `sudo`.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return os.open(path, os.O_RDONLY)
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor


class Database:
    """An open database, created if need be. Threads may share it; each process opens its own."""

    def __init__(self, folder: Path, file: str = DESK_FILE) -> None:
        self.folder = folder
        self.path = folder / file
        self._lock = threading.RLock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _refuse_if_vanished(self.path)
            self.is_new = not self.path.exists()
            if self.is_new:
                folder.chmod(0o700)
                os.close(open_for_owner(self.path))
            self._opened_file = self.path.stat()
            self.connection = sqlite3.connect(
                self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            for pragma in PRAGMAS:
                self.connection.execute(f"PRAGMA {pragma}")
            self.connection.create_function("casefold", 1, str.casefold)  # SQLite's `lower` knows only ASCII
            self.connection.execute("CREATE TABLE IF NOT EXISTS formats (store TEXT PRIMARY KEY, version INT NOT NULL)")
        except (OSError, sqlite3.Error) as error:
            raise InkgateError(f"Cannot open the data folder {folder}: {error}") from error

    def require(self, store: str, migrations: Sequence[Migration]) -> None:
        """Bring a store's tables to the newest format. `migrations[n]` leads from version n to n + 1."""
        version = self._version_of(store)
        if version > len(migrations):
            raise InkgateError(f"{self.path} was written by a newer Inkgate ({store} format {version}): upgrade")
        if version == len(migrations):
            return
        with self.transaction():
            version = self._version_of(store)  # another process may have been quicker
            for migration in migrations[version:]:
                for step in migration:
                    if callable(step):
                        step(self)
                    else:
                        self.rows(step)
            self.rows("REPLACE INTO formats VALUES (?, ?)", store, len(migrations))

    def _version_of(self, store: str) -> int:
        return int(self.value("SELECT version FROM formats WHERE store = ?", store) or 0)

    def require_in_place(self) -> None:
        """Raise DeskFault if the file was deleted or replaced while open. SQLite would write on to the lost one."""
        if not self.path.exists() or not os.path.samestat(self._opened_file, self.path.stat()):
            raise DeskFault(f"The database {self.path} has vanished: stop the desk and run `inkgate restore`")

    def damage(self) -> str | None:
        """Run SQLite's quick check. Returns its first complaint, or None if the file is sound."""
        report: str = self.value("PRAGMA quick_check")
        return None if report == "ok" else report

    def rows(self, statement: str, *values: object) -> list[Any]:
        """Run a statement with these values for its parameters, and return all its rows."""
        with self._lock:
            return self.connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """Run a statement, and return the first column of its first row, or None if it has no rows."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: object) -> list[Any]:
        """Run a statement, and return the first column of all its rows."""
        return [row[0] for row in self.rows(statement, *values)]

    def stream(self, statement: str, *values: object) -> Iterator[Any]:
        """Run a statement, and yield its rows one at a time. Other threads wait until they are used up."""
        with self._lock:
            yield from self.connection.execute(statement, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all that the block writes, or nothing if it raises. A transaction inside another joins it."""
        with self._lock:
            if self.connection.in_transaction:
                yield
                return
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                yield

    def flush_erased(self) -> None:
        """Empty the write-ahead log, which still holds what was just deleted. Does nothing inside a transaction."""
        with self._lock:
            if not self.connection.in_transaction:
                self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Close the connection, once no other thread is using it."""
        with self._lock:
            self.connection.close()
