"""What a desk has learnt from its banknote references. It is a cache, and is redone when they change."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from edge.store.database import Database, open_for_owner

MIGRATIONS = [
    [
        """CREATE TABLE banknotes_learnt (
            id INTEGER PRIMARY KEY CHECK (id = 1), recipe TEXT NOT NULL, revision INT NOT NULL,
            vocabulary BLOB NOT NULL, words BLOB NOT NULL, anfis BLOB NOT NULL)"""
    ]
]


class StoredLearning(NamedTuple):
    """The three things that are learnt from banknote references, serialised by the judge."""

    vocabulary: bytes
    words: bytes
    anfis: bytes


class BanknoteCache:
    """Holds one learning, with the recipe and the revision of the references that it came from."""

    def __init__(self, database: Database) -> None:
        self.database = database
        database.require("banknotes", MIGRATIONS)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Let one process learn while the others wait. The database's own lock would hold up verdicts meanwhile."""
        with os.fdopen(open_for_owner(self.database.folder / "banknotes.lock")) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def get(self, recipe: str, revision: int) -> StoredLearning | None:
        """What was learnt by this recipe from this revision of the references, or None."""
        rows = self.database.rows(
            "SELECT vocabulary, words, anfis FROM banknotes_learnt WHERE recipe = ? AND revision = ?", recipe, revision
        )
        return StoredLearning(*rows[0]) if rows else None

    def put(self, recipe: str, revision: int, learning: StoredLearning) -> None:
        """Store a learning in place of the earlier one."""
        self.database.rows("REPLACE INTO banknotes_learnt VALUES (1, ?, ?, ?, ?, ?)", recipe, revision, *learning)
