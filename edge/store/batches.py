"""How far each batch has come, so that a kill in the middle of one loses and doubles nothing."""

from collections.abc import Iterable
from typing import NamedTuple

from edge.store.database import Database

MOST_FILES_KNOWN = 100_000
"""Older files are forgotten. They have long left the hot folder."""
MIGRATIONS = [
    [
        "CREATE TABLE batch_files (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE)",
        """CREATE TABLE batch_documents (
            batch TEXT NOT NULL, number INT NOT NULL, verdict_id TEXT NOT NULL, verdict TEXT NOT NULL, claim TEXT,
            best TEXT, log10_lr REAL, form TEXT, reason TEXT NOT NULL, PRIMARY KEY (batch, number)) WITHOUT ROWID""",
        "CREATE INDEX batch_documents_by_verdict ON batch_documents (verdict_id)",
    ]
]


class Settled(NamedTuple):
    """What became of one document of a batch."""

    number: int
    verdict_id: str
    verdict: str
    """An outcome, or `duplicate` where an earlier verdict stands for it."""
    claim: str | None
    best: str | None
    log10_lr: float | None
    form: str | None
    reason: str


class BatchStore:
    """The files that batches were made of, and the verdicts of the batches that are not finished."""

    def __init__(self, database: Database) -> None:
        self.database = database
        database.require("batches", MIGRATIONS)

    def note_files(self, keys: Iterable[str]) -> None:
        """Record that these arrivals in the hot folder have been copied into the spool."""
        with self.database.transaction():
            for key in keys:
                self.database.rows("INSERT OR IGNORE INTO batch_files (key) VALUES (?)", key)
            self.database.rows(
                "DELETE FROM batch_files WHERE id <= (SELECT max(id) FROM batch_files) - ?", MOST_FILES_KNOWN
            )

    def has_file(self, key: str) -> bool:
        """Whether `note_files` has recorded this arrival."""
        return bool(self.database.value("SELECT 1 FROM batch_files WHERE key = ?", key))

    def settle(self, batch: str, document: Settled) -> None:
        """Record what became of a document. Call it in the transaction that records the verdict."""
        self.database.rows("INSERT INTO batch_documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", batch, *document)

    def verdict_id(self, batch: str, number: int) -> str | None:
        """The id of the verdict on a batch's document, or None while it has none."""
        select = "SELECT verdict_id FROM batch_documents WHERE batch = ? AND number = ?"
        return self.database.value(select, batch, number)

    def holds(self, batch: str, verdict_id: str) -> bool:
        """Whether this verdict is that of one of the batch's documents."""
        select = "SELECT 1 FROM batch_documents WHERE batch = ? AND verdict_id = ?"
        return bool(self.database.value(select, batch, verdict_id))

    def take_out(self, batch: str) -> list[Settled]:
        """Remove a finished batch, and return its documents in order.

        Call it in the transaction that records the batch's end.
        """
        rows = self.database.rows(
            f"DELETE FROM batch_documents WHERE batch = ? RETURNING {', '.join(Settled._fields)}", batch
        )
        return sorted(Settled(*row) for row in rows)
