"""The scans that have had their verdict: which they were, so that none counts twice, and their files."""

import errno
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.store.documents import Document
from edge.store.files import sync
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
    ]
]
_REVISION = "(SELECT total(revision) FROM revisions) + (SELECT count(*) FROM signers)"


class Known(NamedTuple):
    verdict_id: str
    outcome: str


class Scans:
    """Unreadable files are never deleted. The others go, oldest first, beyond `keep_bytes`, or with their person."""

    def __init__(self, people: People, keep_bytes: int) -> None:
        self.database, self._keep_bytes = people.database, keep_bytes
        self.database.require("scans", MIGRATIONS)
        self._grown = True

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

    def note(self, key: str, verdict_id: str, document: Document, size: int) -> Known:
        """Call it in the transaction that records the verdict."""
        scan = self.database.value(
            f"INSERT INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?, {_REVISION}, ?, 0) RETURNING id",
            *(key, verdict_id, document.verdict, document.file, document.claim, document.kind),
            0 if document.verdict == "unreadable" else size,
        )
        for name in document.people_shown():
            self.database.rows("INSERT INTO scan_people VALUES (?, ?)", scan, name)
        return Known(verdict_id, document.verdict)

    def note_again(self, key: str, known: Known, size: int) -> None:
        if known.outcome != "unreadable":
            self.database.rows(
                "UPDATE scans SET bytes = bytes + ? WHERE key = ? AND verdict_id = ?", size, key, known.verdict_id
            )

    def folder(self, known: Known) -> Path:
        shelf = "unreadable" if known.outcome == "unreadable" else "judged"
        return self.database.folder / "scans" / shelf / known.verdict_id

    def keep(self, known: Known, files: Sequence[Path]) -> None:
        """Move the files in. Cut short anywhere, it loses nothing and can be done again."""
        folder, self._grown = self.folder(known), True
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            try:
                file.rename(folder / file.name)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW), "rb") as original:
                    with (folder / file.name).open("wb") as copy:
                        shutil.copyfileobj(original, copy)
                    sync(folder / file.name, folder, folder.parent)
                    if os.fstat(original.fileno()).st_size == original.tell():  # else it has grown meanwhile
                        file.unlink()

    def expire(self) -> None:
        """Mark what lies beyond the limits."""
        if not self._grown:
            return
        self._grown = False
        oldest = self.database.value(
            """SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id DESC) AS total FROM scans
               WHERE bytes AND expired = 0) WHERE total > ? LIMIT 1""",
            self._keep_bytes,
        )
        forgotten = (self.database.value("SELECT max(id) FROM scans") or 0) - MOST_KNOWN
        with self.database.transaction():
            self.database.rows(
                "UPDATE scans SET expired = 1 WHERE bytes AND expired = 0 AND id <= ?", max(oldest or 0, forgotten)
            )
            self.database.rows("DELETE FROM scans WHERE id <= ? AND NOT bytes", forgotten)

    def erase_expired(self) -> None:
        """A portion of them. Where there are none, this writes nothing."""
        expired = self.database.rows("SELECT id, verdict_id, outcome FROM scans WHERE bytes AND expired = 1 LIMIT 500")
        for _, *known in expired:
            shutil.rmtree(self.folder(Known(*known)), ignore_errors=True)
        if expired:
            with self.database.transaction():
                for scan, *_ in expired:
                    self.database.rows("UPDATE scans SET bytes = 0 WHERE id = ?", scan)
