"""The scans that have had their verdict, so that none counts twice. `kept_scans` has their files."""

from typing import NamedTuple

from edge.store.documents import Document
from edge.store.people import People
from edge.verdict import Kind

MOST_KNOWN = 100_000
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
    ],
]
_REVISION = "(SELECT total(revision) FROM revisions) + (SELECT count(*) FROM signers)"


class Known(NamedTuple):
    verdict_id: str
    outcome: str


class Scans:
    def __init__(self, people: People) -> None:
        self.database = people.database
        self.database.require("scans", MIGRATIONS)

    def _find(self, where: str, *values: object) -> Known | None:
        rows = self.database.rows(f"SELECT verdict_id, outcome FROM scans WHERE {where} ORDER BY id DESC", *values)
        return Known(*rows[0]) if rows else None

    def find_pass(self, key: str) -> Known | None:
        return self._find("key = ?", key)

    def find_file(self, sha256: str, label: str, claim: str | None, kind: Kind | None) -> Known | None:
        """The same bytes are a new question under another claim or kind, if they were `unknown` and people have
        changed since, and if they were broken under another name: all empty files are alike."""
        return self._find(
            f"""key = ?1 AND (?2 IS NULL OR claim = ?2) AND (?3 IS NULL OR kind = ?3)
                AND (outcome != 'unknown' OR revision = {_REVISION}) AND (outcome != 'unreadable' OR label = ?4)""",
            *(sha256, claim, kind, label),
        )

    def note(self, key: str, verdict_id: str, document: Document) -> Known:
        """Call it in the transaction that records the verdict."""
        scan = self.database.value(
            f"INSERT INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?, {_REVISION}) RETURNING id",
            *(key, verdict_id, document.verdict, document.file, document.claim, document.kind),
        )
        self.database.rows("DELETE FROM scans WHERE id <= ?", scan - MOST_KNOWN)
        return Known(verdict_id, document.verdict)
