"""The scans that have had their verdict, so that none counts twice. `kept_scans` has their files."""

from typing import NamedTuple

from edge.store.batches import BatchStore
from edge.store.documents import Document
from edge.store.people import People
from edge.verdict import Kind

MOST_KNOWN = 100_000
"""Older scans are forgotten."""
MOST_WITH_ONE_KEY = 100
"""How many verdicts on the same file are looked at, newest first."""
MOST_SEARCHED_BY_NAME = 2000
"""How many of the newest scans are searched for a file name, which has no index."""
MIGRATIONS = [
    [
        """CREATE TABLE scans (
            id INTEGER PRIMARY KEY, key TEXT NOT NULL, verdict_id TEXT NOT NULL, outcome TEXT NOT NULL,
            label TEXT NOT NULL, claim TEXT, kind TEXT NOT NULL, revision INT NOT NULL,
            bytes INT NOT NULL, expired INT NOT NULL)""",
        "CREATE INDEX scans_by_key ON scans (key)",
        "CREATE INDEX scans_kept ON scans (expired, id, bytes) WHERE bytes",
        """CREATE TABLE scan_people (
            scan INT REFERENCES scans ON DELETE CASCADE, name TEXT, PRIMARY KEY (scan, name)) WITHOUT ROWID""",
        "CREATE INDEX scan_people_by_name ON scan_people (name)",
        """CREATE TRIGGER expire_scans AFTER DELETE ON people BEGIN
            UPDATE scans SET expired = 1 WHERE id IN (SELECT scan FROM scan_people WHERE name = old.name); END""",
    ],
    [
        # `People` has opened `KeptScans`, which has taken all this over.
        "DROP TRIGGER expire_scans",
        "DROP TABLE scan_people",
        "DROP INDEX scans_kept",
        "ALTER TABLE scans DROP COLUMN bytes",
        "ALTER TABLE scans DROP COLUMN expired",
        "ALTER TABLE scans DROP COLUMN revision",
    ],
]


class Known(NamedTuple):
    """A scan that has had its verdict."""

    verdict_id: str
    key: str
    """The SHA-256 of a file, or the name of a document from a scanner."""
    outcome: str
    claim: str | None
    kind: Kind


class Scans:
    """The newest scans, by content and by name. `batches` has their places in unfinished batches."""

    def __init__(self, people: People) -> None:
        self.database = people.database
        self.database.require("scans", MIGRATIONS)
        self.batches = BatchStore(self.database)

    def _newest(self, count: int, where: str, *values: object) -> list[Known]:
        select = f"SELECT verdict_id, key, outcome, claim, kind FROM scans WHERE {where} ORDER BY id DESC LIMIT ?"
        return [Known(*row) for row in self.database.rows(select, *values, count)]

    def with_key(self, key: str) -> list[Known]:
        """The scans that had this content, newest first."""
        return self._newest(MOST_WITH_ONE_KEY, "key = ?", key)

    def find(self, key: str, verdict_id: str) -> Known | None:
        """The scan with this content that got this verdict, or None."""
        found = self._newest(1, "key = ? AND verdict_id = ?", key, verdict_id)
        return found[0] if found else None

    def last_named(self, label: str, outside_batch: str | None = None) -> Known | None:
        """The newest of the recent scans that had this name, other than those that this batch has added."""
        where = """label = ? AND id > (SELECT max(id) FROM scans) - ? AND NOT EXISTS (
            SELECT 1 FROM batch_documents AS own
            WHERE own.verdict_id = scans.verdict_id AND own.batch = ? AND own.verdict != 'duplicate')"""
        found = self._newest(1, where, label, MOST_SEARCHED_BY_NAME, outside_batch)
        return found[0] if found else None

    def note(self, key: str, verdict_id: str, document: Document) -> None:
        """Remember a scan. Call it in the transaction that records the verdict."""
        scan = self.database.value(
            "INSERT INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(key, verdict_id, document.verdict, document.file, document.claim, document.kind),
        )
        self.database.rows("DELETE FROM scans WHERE id <= ?", scan - MOST_KNOWN)
