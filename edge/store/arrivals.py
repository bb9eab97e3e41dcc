"""What waits at a desk, kept so that a restart loses no claim: files in the hot folder, and the clerk's claims."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from edge.store.database import Database

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
MIGRATIONS = [
    [
        """CREATE TABLE arrivals (
            path BLOB PRIMARY KEY, id TEXT NOT NULL, inode TEXT NOT NULL, claims TEXT NOT NULL) WITHOUT ROWID""",
        "CREATE TABLE pending_claims (id INTEGER PRIMARY KEY CHECK (id = 1), boot TEXT NOT NULL, claims TEXT NOT NULL)",
    ]
]


class Arrival(NamedTuple):
    """One file that was put into the hot folder."""

    id: str
    """Random. The same file, put there again, gets another."""
    inode: int
    claims: list[Any]
    """Those that the clerk gave for it, as JSON values."""


class Arrivals:
    """The files that wait in the hot folder with their claims, and the claims that wait for a sheet."""

    def __init__(self, database: Database) -> None:
        self.database = database
        database.require("arrivals", MIGRATIONS)

    def all(self) -> dict[str, Arrival]:
        """Every waiting file, by its path."""
        arrivals = {}
        for path, arrival_id, inode, claims in self.database.rows("SELECT path, id, inode, claims FROM arrivals"):
            arrivals[os.fsdecode(path)] = Arrival(arrival_id, int(inode), json.loads(claims))
        return arrivals

    def update(self, changed: Mapping[str, Arrival], gone: Iterable[str]) -> None:
        """Save the `changed` arrivals and forget those that are `gone`, both by path, in one transaction."""
        with self.database.transaction():
            for path in gone:
                self.database.rows("DELETE FROM arrivals WHERE path = ?", os.fsencode(path))
            for path, arrival in changed.items():
                # A path may hold any bytes, and a network share's inode numbers outgrow SQLite's integers.
                values = os.fsencode(path), arrival.id, str(arrival.inode), json.dumps(arrival.claims)
                self.database.rows("REPLACE INTO arrivals VALUES (?, ?, ?, ?)", *values)

    def pending_claims(self) -> list[Any]:
        """What `set_pending_claims` has saved since the machine started. Older claims are of unknown age."""
        saved = self.database.value("SELECT claims FROM pending_claims WHERE boot = ?", BOOT_ID.read_text())
        return list(json.loads(saved or "[]"))

    def set_pending_claims(self, claims: list[Any]) -> None:
        """Save the claims that wait for the next sheet, as JSON values, in place of the earlier ones."""
        self.database.rows("REPLACE INTO pending_claims VALUES (1, ?, ?)", BOOT_ID.read_text(), json.dumps(claims))
