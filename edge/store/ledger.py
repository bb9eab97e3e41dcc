"""The hash-chained record of every verdict and every change to people."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime

from edge.store.database import Database

MIGRATIONS = [
    [
        """CREATE TABLE ledger (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, type TEXT NOT NULL,
            body TEXT NOT NULL, hash TEXT NOT NULL)""",
    ]
]


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database
        database.require("ledger", MIGRATIONS)

    def append(self, entry_type: str, body: Mapping[str, object]) -> int:
        """Add an entry, inside the caller's transaction if there is one; returns its number."""
        with self.database.transaction():
            last = self.database.rows("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1")
            seq, previous = (last[0][0] + 1, last[0][1]) if last else (1, "")
            time, text = utc_now(), json.dumps(body, sort_keys=True)
            digest = hashlib.sha256(f"{previous}\n{seq}\n{time}\n{entry_type}\n{text}".encode()).hexdigest()
            self.database.rows("INSERT INTO ledger VALUES (?, ?, ?, ?, ?)", seq, time, entry_type, text, digest)
        return int(seq)
