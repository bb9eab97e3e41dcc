"""Signatures that this desk has accepted, kept so that it knows them when they come again."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.store.people import People

MOST_PER_PERSON = 200
MIGRATIONS = [
    [
        """CREATE TABLE seen (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL REFERENCES people ON DELETE CASCADE, verdict TEXT NOT NULL,
            key BLOB NOT NULL, image BLOB NOT NULL, sheet BLOB NOT NULL)""",
        "CREATE INDEX seen_by_name ON seen (name, id, key)",
    ],
    # The picture of the whole sheet is personal data that nothing needs.
    ["ALTER TABLE seen DROP COLUMN sheet"],
]


class Accepted(NamedTuple):
    """A signature to remember."""

    name: str
    key: bytes
    """A coarse picture, by which likely copies are found quickly."""
    image: bytes


class Sighting(NamedTuple):
    verdict_id: str
    image: bytes


class Seen:
    def __init__(self, people: People) -> None:
        self.database = people.database
        self.database.require("seen", MIGRATIONS)

    def add(self, verdict_id: str, signatures: Sequence[Accepted]) -> None:
        """Call it in the transaction that records the verdict. People who were removed meanwhile are left out."""
        for name, key, image in signatures:
            self.database.rows(
                "INSERT INTO seen SELECT NULL, name, ?, ?, ? FROM people WHERE name = ?", verdict_id, key, image, name
            )
            self.database.rows(
                "DELETE FROM seen WHERE id IN (SELECT id FROM seen WHERE name = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                *(name, MOST_PER_PERSON),
            )

    def keys(self, name: str) -> dict[int, bytes]:
        """The keys of one person's accepted signatures, by the ids that `get` takes."""
        return dict(self.database.rows("SELECT id, key FROM seen WHERE name = ?", name))

    def get(self, sighting: int) -> Sighting | None:
        rows = self.database.rows("SELECT verdict, image FROM seen WHERE id = ?", sighting)
        return Sighting(*rows[0]) if rows else None
