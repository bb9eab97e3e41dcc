"""The keys under which documents came over HTTP, so that a request that is sent again finds its verdict."""

from typing import NamedTuple

from edge.store.database import Database
from edge.store.scans import MOST_KNOWN

MIGRATIONS = [
    [
        """CREATE TABLE http_keys (
            id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, fingerprint TEXT NOT NULL, scan_key TEXT NOT NULL,
            spooled TEXT NOT NULL)""",
    ]
]


class KeyedRequest(NamedTuple):
    """What is remembered of a request that came with an idempotency key."""

    fingerprint: str
    """A hash of the document and of all that was said about it."""
    scan_key: str
    """Its verdict is in `Scans` under this key."""
    spooled: str
    """Where the document lies until it has its verdict, from the data folder."""


class HttpKeys:
    """The newest requests, by their idempotency keys."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.require("http keys", MIGRATIONS)

    def find(self, key: str) -> KeyedRequest | None:
        """The request that came with this key, or None."""
        rows = self._database.rows("SELECT fingerprint, scan_key, spooled FROM http_keys WHERE key = ?", key)
        return KeyedRequest(*rows[0]) if rows else None

    def note(self, key: str, request: KeyedRequest) -> None:
        """Remember a request. The oldest keys are forgotten, as `Scans` forgets their verdicts."""
        with self._database.transaction():
            newest = self._database.value(
                "REPLACE INTO http_keys VALUES (NULL, ?, ?, ?, ?) RETURNING id", key, *request
            )
            self._database.rows("DELETE FROM http_keys WHERE id <= ?", newest - MOST_KNOWN)
