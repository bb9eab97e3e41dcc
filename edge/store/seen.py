"""Signatures that this desk has accepted, kept so that a later copy of one is known."""

from typing import NamedTuple

from edge.store.people import People

MOST_PER_PERSON = 200
MIGRATIONS = [
    [
        """CREATE TABLE seen (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL REFERENCES people ON DELETE CASCADE, verdict TEXT NOT NULL,
            key BLOB NOT NULL, image BLOB NOT NULL, sheet BLOB NOT NULL)""",
        "CREATE INDEX seen_by_name ON seen (name, id, key)",
    ]
]


class Sighting(NamedTuple):
    verdict: str
    image: bytes
    sheet: bytes
    """The whole page's fingerprint."""


class Seen:
    def __init__(self, people: People) -> None:
        self.database = people.database
        self.database.require("seen", MIGRATIONS)

    def add(self, name: str, key: bytes, sighting: Sighting) -> None:
        with self.database.transaction():
            self.database.rows(
                "INSERT INTO seen SELECT NULL, name, ?, ?, ?, ? FROM people WHERE name = ?",
                *(sighting.verdict, key, sighting.image, sighting.sheet, name),
            )
            self.database.rows(
                "DELETE FROM seen WHERE id IN (SELECT id FROM seen WHERE name = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                *(name, MOST_PER_PERSON),
            )

    def keys(self, name: str) -> dict[int, bytes]:
        return dict(self.database.rows("SELECT id, key FROM seen WHERE name = ?", name))

    def get(self, sighting: int) -> Sighting | None:
        rows = self.database.rows("SELECT verdict, image, sheet FROM seen WHERE id = ?", sighting)
        return Sighting(*rows[0]) if rows else None
