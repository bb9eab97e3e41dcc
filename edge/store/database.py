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

Migration = Sequence[str | Callable[["Database"], None]]
"""SQL statements, and functions for the steps that SQL cannot take."""


def existing_data_folder(folder: Path) -> Path:
    """The folder, if a desk's data is in it. Commands that only read call this, so that a typing error shows."""
    try:
        _refuse_if_vanished(folder / DESK_FILE)
        if not (folder / DESK_FILE).exists():
            raise InkgateError(f"{folder} is not a desk's data folder: check --data, or enrol somebody first")
    except OSError as error:
        raise InkgateError(f"Cannot open the data folder {folder}: {error.strerror}") from error
    return folder


def _refuse_if_vanished(path: Path) -> None:
    """A desk that has run leaves these folders. To start afresh beside them would hide the loss of its ledger."""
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
    """Safe to share between threads; each process opens its own."""

    def __init__(self, folder: Path, file: str = DESK_FILE) -> None:
        self.folder, self.path = folder, folder / file
        self._lock = threading.RLock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _refuse_if_vanished(self.path)
            self.is_new = not self.path.exists()
            if self.is_new:
                folder.chmod(0o700)
                os.close(open_for_owner(self.path))
            self._opened = self.path.stat()
            self.connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
            # FULL keeps a commit through a power cut; secure_delete overwrites the images of removed people.
            for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
                self.connection.execute(f"PRAGMA {pragma}")
            self.connection.create_function("casefold", 1, str.casefold)  # SQLite's `lower` knows only ASCII
            self.connection.execute("CREATE TABLE IF NOT EXISTS formats (store TEXT PRIMARY KEY, version INT NOT NULL)")
        except (OSError, sqlite3.Error) as error:
            raise InkgateError(f"Cannot open the data folder {folder}: {error}") from error

    def require(self, store: str, migrations: Sequence[Migration]) -> None:
        """Bring a store's tables to the newest format. `migrations[n]` leads from version n to n + 1."""

        def version() -> int:
            return int(self.value("SELECT version FROM formats WHERE store = ?", store) or 0)

        if version() > len(migrations):
            raise InkgateError(f"{self.path} was written by a newer Inkgate ({store} format {version()}): upgrade")
        if version() < len(migrations):
            with self.transaction():
                for migration in migrations[version() :]:
                    for step in migration:
                        if callable(step):
                            step(self)
                        else:
                            self.rows(step)
                self.rows("REPLACE INTO formats VALUES (?, ?)", store, len(migrations))

    def require_in_place(self) -> None:
        """Raises DeskFault if the file was deleted or replaced while open. SQLite would write on to the lost one."""
        if not self.path.exists() or not os.path.samestat(self._opened, self.path.stat()):
            raise DeskFault(f"The database {self.path} has vanished: stop the desk and run `inkgate restore`")

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self.connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    def stream(self, statement: str, *values: object) -> Iterator[Any]:
        """Rows one at a time. Other threads wait until it is used up."""
        with self._lock:
            yield from self.connection.execute(statement, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A transaction inside another joins it."""
        with self._lock:
            if self.connection.in_transaction:
                yield
                return
            self.connection.execute("BEGIN IMMEDIATE")
            with self.connection:
                yield

    def flush_erased(self) -> None:
        """Empty the write-ahead log, which still holds what was just deleted."""
        with self._lock:
            if not self.connection.in_transaction:
                self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self.connection.close()
