"""Files that are due in the results folder. Each is added in the transaction that records what it reports."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.store.database import Database

MIGRATIONS = [
    # `staged` says that the file lies whole in the results folder under a hidden name, or has been renamed since.
    ["CREATE TABLE results (id INTEGER PRIMARY KEY, name TEXT NOT NULL, text TEXT NOT NULL, staged INT NOT NULL)"]
]


class ResultFile(NamedTuple):
    """A file that is still to be written, or to be given its name."""

    id: int
    name: str
    text: str
    staged: bool
    """Whether `mark_staged` was called for it."""


class DueResults:
    """A queue of files, oldest first."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.require("results", MIGRATIONS)

    def add(self, name: str, text: str) -> None:
        """Queue a file with this name and content."""
        self._database.rows("INSERT INTO results VALUES (NULL, ?, ?, 0)", name, text)

    def oldest(self, count: int) -> list[ResultFile]:
        """The first files in the queue, which stay in it."""
        rows = self._database.rows("SELECT id, name, text, staged FROM results ORDER BY id LIMIT ?", count)
        return [ResultFile(*row) for row in rows]

    def mark_staged(self, results: Sequence[ResultFile]) -> None:
        """Record that these files, which are from `oldest`, lie whole in the folder under hidden names."""
        self._database.rows("UPDATE results SET staged = 1 WHERE id <= ?", results[-1].id)

    def remove(self, results: Sequence[ResultFile]) -> None:
        """Take these files, which are from `oldest`, out of the queue."""
        self._database.rows("DELETE FROM results WHERE id <= ?", results[-1].id)
