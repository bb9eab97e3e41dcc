"""Signatures and other writing that this desk has accepted, kept so that it knows them when they come again."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.store.people import People
from edge.verdict import Kind

MOST_PER_PERSON = 200  # of each kind
MIGRATIONS = [
    [
        """CREATE TABLE seen (
            id INTEGER PRIMARY KEY, name TEXT NOT NULL REFERENCES people ON DELETE CASCADE, verdict TEXT NOT NULL,
            key BLOB NOT NULL, image BLOB NOT NULL, sheet BLOB NOT NULL)""",
        "CREATE INDEX seen_by_name ON seen (name, id, key)",
    ],
    [
        # The picture of the whole sheet is personal data that nothing needs.
        "ALTER TABLE seen DROP COLUMN sheet",
        "ALTER TABLE seen ADD COLUMN kind TEXT NOT NULL DEFAULT 'signature'",
        "DROP INDEX seen_by_name",
        "CREATE INDEX seen_by_name ON seen (name, kind, id, key)",
        "CREATE TABLE handed_back (id INTEGER PRIMARY KEY CHECK (id = 1), stream TEXT NOT NULL, through INT NOT NULL)",
    ],
]


class Accepted(NamedTuple):
    """A piece of writing to remember."""

    name: str
    kind: Kind
    key: bytes
    """A short vector, by which likely copies are found quickly. Empty until it is derived."""
    body: bytes
    """What copies are compared with. For a signature it is an image file."""


class Sighting(NamedTuple):
    verdict_id: str
    body: bytes


class Seen:
    def __init__(self, people: People) -> None:
        self.database = people.database
        self._ledger = people.ledger
        self.database.require("seen", MIGRATIONS)

    def add(self, verdict_id: str, writings: Sequence[Accepted]) -> None:
        """Call it in the transaction that records the verdict. People who were removed meanwhile are left out."""
        for name, kind, key, body in writings:
            self.database.rows(
                "INSERT INTO seen (name, verdict, kind, key, image) SELECT name, ?, ?, ?, ? FROM people WHERE name = ?",
                *(verdict_id, kind, key, body, name),
            )
            self.database.rows(
                """DELETE FROM seen WHERE id IN (
                   SELECT id FROM seen WHERE name = ? AND kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                *(name, kind, MOST_PER_PERSON),
            )

    def keys(self, name: str, kind: Kind) -> dict[int, bytes]:
        """The keys of one person's accepted writing, by the ids that `get` takes."""
        return dict(self.database.rows("SELECT id, key FROM seen WHERE name = ? AND kind = ?", name, kind))

    def get(self, sighting: int) -> Sighting | None:
        rows = self.database.rows("SELECT verdict, image FROM seen WHERE id = ?", sighting)
        return Sighting(*rows[0]) if rows else None

    def set_key(self, sighting: int, key: bytes) -> None:
        self.database.rows("UPDATE seen SET key = ? WHERE id = ?", key, sighting)

    def handed_back_through(self, stream: str) -> int:
        """The console's last case whose signatures it has handed back, since the ledger began this stream."""
        return int(self.database.value("SELECT through FROM handed_back WHERE stream = ?", stream) or 0)

    def take_back(self, stream: str, through: int, signatures: Sequence[tuple[str, str, bytes]]) -> None:
        """Remember again what the desk accepted before it was restored: each a verdict's id, a name and an image."""
        with self.database.transaction():
            forgotten = [signature for signature in signatures if not self._knows(*signature[:2])]
            for verdict_id, name, image in forgotten:
                self.add(verdict_id, [Accepted(name, "signature", b"", image)])
            self.database.rows("REPLACE INTO handed_back VALUES (1, ?, ?)", stream, through)

    def _knows(self, verdict_id: str, name: str) -> bool:
        is_kept = self.database.value("SELECT 1 FROM seen WHERE name = ? AND verdict = ?", name, verdict_id)
        return bool(is_kept or self._ledger.find(verdict_id))
